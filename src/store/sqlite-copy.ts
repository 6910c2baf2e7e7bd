/** Copying and checking a store, each on a connection of its own, which keeps no writer waiting. */
import { rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { backup, DatabaseSync } from "node:sqlite";
import { AtnError, messageOf } from "../core/errors.ts";
import { storedVersion } from "./migrations.ts";
import { asFault, damaged } from "./sqlite-faults.ts";
import { createPrivately, flush } from "./sqlite-file.ts";
import type { Sql } from "./store.ts";

const BUSY_MS = 5000;
/** SQLite would begin again after each step in which somebody wrote, so there is only one. */
const ALL_PAGES = 2 ** 31 - 1;

/** The store as it was at one moment, whatever is written after. */
export interface Snapshot {
  /** Writes it to a new file, which only its owner can read. */
  saveAs(target: string): Promise<void>;
  close(): void;
}

export function openSnapshot(path: string): Snapshot {
  const db = openForReading(path);
  return {
    async saveAs(target) {
      await createPrivately(target);
      await backup(db, target, { rate: ALL_PAGES });
    },
    close: () => db.close(),
  };
}

function openForReading(path: string): DatabaseSync {
  let db: DatabaseSync | undefined;
  try {
    db = new DatabaseSync(path, { timeout: BUSY_MS });
    db.exec("begin; select count(*) from sqlite_schema");
    return db;
  } catch (cause) {
    db?.close();
    throw asFault(path, cause);
  }
}

/** Reads every page and index, and throws if any is damaged. `name` is what an error calls the file. */
export async function checkIntegrity(path: string, name = path): Promise<void> {
  let db: DatabaseSync | undefined;
  try {
    db = new DatabaseSync(path, { timeout: BUSY_MS });
    const all = async (text: string) => db?.prepare(text).all() ?? [];
    const [finding] = (await all("pragma integrity_check(1)")).flatMap(Object.values);
    if (finding !== "ok") throw damaged(name, `it is damaged (${String(finding).split("\n").at(-1)})`);
    const [known] = await all("select 1 from sqlite_schema where name = 'migrations'");
    if (!known) throw damaged(name, "it does not have ATN's tables");
    await storedVersion({ all } as Sql, name);
  } catch (cause) {
    throw asFault(name, cause);
  } finally {
    db?.close();
  }
}

/** Returns where the copy is. The caller holds the store's write lock. */
export async function saveBeforeMigration(path: string, version: number): Promise<string> {
  const saved = `${path}.format-${version}`;
  const draft = `${saved}.tmp`;
  const snapshot = openSnapshot(path);
  try {
    await rm(draft, { force: true });
    await snapshot.saveAs(draft);
    await flush(draft);
    await rename(draft, saved);
    await flush(dirname(saved));
    return saved;
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => {});
    const what = `The store must be upgraded, and cannot first be saved as ${saved}: ${messageOf(cause)}`;
    throw new AtnError("unavailable", `${what}. Nothing has changed. Make room for a copy, and try again.`, { cause });
  } finally {
    snapshot.close();
  }
}
