/** Copies ignored files, such as a `.env`, from a checkout to a new worktree of it. */
import { constants, lstatSync } from "node:fs";
import { copyFile, mkdir, readlink, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import ignore from "ignore";
import pLimit from "p-limit";
import { git } from "./git.ts";
import { destination } from "./links.ts";
import { type Repository, smallFile } from "./repository.ts";

const MOST = { files: 200_000, bytes: 2 * 1024 ** 3 };
const AT_ONCE = 16;

export interface Copying {
  source: Repository;
  draft: Repository;
  /** The owner's own, beside those of the project's `.worktreeinclude`. */
  patterns: string[];
  /** Throws for a path that agents may not read. */
  readable(path: string): Promise<string>;
}

/** Gives the paths that it copied, or nothing if they were too many or too large, and none was. */
export async function copyIncluded({ source, draft, patterns, readable }: Copying): Promise<string[] | undefined> {
  const listed = smallFile(join(source.top, ".worktreeinclude"), (bytes) => new TextDecoder().decode(bytes));
  if (!listed.trim() && !patterns.length) return [];
  const wanted = ignore({ ignorecase: false }).add(listed).add(patterns);
  const paths = (await untracked(source, "--ignored")).filter((path) => wanted.ignores(path));
  if (paths.length > MOST.files) return undefined;

  const files: { path: string; isLink: boolean }[] = [];
  let bytes = 0;
  for (const path of paths) {
    const from = join(source.top, path);
    const stats = lstatSync(from, { throwIfNoEntry: false });
    const isLink = Boolean(stats?.isSymbolicLink());
    if (!stats || !(isLink || stats.isFile())) continue;
    // A project's list must not bring a credential to where it can be read. A link stays a link, and shows nothing more.
    const real = isLink ? dirname(from) : from;
    if ((await readable(real).catch(() => undefined)) !== real) continue;
    files.push({ path, isLink });
    bytes += stats.size;
  }
  if (bytes > MOST.bytes) return undefined;

  const copied = new Set<string>();
  await pLimit(AT_ONCE).map(files, async ({ path, isLink }) => {
    if (await copy(join(source.top, path), join(draft.top, path), isLink)) copied.add(path);
  });
  // What only an uncommitted .gitignore hides would be committed from here.
  for (const path of await untracked(draft)) if (copied.delete(path)) await rm(join(draft.top, path));
  return [...copied].sort();
}

async function untracked(repository: Repository, ...flags: string[]): Promise<string[]> {
  // The tag before each path keeps the first from being trimmed.
  const entries = await git(repository, "ls-files", "-z", "-t", "--others", "--exclude-standard", ...flags);
  return entries.split("\0").flatMap((entry) => entry.slice(2) || []);
}

/** Never over a committed file, and never through a committed link. A disk that can share the blocks does. */
async function copy(from: string, to: string, isLink: boolean): Promise<boolean> {
  try {
    if (destination(dirname(to)) !== dirname(to)) return false;
    await mkdir(dirname(to), { recursive: true });
    if (isLink) await symlink(await readlink(from), to);
    else await copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    return true;
  } catch (error) {
    if (/^(EEXIST|ENOENT|ENOTDIR|EACCES)$/.test((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}
