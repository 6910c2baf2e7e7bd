import { DatabaseSync, type StatementSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { StoreError } from "../core/errors.ts";
import { batched, type Connection } from "./batch.ts";
import { Known } from "./known.ts";
import { migrate, storedVersion } from "./migrations.ts";
import { saveBeforeMigration } from "./sqlite-copy.ts";
import { asFault, damaged } from "./sqlite-faults.ts";
import { createStoreFile, markAsUsed, storageCheck, storeExists } from "./sqlite-file.ts";
import { LOG_PRAGMAS, logCopier } from "./sqlite-log.ts";
import type { Database, Signal, Sql, Value } from "./store.ts";
import { column } from "./table.ts";

const PRAGMAS = `${LOG_PRAGMAS}; pragma synchronous = full; pragma temp_store = memory; pragma cache_size = -16000`;
/** Makes the file give back the room of what is deleted. An older file must be written anew for that, once. */
const SHRINKING = "pragma temp_store = file; pragma auto_vacuum = full; vacuum; pragma temp_store = memory";

interface Prepared {
  statement: StatementSync;
  columns: string[];
  /** V8 keeps a copy of this in its fast form, where it turns an object that is built key by key into a hash table. */
  blank: Record<string, unknown>;
}

export interface SqliteOptions {
  busyMs?: number;
  /** Hears where the store was saved before a migration. */
  onNotice?: ((text: string) => void) | undefined;
}

/** Opens a database file, or `:memory:`, and brings it up to date. Only where there has never been one is one made. */
export async function openSqlite(path: string, options: SqliteOptions = {}): Promise<Database> {
  if (path === ":memory:") return connect(path, options, true);
  if (!storeExists(path)) await createStoreFile(path, async (draft) => (await connect(draft, options, true)).close());
  const database = await connect(path, options, false);
  markAsUsed(path);
  return { ...database, checkStorage: storageCheck(path) };
}

async function connect(path: string, { busyMs = 5000, onNotice }: SqliteOptions, isNew: boolean): Promise<Database> {
  function guarded<T>(act: () => T): T {
    try {
      return act();
    } catch (cause) {
      throw asFault(path, cause);
    }
  }

  const db = guarded(() => new DatabaseSync(path, { timeout: busyMs }));
  const statements = new Map<string, Prepared>();
  const listeners = new Set<(signal: Signal) => void>();
  const copyLogIfLong = logCopier(db, path);

  function prepared(text: string): Prepared {
    let known = statements.get(text);
    if (!known) {
      // SQLite plans many statements afresh whenever a bare value is bound, at twenty times the cost of running them.
      const statement = db.prepare(text.replaceAll("?", "ifnull(?, null)"));
      statement.setReturnArrays(true);
      const columns = statement.columns().map(({ name }) => name);
      known = { statement, columns, blank: JSON.parse(`{${columns.map((name) => `${JSON.stringify(name)}:null`)}}`) };
      statements.set(text, known);
    }
    return known;
  }

  /** Objects that are built here cost a third of those that the driver builds. */
  function select(text: string, values: Value[]): object[] {
    const { statement, columns, blank } = prepared(text);
    return (statement.all(...values) as unknown as Value[][]).map((cells) => {
      const row = { ...blank };
      for (let at = 0; at < columns.length; at++) row[columns[at] as string] = cells[at];
      return row;
    });
  }

  const run: Sql["run"] = async (text, ...values) =>
    guarded(() => Number(prepared(text).statement.run(...values).changes));
  const nothing = async () => {};
  const sql: Connection = {
    all: async <Row>(text: string, ...values: Value[]) => guarded(() => select(text, values) as Row[]),
    insert: async (text, ...values) => guarded(() => Number(prepared(text).statement.run(...values).lastInsertRowid)),
    run,
    write: run,
    known: new Known(),
    written: nothing,
    lockShared: nothing,
  };

  function signal(signal: Signal): void {
    for (const listener of listeners) listener(signal);
  }

  /** Rows are remembered from one transaction to the next, if it committed. */
  let knownAt: number | undefined;
  const { transact, read, lastEventId, drained } = batched(async ({ writes }, body) => {
    if (!db.isOpen) throw new StoreError("ATN has been closed.");
    await sql.run(writes ? "begin immediate" : "begin");
    try {
      // It changes when another process has written.
      const [version] = await column<number>(sql, "pragma data_version");
      if (version !== knownAt) sql.known.clear();
      knownAt = undefined;
      const { signals, finish } = await body(sql);
      await finish?.();
      await sql.run("commit");
      knownAt = version;
      if (writes) copyLogIfLong();
      for (const each of signals) signal(each);
    } finally {
      if (db.isTransaction) await sql.run("rollback");
    }
  });

  /** SQLite does not wait for the lock when two processes turn a restored file to WAL together. */
  async function configure(deadline = performance.now() + busyMs): Promise<void> {
    try {
      guarded(() => db.exec(PRAGMAS));
    } catch (error) {
      const isBusy = (error as { cause?: { errcode?: number } }).cause?.errcode === 5;
      if (!isBusy || performance.now() > deadline) throw error;
      await sleep(10);
      await configure(deadline);
    }
  }

  /** The transaction keeps every other writer out between the copy and the change. */
  async function upgrade(tx: Sql): Promise<void> {
    if (!isNew) {
      const { version, isCurrent } = await storedVersion(tx, path);
      if (isCurrent) return;
      const saved = await saveBeforeMigration(path, version);
      onNotice?.(`Upgrading the store. A copy of the old one is in ${saved}.`);
    }
    await migrate(tx, path, "integer primary key autoincrement");
  }

  /** A file from before it could shrink is rewritten once. That takes room, and the store works without it. */
  function letShrink(): void {
    try {
      db.exec(SHRINKING);
    } catch (error) {
      onNotice?.(`ATN could not shrink the database, and will try again at the next start: ${error}`);
    }
  }

  try {
    const [known] = await sql.all("select 1 from sqlite_schema where name = 'migrations'");
    if (!known && !isNew) throw damaged(path, "it does not have ATN's tables");
    const version = known ? await storedVersion(sql, path) : undefined;
    if (!known) guarded(() => db.exec("pragma auto_vacuum = full"));
    await configure();
    if (!version?.isCurrent) await transact(upgrade);
    if (!(await column(sql, "pragma auto_vacuum"))[0]) letShrink();
  } catch (error) {
    db.close();
    throw error;
  }

  return {
    transact,
    lastEventId,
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
