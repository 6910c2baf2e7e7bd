/** Reading and writing the small text files of a home. */
import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, type Stats, statSync } from "node:fs";
import { chmod, mkdir, open, realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AtnError, messageOf } from "../core/errors.ts";
import { MOST_BYTES } from "./limits.ts";

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** What a path leads to, if that can be seen. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Throws an `AtnError` whose message leaves the path to the caller. */
export function readText(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new AtnError("invalid", "it is not a file");
    if (stats.size > MOST_BYTES) throw new AtnError("too_large", "it is larger than 2 MB, which is the limit");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (error instanceof AtnError) throw error;
    if (codeOf(error) === "ENOENT") throw new AtnError("missing", "there is no such file");
    if (error instanceof TypeError) throw new AtnError("invalid", "it is not UTF-8 text. Save it as UTF-8");
    throw new AtnError("invalid", `it cannot be read (${codeOf(error) ?? messageOf(error)})`);
  }
}

/**
 * Replaces a file whole or not at all, and returns once that would survive a power cut.
 * `lastCheck` runs just before the file is replaced, and may throw to leave it as it is.
 */
export async function writeDurably(path: string, content: string | Uint8Array, lastCheck?: () => void): Promise<void> {
  // A link stays a link: its target is what changes.
  const file = await realpath(path).catch(() => path);
  const folder = dirname(file);
  const made = await mkdir(folder, { recursive: true, mode: 0o700 });
  const draft = join(folder, `.atn-${randomUUID()}.tmp`);
  try {
    await writeFile(draft, content, { flush: true, mode: 0o600 });
    await chmod(draft, statOf(file)?.mode ?? 0o600);
    lastCheck?.();
    renameSync(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
  for (let each = folder; made && each.length >= made.length; each = dirname(each)) await syncFolder(dirname(each));
  await syncFolder(folder);
}

export function cannotWrite(path: string, cause: unknown): AtnError {
  return new AtnError("refused", `Nothing was changed, as ${path} cannot be written: ${messageOf(cause)}.`, { cause });
}

export async function syncFolder(path: string): Promise<void> {
  // Windows cannot open a folder.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}
