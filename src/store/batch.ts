/** Transactions that are due together share one commit, and so one wait for the disk. */
import { setImmediate as nextTick } from "node:timers/promises";
import { StoreError } from "../core/errors.ts";
import type { Database, Signal, Sql, Transaction } from "./store.ts";

const MOST_IN_BATCH = 256;

/** One database's way to run a transaction. It turns a fault of the machine into a `StoreError`. */
export type Session = (writes: boolean, body: (sql: Sql) => Promise<Signal[]>) => Promise<void>;

interface Job {
  writes: boolean;
  work(tx: Transaction): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export function batched(session: Session): Pick<Database, "transact" | "read"> & { drained(): Promise<void> } {
  const queue: Job[] = [];
  let draining: Promise<void> | undefined;

  async function commit(jobs: Job[]): Promise<void> {
    const hooks: (() => void)[] = [];
    const writes = jobs.some((job) => job.writes);
    try {
      await session(writes, async (sql) => {
        const signals: Signal[] = [];
        const tx = transaction(sql, hooks, signals);
        for (const { work, resolve, reject } of jobs) {
          try {
            const value = await tx.savepoint(() => work(tx));
            hooks.push(() => resolve(value));
          } catch (error) {
            if (error instanceof StoreError) throw error;
            hooks.push(() => reject(error));
          }
        }
        // One that carries nothing but its type need be sent only once.
        return [
          ...new Map(signals.map((signal) => [Object.keys(signal).length > 1 ? signal : signal.type, signal])).values(),
        ];
      });
    } catch (error) {
      for (const job of jobs) job.reject(error);
      return;
    }
    for (const hook of hooks) hook();
  }

  async function drain(): Promise<void> {
    do {
      await nextTick();
      await commit(queue.splice(0, MOST_IN_BATCH));
    } while (queue.length);
    draining = undefined;
  }

  function enqueue<T>(writes: boolean, work: (tx: Transaction) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      queue.push({ writes, work, resolve: resolve as Job["resolve"], reject });
      draining ??= drain();
    });
  }

  return {
    transact: (work) => enqueue(true, work),
    read: (work) => enqueue(false, work),
    drained: async () => draining,
  };
}

function transaction(sql: Sql, hooks: (() => void)[], signals: Signal[]): Transaction {
  const known = new Map<string, object>();
  return {
    ...sql,
    known,
    afterCommit: (hook) => void hooks.push(hook),
    signal: (signal) => void signals.push(signal),
    async savepoint(work) {
      const before = { hooks: hooks.length, signals: signals.length };
      await sql.run("savepoint work");
      try {
        const value = await work();
        await sql.run("release savepoint work");
        return value;
      } catch (error) {
        // A fault has already undone the whole transaction.
        if (error instanceof StoreError) throw error;
        await sql.run("rollback to savepoint work");
        await sql.run("release savepoint work");
        known.clear();
        hooks.length = before.hooks;
        signals.length = before.signals;
        throw error;
      }
    },
  };
}
