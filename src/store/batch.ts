/** Transactions that are due together share one commit, and so one wait for the disk. */
import { setImmediate as nextTick } from "node:timers/promises";
import { StoreError } from "../core/errors.ts";
import type { Known } from "./known.ts";
import type { Database, Signal, Sql, Transaction, Value } from "./store.ts";

const MOST_IN_BATCH = 256;
const EVENTS_A_STATEMENT = 50;

export interface Scope {
  writes: boolean;
  /** The one tree that it writes to, if it is held to one. */
  tree: string | undefined;
}

/** A connection, inside a transaction. */
export interface Connection extends Sql, Pick<Transaction, "lockShared"> {
  /** Resolves once every `write` so far is done, and throws if one failed. */
  written(): Promise<void>;
  known: Known;
}

export interface Ending {
  signals: Signal[];
  /** The executions that it has events of. */
  executions: Set<Value | undefined>;
  /** Sends the statements that were kept for the commit, all at once. */
  finish: (() => Promise<unknown>) | undefined;
}

/** One database's way to run a transaction. It turns a fault of the machine into a `StoreError`. */
export type Session = (scope: Scope, body: (sql: Connection) => Promise<Ending>) => Promise<void>;

interface Job extends Scope {
  work(tx: Transaction): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** What a batch has kept for its commit, and for after it. */
interface Kept {
  events: Value[][];
  statements: ((sql: Sql) => Promise<unknown>)[];
  checks: ((sql: Sql) => Promise<unknown>)[];
  signals: Signal[];
  hooks: (() => void)[];
}

export type Batcher = Pick<Database, "transact" | "read" | "lastEventId"> & { drained(): Promise<unknown> };

/** Jobs that `queueOf` gives one name take turns, in order. Those of other names run beside them. */
export function batched(session: Session, queueOf: (scope: Scope) => string = () => ""): Batcher {
  const queues = new Map<string, { jobs: Job[]; drained: Promise<void> }>();
  let lastEventId = 0;

  async function commit(jobs: Job[]): Promise<void> {
    const kept: Kept = { events: [], statements: [], checks: [], signals: [], hooks: [] };
    const writers = jobs.filter((job) => job.writes).length;
    let newest = 0;
    try {
      await session({ writes: writers > 0, tree: jobs[0]?.tree }, async (sql) => {
        const tx = transaction(sql, kept);
        for (const { work, tree, resolve, reject } of jobs) {
          try {
            const value = await tx.savepoint(() => work({ ...tx, tree, isAlone: writers === 1 }));
            kept.hooks.push(() => resolve(value));
          } catch (error) {
            if (error instanceof StoreError) throw error;
            kept.hooks.push(() => reject(error));
          }
        }
        if (kept.events.length) tx.signal({ type: "events" });
        const last = [...kept.statements, ...kept.checks];
        async function finish(): Promise<void> {
          [newest] = await Promise.all([insertEvents(sql, kept.events), ...last.map((each) => each(sql))]);
        }
        return {
          signals: distinct(kept.signals),
          executions: new Set(kept.events.map((row) => row[3])),
          finish: kept.events.length || last.length ? finish : undefined,
        };
      });
    } catch (error) {
      for (const job of jobs) job.reject(error);
      return;
    }
    lastEventId = Math.max(lastEventId, newest);
    for (const hook of kept.hooks) hook();
  }

  async function drain(name: string, jobs: Job[]): Promise<void> {
    do {
      await nextTick();
      await commit(jobs.splice(0, MOST_IN_BATCH));
    } while (jobs.length);
    queues.delete(name);
  }

  function enqueue<T>(scope: Scope, work: (tx: Transaction) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const name = queueOf(scope);
      const jobs = queues.get(name)?.jobs ?? [];
      jobs.push({ ...scope, work, resolve: resolve as Job["resolve"], reject });
      if (!queues.has(name)) queues.set(name, { jobs, drained: drain(name, jobs) });
    });
  }

  return {
    transact: (work, tree) => enqueue({ writes: true, tree }, work),
    read: (work) => enqueue({ writes: false, tree: undefined }, work),
    lastEventId: () => lastEventId,
    drained: () => Promise.all([...queues.values()].map(({ drained }) => drained)),
  };
}

/** A signal that carries nothing but its type need be sent only once. */
function distinct(signals: Signal[]): Signal[] {
  return [
    ...new Map(signals.map((signal) => [Object.keys(signal).length > 1 ? signal : signal.type, signal])).values(),
  ];
}

const eventInserts: string[] = [];

/** Returns the id of the last. */
async function insertEvents(sql: Sql, events: Value[][]): Promise<number> {
  const ids: Promise<number>[] = [];
  for (let at = 0; at < events.length; at += EVENTS_A_STATEMENT) {
    const rows = events.slice(at, at + EVENTS_A_STATEMENT);
    eventInserts[rows.length] ??= `insert into events (type, at, agent_id, execution_id, data)
      values ${rows.map(() => "(?, ?, ?, ?, ?)")}`;
    ids.push(sql.insert(eventInserts[rows.length] as string, ...rows.flat()));
  }
  return (await Promise.all(ids)).at(-1) ?? 0;
}

function transaction(sql: Connection, kept: Kept): Transaction {
  let depth = 0;
  const lists: unknown[][] = Object.values(kept);
  return {
    ...sql,
    tree: undefined,
    isAlone: false,
    addEvent: (...row) => void kept.events.push(row),
    atCommit: (statement) => void kept.statements.push(statement),
    checkAtCommit: (query) => void kept.checks.push(query),
    afterCommit: (hook) => void kept.hooks.push(hook),
    signal: (signal) => void kept.signals.push(signal),
    async savepoint(work) {
      const lengths = lists.map(({ length }) => length);
      // One in which an execution began to wait is never left, so each that is open has a name of its own.
      const outer = depth++;
      const name = `savepoint work_${outer}`;
      await sql.write(name);
      try {
        const value = await work();
        await sql.written();
        await sql.write(`release ${name}`);
        return value;
      } catch (error) {
        // A fault has already undone the whole transaction.
        if (error instanceof StoreError) throw error;
        await sql.written().catch(() => {});
        // It was never made if an earlier write had failed, and the savepoint around it then undoes that.
        await sql
          .run(`rollback to ${name}`)
          .catch((fault) => Promise.reject(fault instanceof StoreError ? fault : error));
        await sql.write(`release ${name}`);
        sql.known.clear();
        for (const [at, list] of lists.entries()) list.length = lengths[at] as number;
        throw error;
      } finally {
        depth = outer;
      }
    },
  };
}
