/** Starts the processes that are measured. */
import { spawn } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = join(import.meta.dirname, "..", "..");
export const ATN = join(ROOT, "bin", "atn.js");

/** Only so that a hang ends. */
const LIMIT_MS = 10 * 60_000;

/** Ends every process that is running, and so the part that waits for it. */
export const stopping = new AbortController();
setMaxListeners(0, stopping.signal);

/**
 * Runs Node with `args`, in a place of the lab's, and with none of the user's environment. Disposing of it kills it.
 * With `caps` on its memory, its reports also have the longest block of its event loop.
 */
export function launch(args, place, { probe = true, caps } = {}) {
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: place.user,
    ATN_HOME: place.store,
    ATN_FIND_OLLAMA: "off",
    BENCH_CAP_BYTES: caps?.resident_bytes,
    // ATN turns this cache on for itself, so everybody gets it.
    NODE_COMPILE_CACHE: place.cache,
    MASTRA_TELEMETRY_DISABLED: "1",
    MASTRA_OFFLINE: "1",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
  };
  const preload = probe ? ["--require", join(import.meta.dirname, "probe.cjs")] : [];
  if (caps) {
    const heap = `--max-old-space-size=${Math.floor(caps.heap_bytes / 2 ** 20)}`;
    preload.unshift(heap, "--require", join(import.meta.dirname, "watch.cjs"));
  }
  const limits = { signal: stopping.signal, timeout: LIMIT_MS, killSignal: "SIGKILL" };
  const startedAt = performance.now();
  const stdio = ["ignore", "pipe", "pipe", "pipe"];
  const child = spawn(process.execPath, [...preload, ...args], { cwd: place.workspace, env, stdio, ...limits });
  const since = () => performance.now() - startedAt;

  const seen = { stdout: "" };
  let stderr = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    seen.printed_ms ??= since();
    seen.stdout += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr = (stderr + text).slice(-2000);
  });
  const reports = createInterface(child.stdio[3]).on("line", (line) => Object.assign(seen, JSON.parse(line)));

  const ended = once(child, "close").then(([status, signal]) => {
    if (status !== 0) throw new Error(`${args[0]} ended with ${status ?? signal}\n${stderr}${seen.stdout}`.trim());
    return { ...seen, process_ms: since() };
  });
  const settled = ended.catch(() => {});
  const whileAlive = (promise) =>
    Promise.race([promise, ended.then(() => Promise.reject(new Error(`${args[0]} ended too soon`)))]);

  return {
    ended,
    whileAlive,
    /** Resolves to how long it took to print anything. Call it at once. */
    printed: () => whileAlive(once(child.stdout, "data")).then(since),
    /** What it has used so far. */
    async report() {
      child.kill("SIGUSR2");
      const [line] = await whileAlive(once(reports, "line"));
      return JSON.parse(line);
    },
    stop() {
      child.kill("SIGTERM");
      return settled;
    },
    [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      return settled;
    },
  };
}
