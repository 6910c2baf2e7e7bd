/** Scripts run on other threads, so that nothing that they do can hold up the engine. */
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { TurnsReply, TurnsRequest } from "./script-thread.ts";

const WATCH_MS = 250;
/** The interpreter stops a turn by itself, but not in the middle of a built-in function. This long after, the thread goes. */
const GRACE_MS = 500;

export interface ScriptThread {
  /** Gives nothing if the thread had ended, and "overran" if this request is what it was ended for. */
  run(request: TurnsRequest): Promise<TurnsReply | "overran" | undefined>;
  drop(key: number): void;
  end(): void;
  readonly hasEnded: boolean;
}

export function startThread(): ScriptThread {
  // A worker's path is not rewritten by the build, as an import is.
  const worker = new Worker(new URL(`script-thread${extname(import.meta.url)}`, import.meta.url), { execArgv: [] });
  const inTurn = pLimit(1);
  let reply = Promise.withResolvers<TurnsReply | "overran" | undefined>();
  const ready = reply.promise;
  let hasEnded = false;

  function end(why?: "overran"): void {
    hasEnded = true;
    reply.resolve(why);
    void worker.terminate();
  }

  worker.on("message", (message) => reply.resolve(message));
  worker.on("error", (error) => {
    reply.reject(error);
    end();
  });

  /** Goes by processor time, since a busy or sleeping machine is no fault of the script. */
  function watch(mostMs: number): () => void {
    let first: number | undefined;
    let isWatching = true;
    const timer = setInterval(async () => {
      const usage = await worker.cpuUsage().catch(() => undefined);
      if (!usage || !isWatching) return;
      const used = (usage.user + usage.system) / 1000;
      first ??= used;
      if (used - first > mostMs + GRACE_MS) end("overran");
    }, WATCH_MS);
    return () => {
      isWatching = false;
      clearInterval(timer);
    };
  }

  async function run(request: TurnsRequest) {
    await ready;
    if (hasEnded) return undefined;
    reply = Promise.withResolvers();
    const unwatch = watch(request.mostMs);
    // While it works, the watch's timer keeps the process alive.
    worker.unref();
    worker.postMessage(request);
    return reply.promise.finally(unwatch);
  }

  return {
    run: (request) => inTurn(run, request),
    drop: (key) => void inTurn(() => worker.postMessage({ drop: key })),
    end: () => end(),
    get hasEnded() {
      return hasEnded;
    },
  };
}
