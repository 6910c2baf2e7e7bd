import { writeFileSync } from "node:fs";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, StoreError } from "../core/errors.ts";
import { batched } from "./batch.ts";
import { migrate, storedVersion } from "./migrations.ts";
import type { Database, Signal, Sql, Value } from "./store.ts";

/** SQLite's result codes for a fault of the machine, and what to do about each. */
const ADVICE: Record<number, string> = {
  5: "Another program has it locked; close that program.",
  6: "Another program has it locked; close that program.",
  7: "Free some memory.",
  8: "Check its permissions, and those of its folder.",
  10: "Check the disk, and that it has room.",
  11: "Restore it from a backup.",
  13: "Free some space on the disk.",
  14: "Check its permissions, and those of its folder.",
  26: "Move the file away, or restore it from a backup.",
};

interface Prepared {
  statement: StatementSync;
  columns: string[];
}

/** A home that was made by hand may be open to other users. SQLite gives its side files the mode of this one. */
function createPrivately(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch {
    // It exists, or else SQLite is about to say why it cannot.
  }
}

/** Opens a database file, or `:memory:`, and brings it up to date. */
export async function openSqlite(path: string, { busyMs = 5000 } = {}): Promise<Database> {
  function guarded<T>(act: () => T): T {
    try {
      return act();
    } catch (cause) {
      const advice = ADVICE[((cause as { errcode?: number }).errcode ?? 0) & 0xff];
      if (!advice) throw cause;
      throw new StoreError(`Cannot use the database ${path}: ${messageOf(cause)}. ${advice}`, { cause });
    }
  }

  if (path !== ":memory:") createPrivately(path);
  const db = guarded(() => new DatabaseSync(path, { timeout: busyMs }));
  const statements = new Map<string, Prepared>();
  const listeners = new Set<(signal: Signal) => void>();

  function prepared(text: string): Prepared {
    let known = statements.get(text);
    if (!known) {
      // SQLite plans many statements afresh whenever a bare value is bound, at twenty times the cost of running them.
      const statement = db.prepare(text.replaceAll("?", "ifnull(?, null)"));
      statement.setReturnArrays(true);
      known = { statement, columns: statement.columns().map(({ name }) => name) };
      statements.set(text, known);
    }
    return known;
  }

  /** Objects that are built here cost a third of those that the driver builds. */
  function select(text: string, values: Value[]): object[] {
    const { statement, columns } = prepared(text);
    return (statement.all(...values) as unknown as Value[][]).map((cells) => {
      const row: Record<string, unknown> = {};
      for (let at = 0; at < columns.length; at++) row[columns[at] as string] = cells[at];
      return row;
    });
  }

  const sql: Sql = {
    all: async <Row>(text: string, ...values: Value[]) => guarded(() => select(text, values) as Row[]),
    insert: async (text, ...values) => guarded(() => Number(prepared(text).statement.run(...values).lastInsertRowid)),
    run: async (text, ...values) => guarded(() => Number(prepared(text).statement.run(...values).changes)),
  };

  function signal(signal: Signal): void {
    for (const listener of listeners) listener(signal);
  }

  const { transact, read, drained } = batched(async (writes, body) => {
    if (!db.isOpen) throw new StoreError("ATN has been closed.");
    await sql.run(writes ? "begin immediate" : "begin");
    try {
      const signals = await body(sql);
      await sql.run("commit");
      for (const each of signals) signal(each);
    } finally {
      if (db.isTransaction) await sql.run("rollback");
    }
  });

  /** SQLite does not wait for the lock when two processes turn a new file to WAL together. */
  async function configure(deadline = performance.now() + busyMs): Promise<void> {
    try {
      guarded(() => db.exec("pragma journal_mode = wal; pragma synchronous = full; pragma temp_store = memory"));
    } catch (error) {
      const isBusy = (error as { cause?: { errcode?: number } }).cause?.errcode === 5;
      if (!isBusy || performance.now() > deadline) throw error;
      await sleep(10);
      await configure(deadline);
    }
  }

  try {
    const [known] = await sql.all("select 1 from sqlite_schema where name = 'migrations'");
    const version = known ? await storedVersion(sql, path) : undefined;
    await configure();
    if (!version?.isCurrent) await transact((tx) => migrate(tx, path, "integer primary key autoincrement"));
  } catch (error) {
    db.close();
    throw error;
  }

  return {
    transact,
    read,
    signal,
    watch(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async close() {
      await drained();
      if (db.isOpen) db.close();
    },
  };
}
