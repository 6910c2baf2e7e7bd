/** One script in QuickJS, with a WebAssembly memory of its own. It has no way out but its `Outlet`. */
import { readFile } from "node:fs/promises";
import { JSException, type JSValueHandle, QuickJS } from "quickjs-wasi";
import { asFunction, atLine, SCRIPT_FILE, type ScriptTurn } from "../../core/workflow.ts";
import { installGlobals, type Outlet } from "./globals.ts";

const MIB = 1024 * 1024;
const MOST_BYTES = 256 * MIB;
const MOST_QUEUED_BYTES = 128 * MIB;
const MOST_RETURNED_BYTES = 16 * MIB;
const CALLS_A_REPLY = { count: 50, chars: MIB };
const REALTIME_CLOCK = 0;
const LINE = new RegExp(`${SCRIPT_FILE}:(\\d+)`);

export interface Script {
  source: string;
  seed: number;
}

export type Ending =
  /** As JSON, or empty for nothing. */
  | { returned: string }
  | { error: string }
  /** A turn took more processor time than it was given. */
  | { overran: true };

export interface Interpreter {
  /** Runs a turn, for at most this much processor time. */
  run(turn: ScriptTurn, mostMs: number): void;
  /** Forgets the calls that have been made. */
  skipTo(call: number): void;
  /** The first few of those that are left, as JSON. */
  nextCalls(): { calls: string[]; hasMore: boolean };
  readonly ending: Ending | undefined;
  readonly bytes: number;
  dispose(): void;
}

export function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** TypeScript has this only among the types of a browser. */
declare const WebAssembly: { compile(bytes: Uint8Array): Promise<object> };

const wasm = await WebAssembly.compile(await readFile(new URL(import.meta.resolve("quickjs-wasi/quickjs.wasm"))));

export async function openInterpreter({ source, seed }: Script, startedAt: number): Promise<Interpreter> {
  const queued = new Map<number, string>();
  let [calls, skipped, queuedBytes] = [0, 0, 0];
  let now = startedAt;
  let deadline = Number.POSITIVE_INFINITY;
  let isSeeded = false;
  let ending: Ending | undefined;
  let runTurn: JSValueHandle | undefined;

  const vm = await QuickJS.create({
    wasm,
    memoryLimit: MOST_BYTES,
    timezoneOffset: 0,
    interruptHandler: () => ending !== undefined || cpuMs() > deadline,
    wasi: (memory: { buffer: ArrayBuffer }) => ({
      clock_time_get(clock: number, _: bigint, at: number) {
        // QuickJS seeds Math.random from the time of day as it starts.
        const micros = isSeeded || clock !== REALTIME_CLOCK ? now * 1000 : seed;
        new DataView(memory.buffer).setBigUint64(at, BigInt(Math.floor(micros)) * 1000n, true);
        return 0;
      },
    }),
  });
  isSeeded = true;

  function fail(message: string, stack = ""): void {
    const line = LINE.exec(stack)?.[1];
    ending ??= { error: line ? `${atLine(source, Number(line))}: ${message}` : message };
  }

  const outlet: Outlet = {
    call(json) {
      if (ending || calls++ < skipped) return;
      queued.set(calls - 1, json);
      queuedBytes += json.length;
      if (queuedBytes > MOST_QUEUED_BYTES)
        fail("It made too many calls at once. Use map, which makes a few at a time.");
    },
    returned(json) {
      if (Buffer.byteLength(json) > MOST_RETURNED_BYTES) fail("It returned more than 16 MiB.");
      ending ??= { returned: json };
    },
    threw: fail,
  };

  function start(): JSValueHandle {
    const given = vm.newObject();
    for (const [name, send] of Object.entries<(...texts: string[]) => void>({ ...outlet })) {
      const handle = vm.newFunction(name, (...texts) => {
        send(...texts.map((text) => text.toString()));
        return vm.undefined;
      });
      vm.setProp(given, name, handle);
    }
    const install = vm.evalCode(`(${installGlobals})`, "atn");
    return vm.callFunction(install, vm.undefined, given, vm.evalCode(asFunction(source), SCRIPT_FILE));
  }

  /** For what a script cannot catch. */
  function stop(error: unknown): void {
    if (cpuMs() > deadline) ending ??= { overran: true };
    else if (!(error instanceof JSException)) fail(`The script's interpreter failed. ${error}`);
    else if (error.message === "out of memory") fail("It ran out of memory, of which it has 256 MiB.", error.stack);
    else fail(`${error.name}: ${error.message}`, error.stack);
  }

  return {
    run({ at, given }, mostMs) {
      if (ending) return;
      now = at;
      deadline = cpuMs() + mostMs;
      try {
        runTurn ??= start();
        const text = vm.newString(given);
        vm.callFunction(runTurn, vm.undefined, text).dispose();
        text.dispose();
        while (!ending && vm.executePendingJobs(1));
      } catch (error) {
        stop(error);
      }
    },
    skipTo(call) {
      for (; skipped < call; skipped++) {
        queuedBytes -= queued.get(skipped)?.length ?? 0;
        queued.delete(skipped);
      }
    },
    nextCalls() {
      // A script that has failed starts nothing more, but its last words may say why.
      if (ending && !("returned" in ending)) {
        return { calls: [...queued.values()].filter((json) => json.startsWith('{"type":"log"')), hasMore: false };
      }
      const next: string[] = [];
      for (let chars = 0; next.length < CALLS_A_REPLY.count && chars < CALLS_A_REPLY.chars; ) {
        const json = queued.get(skipped + next.length);
        if (json === undefined) break;
        next.push(json);
        chars += json.length;
      }
      return { calls: next, hasMore: next.length < queued.size };
    },
    get ending() {
      return ending;
    },
    get bytes() {
      return ending && !("returned" in ending) ? 0 : vm.getLinearMemorySize() + queuedBytes;
    },
    dispose: () => vm.dispose(),
  };
}
