/** Runs an execution's code as a series of transactions, with a commit at each `outside`. */
import { StoreError } from "../core/errors.ts";
import { backOff } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import { wait } from "../supervisor/status.ts";
import { sleep } from "../system/clock.ts";
import { saveProgress, type WorkerContext, type World } from "./context.ts";

export interface WorkerParts extends World, Pick<WorkerContext, "signal" | "traffic" | "canAsk"> {
  /** Hears of the store's faults that are waited out. */
  onFault(error: StoreError): void;
}

/** The code has come to an `outside`, and stands still until it is answered. */
interface Break {
  slow(): Promise<unknown>;
  always: ((tx: Tx, result: never) => Promise<void>) | undefined;
  answer: PromiseWithResolvers<unknown>;
}

export async function inTransactions(
  parts: WorkerParts,
  claimed: Execution,
  code: (worker: WorkerContext) => Promise<void>,
): Promise<void> {
  let open: Tx | undefined;
  let execution = claimed;
  /** Settles when the open transaction is to end: with the next break, or with nothing if the code is done. */
  let reached = Promise.withResolvers<Break | undefined>();

  /** The code is left where it stands, and is never run further. */
  function stop(): Promise<never> {
    reached.resolve(undefined);
    return new Promise(() => {});
  }

  async function suspend(): Promise<never> {
    await saveProgress(worker.tx, execution, { suspended: true });
    return stop();
  }

  const worker: WorkerContext = {
    ...parts,
    get tx() {
      if (!open) throw new Error("No transaction is open during `outside`.");
      return open;
    },
    get execution() {
      return execution;
    },
    outside<Result>(slow: () => Promise<Result>, always: Break["always"]) {
      const answer = Promise.withResolvers<unknown>();
      reached.resolve({ slow, always, answer });
      return answer.promise.catch((error) =>
        parts.signal.aborted ? suspend() : Promise.reject(error),
      ) as Promise<Result>;
    },
    async checkpoint() {
      // A tool can end its own caller, by killing the agent that it works for.
      if (!(await executions.findOpen(worker.tx, claimed.id))) return stop();
      if (parts.signal.aborted) return suspend();
    },
    async wait(reason, progress) {
      await wait(worker.tx, execution, reason, progress);
      return stop();
    },
  };

  let first: ((tx: Tx) => Promise<void> | undefined) | undefined;
  let resume = (): void =>
    void code(worker).then(
      () => reached.resolve(undefined),
      (error) => reached.reject(error),
    );
  for (;;) {
    const next = await transact(parts, async (tx) => {
      await first?.(tx);
      const found = await executions.findOpen(tx, claimed.id);
      // It has ended, or another worker has taken it on.
      if (found?.epoch !== claimed.epoch) return undefined;
      [open, execution, reached] = [tx, found, Promise.withResolvers()];
      resume();
      return reached.promise;
    });
    open = undefined;
    if (!next) return;
    try {
      const result = await next.slow();
      first = (tx) => next.always?.(tx, result as never);
      resume = () => next.answer.resolve(result);
    } catch (error) {
      first = undefined;
      resume = () => next.answer.reject(error);
    }
  }
}

/** While the database is only locked or out of reach, a result in hand can still be stored. */
async function transact<Result>(
  { store, signal, onFault }: WorkerParts,
  work: (tx: Tx) => Promise<Result>,
): Promise<Result> {
  const { clock } = store.settings;
  for (let attempt = 0; ; attempt++) {
    let hasBegun = false;
    try {
      return await store.transact((tx) => {
        hasBegun = true;
        return work(tx);
      });
    } catch (error) {
      if (!(error instanceof StoreError) || hasBegun || signal.aborted) throw error;
      onFault(error);
      await sleep(clock, backOff(attempt, 500, 5000, clock.random()), signal).catch(() => {});
    }
  }
}
