import { readdir, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { inFolder } from "../sandbox/open.ts";
import { isIgnored, type Reader, rulesAround, rulesInside } from "./gitignore.ts";

export interface WalkedFile {
  /** As a model should give it back: relative to the workspace, or absolute outside it. */
  path: string;
  /** Relative to the folder where the walk began. */
  subpath: string;
  /** What to open. */
  file: string;
  isFolder: boolean;
}

/**
 * What the agent may read beneath a real path, less `.git` and all that is ignored, the shallowest first.
 * It does not follow links to folders, which could loop.
 */
export async function* walk(
  top: string,
  depth: number,
  { workspace, signal }: { workspace: Reader; signal: AbortSignal },
): AsyncGenerator<WalkedFile> {
  const root = await realpath(workspace.root);
  const queue = [{ folder: top, level: 1, around: await rulesAround(workspace, top, root) }];
  for (const { folder, level, around } of queue) {
    const rules = await rulesInside(workspace, folder, around);
    const children = await inFolder(folder, (held) => readdir(held, { withFileTypes: true })).catch((error) => {
      if (folder === top) throw error;
      return [];
    });
    for (const child of children.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      signal.throwIfAborted();
      const path = join(folder, child.name);
      if (child.name === ".git" || isIgnored(rules, path, child.isDirectory())) continue;
      // Neither a broken link nor what the agent may not read is shown.
      const file = await workspace.readable(path).catch(() => undefined);
      const target = file && child.isSymbolicLink() ? await stat(file).catch(() => undefined) : child;
      if (!file || !target) continue;
      yield { file, isFolder: target.isDirectory(), path: beneath(root, path), subpath: beneath(top, path) };
      if (child.isDirectory() && level < depth) queue.push({ folder: path, level: level + 1, around: rules });
    }
  }
}

function beneath(folder: string, path: string): string {
  const prefix = join(folder, sep);
  return path.startsWith(prefix) ? path.slice(prefix.length) : path;
}
