/**
 * The record is a SQLite file of its own, whichever store the home uses. It holds files as they are, secrets and all,
 * so it stays out of the store and of backups.
 */
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { hashOf, type Save } from "./versions.ts";

const SCHEMA = `
  pragma busy_timeout = 10000;
  pragma auto_vacuum = incremental;
  pragma journal_mode = wal;
  pragma journal_size_limit = 4194304;
  pragma foreign_keys = on;
  create table if not exists contents (hash text primary key, packed blob not null);
  create table if not exists folders (root text, path text, listing text not null, primary key (root, path));
  create table if not exists too_large (root text primary key, run text not null);
  create table if not exists runs (
    key text primary key, execution_id text not null, root text not null, head text not null, began_at real not null,
    active_at integer not null, changed_order integer, undone_order integer, gap text, is_dropped integer default 0,
    is_cut_off integer default 0);
  create table if not exists changes (
    run text references runs on delete cascade, path text, before text, after text,
    is_shared integer not null, by_file_tool integer not null, is_undone integer not null, primary key (run, path));
  create table if not exists open_calls (run text references runs on delete cascade, path text, before text, reach text)`;

const FAST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

export interface Database {
  all<Row>(text: string, ...values: SQLInputValue[]): Row[];
  get<Row>(text: string, ...values: SQLInputValue[]): Row | undefined;
  /** Returns how many rows it changed. */
  run(text: string, ...values: SQLInputValue[]): number;
  /** All that was written since the last commit is stored together, or not at all. */
  commit(): void;
  save: Save;
  contentOf(version: string): Buffer;
  bytes(): number;
  /** Gives free pages back to the disk. */
  shrink(): void;
  close(): void;
}

export function openDatabase(folder: string): Database {
  const path = join(folder, "record.db");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  closeSync(openSync(path, "a", 0o600));
  const sqlite = new DatabaseSync(path);
  try {
    sqlite.exec(SCHEMA);
  } catch (error) {
    sqlite.close();
    throw error;
  }
  const statements = new Map<string, StatementSync>();

  function prepared(text: string): StatementSync {
    const statement = statements.get(text) ?? sqlite.prepare(text);
    statements.set(text, statement);
    return statement;
  }

  const db: Database = {
    all: (text, ...values) => prepared(text).all(...values) as never,
    get: (text, ...values) => prepared(text).get(...values) as never,
    run(text, ...values) {
      if (!sqlite.isTransaction) sqlite.exec("begin immediate");
      return Number(prepared(text).run(...values).changes);
    },
    commit() {
      if (sqlite.isTransaction) sqlite.exec("commit");
    },
    save(hash, content) {
      if (db.get("select 1 from contents where hash = ?", hash)) return;
      db.run("insert or ignore into contents values (?, ?)", hash, zstdCompressSync(content, FAST));
    },
    contentOf(version) {
      const row = db.get<{ packed: Uint8Array }>("select packed from contents where hash = ?", hashOf(version));
      if (!row) throw new Error("a file's content is missing");
      return zstdDecompressSync(row.packed);
    },
    bytes() {
      const used = `select (page_count - freelist_count) * page_size as bytes
        from pragma_page_count, pragma_freelist_count, pragma_page_size`;
      return db.get<{ bytes: number }>(used)?.bytes ?? 0;
    },
    shrink() {
      db.commit();
      sqlite.exec("pragma incremental_vacuum; pragma wal_checkpoint(truncate)");
    },
    close: () => sqlite.close(),
  };
  return db;
}
