/** Copies SQLite's write-ahead log into its file between commits. As part of a large commit, that would double its time. */
import { statSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { giveWay } from "../system/give-way.ts";

const LOG_BYTES = 16 * 1024 * 1024;
const PAGE_BYTES = 4096;

/** SQLite copies a log by itself only if there was no chance before it grew to four times its usual size. */
export const LOG_PRAGMAS = `pragma journal_mode = wal; pragma journal_size_limit = ${LOG_BYTES};
  pragma wal_autocheckpoint = ${(4 * LOG_BYTES) / PAGE_BYTES}`;

/** Returns the function to call after each commit. */
export function logCopier(db: DatabaseSync, path: string): () => void {
  let copying: Promise<void> | undefined;

  async function copy(): Promise<void> {
    if ((statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0) <= LOG_BYTES) return;
    await giveWay();
    if (db.isOpen && !db.isTransaction) db.exec("pragma wal_checkpoint(passive)");
  }

  return () => {
    // Nothing is lost if it fails, as on a full disk: the log keeps it all, and the next commit tries again.
    copying ??= copy()
      .catch(() => {})
      .finally(() => (copying = undefined));
  };
}
