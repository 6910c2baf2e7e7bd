/** The two seams between the engine and where it runs: a database, and a dispatcher of wakes. */

import type { Config } from "../core/config.ts";
import type { LiveEvent } from "../core/events.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Clock } from "../system/clock.ts";
import type { Known } from "./known.ts";
import type { ReadAhead } from "./read-ahead.ts";
import { inTrees } from "./trees.ts";

export type Value = string | number | null;

/** Takes SQL that SQLite and PostgreSQL both understand, with `?` for each value. */
export interface Sql {
  all<Row>(text: string, ...values: Value[]): Promise<Row[]>;
  /** Returns how many rows it changed. */
  run(text: string, ...values: Value[]): Promise<number>;
  /** The same, but it may return before it is done. If it fails, a later statement throws its error. */
  write(text: string, ...values: Value[]): Promise<unknown>;
  /** Inserts rows, and returns the id that the last was given. */
  insert(text: string, ...values: Value[]): Promise<number>;
  /** For the store's own modules. */
  known?: Known;
  /** For text search, which has no SQL that both understand. */
  isPostgres?: boolean;
}

/** A hint to every process on the store. What it hints at is in the rows, unless it is only of the moment. */
export type Signal =
  | { type: "events" | "timers" | "file_tasks" | "released" | "wakes" | "approvals" }
  | { type: "outbox" }
  /** Some signals of other nodes may have been lost. */
  | { type: "missed" }
  | { type: "closed"; execution_id: string }
  /** An execution whose worker stayed with its background commands has been woken. */
  | { type: "woken"; execution_id: string }
  | { type: "pause"; provider: string; until: number }
  /** `after` is the last stored event that came before it. */
  | { type: "live"; event: LiveEvent; after: number };

export interface Transaction extends Sql {
  /** The one tree that it may write to, while others write to theirs. With none, it runs alone. See `trees.ts`. */
  tree: string | undefined;
  /** No other writer shares its commit. */
  isAlone: boolean;
  /** Waits for its turn at the rows that belong to no tree, such as the owner's inbox, and keeps that to its end. */
  lockShared(): Promise<unknown>;
  /** Events are stored at the commit, so that they are numbered in the order of commits. */
  addEvent(type: string, at: number, agentId: string, executionId: string | null, data: string): void;
  /** Has one statement sent at the commit, when it is this transaction's turn among all that commit. */
  atCommit(statement: (sql: Sql) => Promise<unknown>): void;
  /** The same for a query, which sees all that this and every earlier commit wrote. */
  checkAtCommit(query: (sql: Sql) => Promise<unknown>): void;
  /** Undoes what `work` did, hooks and signals too, if it throws. */
  savepoint<T>(work: () => Promise<T>): Promise<T>;
  afterCommit(hook: () => void): void;
  /** Sent if and when the transaction commits. */
  signal(signal: Signal): void;
}

export interface Database {
  /**
   * Runs `work` as if no other transaction ran beside it, and resolves once it is on disk. `work` awaits only the
   * database, and changes memory only in `afterCommit`. A fault of the machine is a `StoreError`.
   */
  transact<T>(work: (tx: Transaction) => Promise<T>, tree?: string): Promise<T>;
  /** The same, for work that writes nothing. */
  read<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  /** Of the last event that this process stored. */
  lastEventId(): number;
  signal(signal: Signal): void;
  /** Throws if what is committed now may not last, for a cause that a small write would not show. */
  checkStorage?(): void;
  /** Returns the function that stops it. */
  watch(listener: (signal: Signal) => void): () => void;
  close(): Promise<void>;
}

/** In a cluster, a node's right to work on an execution, which passes to another if the node falls silent. */
export interface Lease {
  lost: AbortSignal;
  isHeld(sql: Sql): Promise<boolean>;
}

export type Work = (executionId: string, lease?: Lease) => Promise<void>;

export interface Dispatcher {
  /** Has `work` called for this execution, at least once, after the transaction commits. */
  wake(tx: Transaction, executionId: string): Promise<void>;
  /** Starts to serve wakes. One execution has one call of `work` at a time. */
  serve(work: Work): Promise<void>;
  /** Starts no more work, and waits for what has begun. */
  stop(): Promise<void>;
}

export interface Cluster {
  /** This home's name among the others. */
  node: string;
  /** Lists this process among the nodes, until the database is closed. */
  enlist(): Promise<void>;
  nodes(): Promise<{ name: string; pid: number; started_at: string; seen_at: string }[]>;
}

export interface Backend {
  database: Database;
  dispatcher: Dispatcher;
  cluster?: Cluster | undefined;
  /** Whether transactions of different trees can run side by side. */
  locksTrees?: boolean;
}

export interface Settings {
  home: string;
  userHome: string;
  config: Config;
  secrets: Secrets;
  clock: Clock;
  /** Of the program's own tools. */
  toolNames: string[];
  /** Whether this process, or another node, stays to fire schedules and reminders. */
  hasDaemon(): Promise<boolean>;
}

/** A transaction, with all else that an operation may know. */
export interface Tx extends Transaction {
  settings: Settings;
  /** Tells this home from the others of a cluster. */
  node: string;
  now: number;
  wake(executionId: string): Promise<void>;
}

export interface Store extends Pick<Database, "signal" | "watch" | "close" | "checkStorage" | "lastEventId"> {
  settings: Settings;
  dispatcher: Dispatcher;
  cluster: Cluster | undefined;
  /** Given an agent, it tries first with only that agent's tree, so `work` may be run twice, and is kept once. */
  transact<T>(work: (tx: Tx) => Promise<T>, agentId?: string, readAhead?: ReadAhead): Promise<T>;
  read<T>(work: (tx: Tx) => Promise<T>): Promise<T>;
}

export function createStore({ database, dispatcher, cluster, locksTrees }: Backend, settings: Settings): Store {
  const extend = (tx: Transaction): Tx => ({
    ...tx,
    settings,
    node: cluster?.node ?? "",
    now: settings.clock.now(),
    wake: (executionId) => dispatcher.wake(tx, executionId),
  });
  const transact = locksTrees
    ? inTrees(database)
    : (work: Parameters<Database["transact"]>[0]) => database.transact(work);
  return {
    ...database,
    settings,
    dispatcher,
    cluster,
    transact: (work, agentId, readAhead) =>
      transact((tx) => work(extend(tx)), agentId, readAhead) as ReturnType<typeof work>,
    read: (work) => database.read((tx) => work(extend(tx))),
  };
}
