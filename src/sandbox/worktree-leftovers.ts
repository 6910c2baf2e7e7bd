/** Saves the ignored files that were made or changed in a worktree, before it is cleared away unasked. */
import { constants, existsSync } from "node:fs";
import { copyFile, link, lstat, mkdir, mkdtemp, readdir, readlink, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { git } from "./git.ts";
import type { Repository } from "./repository.ts";
import { removeTree } from "./scratch.ts";
import type { WorktreeRecord } from "./worktree-record.ts";

/** Programs make these again: folders by their names, and by a file that marks a cache or a Python environment. */
const CACHES = ["node_modules", "__pycache__"];
const CACHE_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg"];

export interface Leftovers {
  folder: string;
  paths: string[];
}

/** Puts those that did not come with the worktree in a new folder in `shelf`, if there are any. Throws unless it saves all. */
export async function saveLeftovers(
  tree: Repository,
  { madeAt, readyAt = 0 }: Pick<WorktreeRecord, "madeAt" | "readyAt">,
  shelf: string,
): Promise<Leftovers | undefined> {
  const files: { path: string; isLink: boolean }[] = [];
  async function visit(path: string): Promise<void> {
    const full = join(tree.top, path);
    const stats = await lstat(full);
    if (stats.isDirectory()) {
      if (CACHES.includes(basename(path)) || CACHE_MARKS.some((mark) => existsSync(join(full, mark)))) return;
      for (const name of await readdir(full)) await visit(join(path, name));
      return;
    }
    // No program can set this time. It is older than the worktree in a folder that was moved there.
    const cameWithIt = stats.ctimeMs >= madeAt && stats.ctimeMs <= readyAt;
    if (!cameWithIt && (stats.isFile() || stats.isSymbolicLink())) files.push({ path, isLink: stats.isSymbolicLink() });
  }
  // The tag before each path keeps the first from being trimmed.
  const entries = await git(tree, "ls-files", "-z", "-t", "--others", "--directory");
  for (const entry of entries.split("\0")) if (entry) await visit(entry.slice(2));
  if (!files.length) return undefined;

  await mkdir(shelf, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(shelf, `${basename(tree.top)}-`));
  try {
    for (const { path, isLink } of files) await save(join(tree.top, path), join(folder, path), isLink);
  } catch (error) {
    await removeTree(folder);
    throw error;
  }
  return { folder, paths: files.map(({ path }) => path) };
}

/** A second name takes no room, and leaves the worktree whole in case it must stay. */
async function save(from: string, to: string, isLink: boolean): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  if (isLink) await symlink(await readlink(from), to);
  else await link(from, to).catch(() => copyFile(from, to, constants.COPYFILE_FICLONE));
}
