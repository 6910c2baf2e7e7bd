/** Finds git's folders without running git, and without trusting pointers that an agent could have written. */
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isInside } from "../core/places.ts";
import { destination } from "./links.ts";

export interface Repository {
  /** The folder that is checked out. */
  top: string;
  /** Holds its HEAD and index. */
  gitDir: string;
  /** Holds the objects, branches, hooks and config, which all its worktrees share. */
  commonDir: string;
}

/** The repository that a real path lies in. From inside the ATN home, the search stops short of the home. */
export function repositoryAround(folder: string, home: string): Repository | undefined {
  for (let top = folder; top !== home && top !== dirname(top); top = dirname(top)) {
    if (existsSync(join(top, ".git"))) return repositoryAt(top);
  }
  return undefined;
}

/** The repository that is checked out in a real path. A `.git` file counts only if its target points back. */
export function repositoryAt(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  if (isRealFolder(dotGit)) return { top, gitDir: dotGit, commonDir: dotGit };
  const gitDir = pointer(dotGit);
  if (!gitDir) return undefined;
  if (basename(dirname(gitDir)) === "worktrees" && pointer(join(gitDir, "gitdir")) === dotGit) {
    const commonDir = dirname(dirname(gitDir));
    // Any workspace in a folder named `worktrees` could be dressed up as a `gitDir`.
    return ["HEAD", "objects"].every((name) => existsSync(join(commonDir, name)))
      ? { top, gitDir, commonDir }
      : undefined;
  }
  const submodule = /^\s*worktree = (.+)$/m.exec(smallFile(join(gitDir, "config")))?.[1];
  return submodule && resolve(gitDir, submodule) === top ? { top, gitDir, commonDir: gitDir } : undefined;
}

/** The `gitDir` of each linked worktree. */
export function linkedGitDirs(commonDir: string): string[] {
  const shelf = join(commonDir, "worktrees");
  if (!isRealFolder(shelf)) return [];
  return readdirSync(shelf, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [join(shelf, entry.name)] : [],
  );
}

/** The worktrees of a repository that lie in a folder. */
export function worktreesIn(folder: string, commonDir: string): string[] {
  return linkedGitDirs(commonDir)
    .map((gitDir) => dirname(pointer(join(gitDir, "gitdir")) ?? "/"))
    .filter((top) => isInside(top, folder) && repositoryAt(top)?.commonDir === commonDir);
}

/** The real path that one of git's one-line files names. */
export function pointer(file: string): string | undefined {
  const target = smallFile(file)
    .replace(/^gitdir: /, "")
    .trim();
  return target && !target.includes("\0") ? destination(resolve(dirname(file), target)) : undefined;
}

/** False for a link, and for what lies in a folder that this user cannot enter. */
function isRealFolder(path: string): boolean {
  return existsSync(path) && lstatSync(path).isDirectory();
}

/** Empty for anything else, such as a named pipe, which would never end. */
export function smallFile(file: string, decode: (bytes: Buffer) => string = String): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size < 1_000_000 ? decode(readFileSync(file)) : "";
  } catch {
    return "";
  }
}
