/** Checks of a home's disk and store that need no session, and so work where none can be opened. */
import { randomBytes, randomUUID } from "node:crypto";
import { accessSync, constants } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AtnError } from "../core/errors.ts";
import { storePath } from "../core/places.ts";
import { codeOf } from "../definitions/disk.ts";
import { ensureHome } from "../definitions/home.ts";
import { checkIntegrity } from "../store/sqlite-copy.ts";
import { fault } from "../store/sqlite-faults.ts";
import { freeBytes, LEAST_FREE_BYTES, storeExists } from "../store/sqlite-file.ts";

/** Returns the free bytes. It really writes, since a quota or a read-only mount shows in no other way. */
export async function checkDisk(home: string): Promise<number> {
  ensureHome(home);
  const full = new AtnError("unavailable", `The disk of ${home} is full. Free some space on it.`);
  const probe = join(home, `.atn-${randomUUID()}.tmp`);
  try {
    await writeFile(probe, randomBytes(64 * 1024), { flag: "wx", mode: 0o600, flush: true });
  } catch (cause) {
    if (codeOf(cause) === "ENOSPC" || codeOf(cause) === "EDQUOT") throw full;
    const advice = "Check its permissions, and that its disk is not mounted read-only.";
    throw new AtnError("unavailable", `${home} cannot be written (${codeOf(cause)}). ${advice}`, { cause });
  } finally {
    await rm(probe, { force: true }).catch(() => {});
  }
  const free = freeBytes(home);
  if (free < LEAST_FREE_BYTES) throw full;
  return free;
}

/** Throws unless the SQLite store is whole and can be written, or is yet to be made. */
export async function checkStoreFile(home: string): Promise<void> {
  const path = storePath(home);
  if (!storeExists(path)) return;
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
  } catch (cause) {
    throw fault(path, `it cannot be written (${codeOf(cause)})`, "Check its permissions.", cause);
  }
  await checkIntegrity(path);
}
