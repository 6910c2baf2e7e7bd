/** The store's file. It appears whole or not at all, so one that is empty or has gone is a loss, and never a new home. */
import { randomUUID } from "node:crypto";
import { existsSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { link, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf } from "../core/errors.ts";
import { damaged, fault } from "./sqlite-faults.ts";

/** SQLite takes a file without a whole header for a new database, and deletes the log beside it. */
const HEADER_BYTES = 100;
/** With less room than this, a disk counts as full. */
export const LEAST_FREE_BYTES = 1024 * 1024;

const markOf = (path: string) => `${path}-used`;

/** False only where there has never been a store. Throws for one that is lost. */
export function storeExists(path: string): boolean {
  // These come after the store, so they are looked for first: another process may be making it now.
  const wasUsed = existsSync(markOf(path)) || existsSync(`${path}-wal`);
  if (!existsSync(path)) {
    if (wasUsed) throw damaged(path, "it is missing, but this home has been used before");
    return false;
  }
  if (statSync(path).size < HEADER_BYTES) throw damaged(path, "it is empty, so its data is lost");
  return true;
}

export function markAsUsed(path: string): void {
  try {
    writeFileSync(markOf(path), "", { flag: "wx", mode: 0o600 });
  } catch {
    // It is there already, or the disk is full, which must not keep the store from being read.
  }
}

/** For a store that was moved away on purpose. */
export function forgetStore(path: string): void {
  rmSync(markOf(path), { force: true });
}

/** Of processes that make the store together, the first to finish wins. */
export async function createStoreFile(path: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}-new-${randomUUID()}`;
  try {
    await createPrivately(draft);
    await fill(draft);
    await publish(draft, path);
  } catch (cause) {
    const why = messageOf((cause as Error).cause ?? cause);
    throw fault(path, why, "Check that its folder can be written, and that the disk has room.", cause);
  } finally {
    for (const side of ["", "-wal", "-shm"]) await rm(draft + side, { force: true }).catch(() => {});
  }
}

/** A folder may be open to other users. SQLite gives its side files the mode of the main one. */
export function createPrivately(path: string): Promise<void> {
  return writeFile(path, "", { flag: "wx", mode: 0o600 });
}

/** Gives a finished file its name, durably. If that name is taken it changes nothing, and returns false. */
export async function publish(draft: string, path: string): Promise<boolean> {
  await flush(draft);
  try {
    await link(draft, path);
  } catch {
    if (existsSync(path)) return false;
    // Some file systems, such as exFAT, have no hard links.
    await rename(draft, path);
  }
  await flush(dirname(path));
  return true;
}

/** Waits until a file or a folder is on disk. */
export async function flush(path: string): Promise<void> {
  // Windows can flush neither a folder nor a file that is open for reading.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

export function freeBytes(path: string): number {
  const { bavail, bsize, blocks } = statfsSync(path);
  // A file system that does not keep count reports no blocks at all.
  return blocks ? bavail * bsize : Number.POSITIVE_INFINITY;
}

/** Small writes go on succeeding in a file that was deleted, and in the log's old pages on a full disk. */
export function storageCheck(path: string): () => void {
  const { ino } = statSync(path);
  return () => {
    if (!storeExists(path) || statSync(path).ino !== ino) throw fault(path, "it was replaced", "Restart ATN.");
    if (freeBytes(path) < LEAST_FREE_BYTES) throw fault(path, "the disk is full", "Free some space on it.");
  };
}
