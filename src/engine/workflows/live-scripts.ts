/**
 * The scripts that this process has in memory, so that a wake runs only the new turn. It is a cache: one that is
 * missing, or behind, is given the stored turns that it lacks.
 */
import pLimit from "p-limit";
import type { ScriptTurn } from "../../core/workflow.ts";
import { abortable } from "../../system/abortable.ts";
import type { WorkerContext } from "../context.ts";
import type { Script } from "./interpreter.ts";
import type { TurnsReply } from "./script-thread.ts";
import { type ScriptThread, startThread } from "./threads.ts";

/** Scripts share a thread. One whose turn takes longer than this begins again on its own, and holds up no other. */
const SHARED_TURN_MS = 250;
export const TURN_MS = 5000;
export const TOTAL_MS = 120_000;
const MOST_ALONE_AT_ONCE = 4;
const MOST_BYTES = 512 * 1024 * 1024;
const THREAD_BYTES = 16 * 1024 * 1024;
const IDLE_MS = 10_000;

interface LiveScript {
  key: number;
  seed: number;
  thread: ScriptThread;
  isAlone: boolean;
  isBusy: boolean;
  turns: number;
  bytes: number;
  cpuMs: number;
}

interface Wanted extends Script {
  executionId: string;
  /** How many turns it is to have run, and how many of its calls have been made. */
  turns: number;
  made: number;
  turnsFrom(first: number): Promise<ScriptTurn[]>;
}

/** `cpuMs` is of all its turns. */
export type ScriptState = Pick<TurnsReply, "calls" | "hasMore" | "ending" | "cpuMs">;

export interface LiveScripts {
  run(wanted: Wanted, signal: AbortSignal): Promise<ScriptState>;
  drop(executionId: string): void;
}

const byHost = new WeakMap<AbortSignal, LiveScripts>();

export function liveScripts({ store, hostStopped }: WorkerContext): LiveScripts {
  const known = byHost.get(hostStopped);
  if (known) return known;
  /** The one that ran longest ago comes first. */
  const live = new Map<string, LiveScript>();
  const aloneInTurn = pLimit(MOST_ALONE_AT_ONCE);
  let shared: ScriptThread | undefined;
  let [keys, bytes] = [0, 0];
  const idle = setTimeout(() => live.size || shared?.end(), IDLE_MS).unref();

  function drop(executionId: string): void {
    const script = live.get(executionId);
    if (!script) return;
    live.delete(executionId);
    bytes -= script.bytes;
    if (script.isAlone) script.thread.end();
    else script.thread.drop(script.key);
    idle.refresh();
  }

  function begin({ executionId, seed }: Wanted, isAlone: boolean): LiveScript {
    drop(executionId);
    if (!isAlone && (!shared || shared.hasEnded)) shared = startThread();
    const thread = isAlone || !shared ? startThread() : shared;
    const script = { key: ++keys, seed, thread, isAlone, isBusy: true, turns: 0, bytes: 0, cpuMs: 0 };
    live.set(executionId, script);
    return script;
  }

  function keep(executionId: string, script: LiveScript, size: number): void {
    live.delete(executionId);
    bytes += size - script.bytes;
    live.set(executionId, Object.assign(script, { bytes: size }));
    for (const [id, { isBusy }] of live) {
      if (bytes <= MOST_BYTES) break;
      if (!isBusy) drop(id);
    }
    script.isBusy = false;
  }

  async function catchUp(wanted: Wanted, isAlone: boolean, signal: AbortSignal): Promise<ScriptState> {
    const { executionId, source, seed, made } = wanted;
    signal.throwIfAborted();
    let script = live.get(executionId);
    if (script?.seed !== seed || script.isAlone !== isAlone) script = begin(wanted, isAlone);
    script.isBusy = true;
    for (;;) {
      const turns = script.turns < wanted.turns ? await wanted.turnsFrom(script.turns) : [];
      if (script.turns < wanted.turns && !turns.length) throw new Error("The script's turns are no longer stored.");
      // A turn that was in time once must not fail on a slower machine.
      const mostMs = isAlone ? TURN_MS * (script.turns < wanted.turns - 1 ? 3 : 1) : SHARED_TURN_MS;
      const request = { key: script.key, script: script.turns ? undefined : { source, seed }, turns, made, mostMs };
      const reply: Awaited<ReturnType<ScriptThread["run"]>> = await abortable(script.thread.run(request), signal);
      if (reply === "overran") return { calls: [], hasMore: false, ending: { overran: true }, cpuMs: script.cpuMs };
      // It may have been dropped meanwhile, or its thread ended for another's sake.
      if (!reply || live.get(executionId) !== script) {
        signal.throwIfAborted();
        script = begin(wanted, isAlone);
        continue;
      }
      script.turns += reply.ran;
      script.cpuMs += reply.cpuMs;
      if (script.turns < wanted.turns && !reply.ending) continue;
      keep(executionId, script, reply.bytes + (isAlone ? THREAD_BYTES : 0));
      return { ...reply, cpuMs: script.cpuMs };
    }
  }

  async function run(wanted: Wanted, signal: AbortSignal): Promise<ScriptState> {
    try {
      const state = live.get(wanted.executionId)?.isAlone ? undefined : await catchUp(wanted, false, signal);
      if (state && !(state.ending && "overran" in state.ending)) return state;
      if (state) drop(wanted.executionId);
      return await abortable(aloneInTurn(catchUp, wanted, true, signal), signal);
    } catch (error) {
      drop(wanted.executionId);
      throw error;
    }
  }

  const unwatch = store.watch((signal) => signal.type === "closed" && drop(signal.execution_id));
  hostStopped.addEventListener("abort", () => {
    unwatch();
    for (const id of live.keys()) drop(id);
    clearTimeout(idle);
    shared?.end();
  });
  byHost.set(hostStopped, { run, drop });
  return { run, drop };
}
