import { StoreError } from "../core/errors.ts";
import { agentIdOf, backOff } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import * as executions from "../store/executions.ts";
import { type ReadAhead, readsOfTurn } from "../store/read-ahead.ts";
import type { Tx } from "../store/store.ts";
import { OutsideTree } from "../store/trees.ts";
import { wait } from "../supervisor/status.ts";
import { sleep } from "../system/clock.ts";
import { saveProgress, type WorkerContext, type World } from "./context.ts";

export interface WorkerParts
  extends World,
    Pick<WorkerContext, "signal" | "hostStopped" | "background" | "traffic" | "threads" | "canAsk"> {
  /** Hears of the store's faults that are waited out. */
  onFault(error: StoreError): void;
}

/** The code has come to an `outside`, and stands still until it is answered. */
interface Break {
  slow(): Promise<unknown>;
  always: ((tx: Tx, result: never) => Promise<void>) | undefined;
  answer: PromiseWithResolvers<unknown>;
  /** The next transaction is to run alone. */
  alone?: boolean;
}

const BRIEF_MS = 5;

function isDoneWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    work
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
}

/**
 * Gives the execution that a transaction is to work on, or nothing if this worker may not. It can be called again if
 * that transaction is undone.
 */
export type Take = (tx: Tx) => Promise<Execution | undefined>;

export async function inTransactions(
  parts: WorkerParts,
  id: string,
  take: Take,
  code: (worker: WorkerContext) => Promise<void>,
): Promise<void> {
  let open: Tx | undefined;
  let execution: Execution;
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
    async briefly(work, beforeCommit) {
      const working = work();
      // Nothing is saved where others share the commit, and they would have to wait.
      if (worker.tx.isAlone && (await isDoneWithin(working, BRIEF_MS))) return working;
      working.catch(() => {});
      await beforeCommit?.();
      return worker.outside(() => working);
    },
    async anywhere(work) {
      if (worker.tx.tree === undefined) return work();
      try {
        return await worker.tx.savepoint(work);
      } catch (error) {
        if (!(error instanceof OutsideTree)) throw error;
      }
      const answer = Promise.withResolvers<unknown>();
      reached.resolve({ slow: async () => {}, always: undefined, answer, alone: true });
      await answer.promise;
      return work();
    },
    async checkpoint() {
      // A tool can end its own caller, by killing the agent that it works for.
      if (!(await executions.findOpen(worker.tx, id))) return stop();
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
  let next: Break | undefined;

  /** All of this can be done again, up to where the code goes on. */
  async function begin(tx: Tx): Promise<Execution | undefined> {
    const found = await take(tx);
    await first?.(tx);
    return found;
  }

  for (;;) {
    const readAhead = readsOfTurn(id, next && worker.execution);
    next = await transact(parts, next?.alone ? undefined : agentIdOf(id), readAhead, begin, (tx, found) => {
      [open, execution, reached] = [tx, found, Promise.withResolvers()];
      resume();
      return reached.promise;
    });
    open = undefined;
    if (!next) return;
    const { slow, always, answer } = next;
    try {
      const result = await slow();
      first = (tx) => always?.(tx, result as never);
      resume = () => answer.resolve(result);
    } catch (error) {
      first = undefined;
      resume = () => answer.reject(error);
    }
  }
}

/** While the database is only locked or out of reach, a result in hand can still be stored. */
async function transact<Result>(
  { store, signal, onFault }: WorkerParts,
  agentId: string | undefined,
  readAhead: ReadAhead,
  begin: (tx: Tx) => Promise<Execution | undefined>,
  work: (tx: Tx, execution: Execution) => Promise<Result>,
): Promise<Result | undefined> {
  const { clock } = store.settings;
  for (let attempt = 0; ; attempt++) {
    let hasBegun = false;
    async function whole(tx: Tx): Promise<Result | undefined> {
      if (hasBegun) throw new Error("An execution wrote to another tree outside `anywhere`.");
      const execution = await begin(tx);
      hasBegun = true;
      return execution && work(tx, execution);
    }
    try {
      return await store.transact(whole, agentId, readAhead);
    } catch (error) {
      if (!(error instanceof StoreError) || hasBegun || signal.aborted) throw error;
      onFault(error);
      await sleep(clock, backOff(attempt, 500, 5000, clock.random()), signal).catch(() => {});
    }
  }
}
