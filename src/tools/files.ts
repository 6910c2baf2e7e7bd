import { closeSync, readSync, type Stats, statSync } from "node:fs";
import { AtnError } from "../core/errors.ts";
import { openExactly } from "../sandbox/open.ts";

export interface Head {
  bytes: Buffer;
  /** Of the whole file. */
  size: number;
  /** Whether the file goes on past `bytes`. */
  cut: boolean;
}

/** What lies at `file`, which the model knows as `path`. */
export function existing(file: string, path: string): Stats {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats) return stats;
  throw new AtnError("missing", `${path} does not exist. Look for it with list_directory or search_files.`);
}

export function requireFile(stats: Stats, path: string): void {
  if (stats.isDirectory()) throw new AtnError("invalid", `${path} is a folder. See inside it with list_directory.`);
  if (!stats.isFile()) throw new AtnError("invalid", `${path} is a pipe, socket or device, not a regular file.`);
}

/** The start of a regular file. Synchronous, as a small read costs less than one trip to the thread pool. */
export function readHead(file: string, maxBytes: number, path: string = file): Head {
  const stats = existing(file, path);
  requireFile(stats, path);
  const descriptor = openExactly(file);
  try {
    // Files that the kernel makes up claim a size of 0.
    const buffer = Buffer.allocUnsafe(Math.min(stats.size || maxBytes, maxBytes));
    const length = readSync(descriptor, buffer);
    return { bytes: buffer.subarray(0, length), size: stats.size, cut: stats.size > maxBytes };
  } finally {
    closeSync(descriptor);
  }
}
