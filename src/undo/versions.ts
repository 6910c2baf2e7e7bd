/** What lies at a path, as one string: six octal digits of type and mode, and then the hash of its content. */
import { hash } from "node:crypto";
import { closeSync, constants, fstatSync, lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { openExactly } from "../sandbox/open.ts";

/** Null where nothing lies. */
export type Version = string | null;

export const MOST_FILE_BYTES = 50 * 1024 * 1024;
export const MODE_DIGITS = 6;
/** Stands before a time in place of a hash, for content that is too large or cannot be read. */
const UNSAVED = "?";

export const modeOf = (version: string) => Number.parseInt(version.slice(0, MODE_DIGITS), 8);
export const hashOf = (version: string) => version.slice(MODE_DIGITS);
export const isSaved = (version: Version) => version?.[MODE_DIGITS] !== UNSAVED;
export const isFolder = (version: Version | undefined) => typeOf(version) === constants.S_IFDIR;
export const isLink = (version: Version) => typeOf(version) === constants.S_IFLNK;
/** Whether it is a file or a link. Folders are put back too, but are not listed. */
export const isListed = (version: Version) => version !== null && !isFolder(version);

const typeOf = (version: Version | undefined) => (version ? modeOf(version) & constants.S_IFMT : 0);
const digitsOf = ({ mode }: Stats) => mode.toString(8).padStart(MODE_DIGITS, "0");

export type Save = (hash: string, content: Buffer) => void;

const MISSING_IS_FINE = { throwIfNoEntry: false } as const;

export function statsAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, MISSING_IS_FINE);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw error;
  }
}

export function versionOf(path: string, stats: Stats, save?: Save): string {
  if (stats.isDirectory()) return digitsOf(stats);
  const content = contentOf(path, stats);
  if (!content) return digitsOf(stats) + UNSAVED + stats.ctimeMs;
  const name = hash("sha256", content, "base64url").slice(0, 27);
  save?.(name, content);
  return digitsOf(stats) + name;
}

export function versionAt(path: string, save?: Save): Version {
  const stats = statsAt(path);
  return stats ? versionOf(path, stats, save) : null;
}

function contentOf(path: string, stats: Stats): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    if (stats.isSymbolicLink()) return readlinkSync(path, "buffer");
    if (!stats.isFile() || stats.size > MOST_FILE_BYTES) return undefined;
    // A command may be at work, and could put a link to a hidden file in its place.
    descriptor = openExactly(path);
    const opened = fstatSync(descriptor);
    return opened.isFile() && opened.size <= MOST_FILE_BYTES ? readFileSync(descriptor) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
