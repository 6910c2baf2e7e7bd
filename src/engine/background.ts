/**
 * Commands that go on after their calls. An execution's row lists them, and the processes belong to its worker, which
 * stays for as long as one runs. So a command that is listed, and that the worker does not have, was cut off.
 */
import { messageOf } from "../core/errors.ts";
import type { Execution } from "../core/records.ts";
import type { Tx } from "../store/store.ts";
import { tellOfEnd } from "../supervisor/jobs.ts";
import { prompt } from "../system/package.ts";
import { saveProgress } from "./context.ts";

/** A command's process. */
export interface Running {
  /** What it has printed so far. */
  output(): Promise<string>;
  /** Resolves to how it ended, with the last of its output. */
  ended: Promise<string>;
}

interface Kept extends Running {
  stop: AbortController;
  ending?: string;
}

export interface Background {
  /** Whether it has started any, after which the execution's commands share one loopback. */
  readonly isUsed: boolean;
  start(id: number, run: (signal: AbortSignal) => Running): void;
  find(id: number): Running | undefined;
  /** Resolves once it has ended. The execution is not sent a message of that. */
  stop(id: number): Promise<void>;
  /** Tells the execution of each command that has ended, or was cut off. Returns whether there was any. */
  report(tx: Tx, execution: Execution): Promise<boolean>;
  /** Has `untilNeeded` return. */
  nudge(): void;
  /** While any command is kept, waits for one to end or for a nudge. Returns whether the worker should look again. */
  untilNeeded(): Promise<boolean>;
  /** Resolves once every process has gone, which the worker's signal brings about. */
  gone(): Promise<unknown>;
}

export function createBackground(signal: AbortSignal): Background {
  const kept = new Map<number, Kept>();
  const reported = new Set<number>();
  let nudged = Promise.withResolvers<void>();
  const nudge = () => nudged.resolve();

  return {
    nudge,
    get isUsed() {
      return kept.size > 0;
    },
    find: (id) => kept.get(id),
    gone: () => Promise.allSettled([...kept.values()].map(({ ended }) => ended)),

    start(id, run) {
      if (!kept.size) signal.addEventListener("abort", nudge);
      const stop = new AbortController();
      const command: Kept = { ...run(AbortSignal.any([signal, stop.signal])), stop };
      kept.set(id, command);
      void command.ended
        .catch((error) => `could not run: ${messageOf(error)}`)
        .then((ending) => {
          if (!signal.aborted) command.ending = ending;
          nudge();
        });
    },

    async stop(id) {
      const command = kept.get(id);
      command?.stop.abort();
      await command?.ended.catch(() => {});
      if (command) command.ending = "was stopped.";
    },

    async report(tx, execution) {
      const listed = execution.progress.background ?? [];
      const over = listed.filter(({ id }) => !kept.has(id) || kept.get(id)?.ending);
      if (!over.length) return false;
      const left = listed.filter((command) => !over.includes(command));
      await saveProgress(tx, execution, { background: left.length ? left : undefined });
      for (const command of over) {
        const { ending = prompt("job-cut-off"), stop } = kept.get(command.id) ?? {};
        if (!stop?.signal.aborted) await tellOfEnd(tx, execution, command, ending);
        tx.afterCommit(() => reported.add(command.id));
      }
      return true;
    },

    async untilNeeded() {
      if ([...kept.keys()].every((id) => reported.has(id))) return false;
      await nudged.promise;
      nudged = Promise.withResolvers();
      return !signal.aborted;
    },
  };
}

export function hasJobs({ progress }: Execution): boolean {
  return progress.background?.some(({ kind }) => kind === "job") ?? false;
}
