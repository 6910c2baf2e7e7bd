/** Lays a backup into a home that is empty or missing. It writes nowhere else, since a home may be a mount. */
import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { AtnError, messageOf } from "../../core/errors.ts";
import { ensureHome, RESTORING } from "../../definitions/home.ts";
import { flush } from "../../store/sqlite-file.ts";
import { LOCK_FILES, queueForLock } from "../lock.ts";
import { type Manifest, RESTORED } from "./contents.ts";
import { unpack, verifyChecksum } from "./unpack.ts";

export async function restoreBackup(home: string, file: string, signal: AbortSignal): Promise<Manifest> {
  await verifyChecksum(file, signal);
  const wasMissing = !existsSync(home);
  ensureHome(home);
  await requireEmpty(home);
  const queue = queueForLock(home, "exclusive");
  const release = queue.take();
  queue.leave();
  if (!release) throw new AtnError("refused", `Another atn is using ${home}. Stop it first.`);
  try {
    // Another command may have used the home before the lock was had.
    await requireEmpty(home);
    return await layOut(home, file, signal).catch(async (cause) => {
      await remove(home, [...RESTORED, RESTORING, ...LOCK_FILES]);
      if (wasMissing) await rmdir(home).catch(() => {});
      if (cause instanceof AtnError) throw cause;
      throw new AtnError("unavailable", `Cannot restore into ${home}: ${messageOf(cause)}.`, { cause });
    });
  } finally {
    release();
  }
}

/** What a restore that was cut off has left does not count. */
async function requireEmpty(home: string): Promise<void> {
  const names = await readdir(home);
  const leftovers = names.includes(RESTORING) ? [RESTORING, ...RESTORED] : [];
  if (names.every((name) => [...LOCK_FILES, "lost+found", ...leftovers].includes(name))) return;
  throw new AtnError("refused", `${home} is not empty. Stop ATN and move it away, or set ATN_HOME to a new folder.`);
}

/** No command opens the home while the staging folder is there, so it is made first and deleted last. */
async function layOut(home: string, file: string, signal: AbortSignal): Promise<Manifest> {
  const staging = join(home, RESTORING);
  await remove(home, [...RESTORED, RESTORING]);
  await mkdir(staging, { mode: 0o700 });
  await flush(home);
  const manifest = await unpack(file, staging, signal);
  for (const name of await readdir(staging)) {
    if (RESTORED.includes(name)) await rename(join(staging, name), join(home, name));
  }
  await flush(home);
  await remove(home, [RESTORING]);
  await flush(home);
  return manifest;
}

async function remove(home: string, names: string[]): Promise<void> {
  for (const name of names) await rm(join(home, name), { recursive: true, force: true });
}
