import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Ignore } from "ignore";
import type { Workspace } from "../sandbox/workspace.ts";
import { readHead } from "./files.ts";
import { MB } from "./text.ts";

export type Reader = Pick<Workspace, "root" | "readable">;

/** The `.gitignore` files that apply in a folder, the nearest first. */
export type IgnoreRules = { folder: string; patterns: Ignore }[];

export function isIgnored(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(relative(folder, path) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The rules inside `folder`, given those around it. */
export async function rulesInside(workspace: Reader, folder: string, around: IgnoreRules): Promise<IgnoreRules> {
  // A folder that is entered although ignored was asked for by name, or by a nearer `!`, so what ignores it gives way.
  const inherited = isRepository(folder) ? [] : around.filter((rule) => !isIgnored([rule], folder, true));
  const path = join(folder, ".gitignore");
  if (!existsSync(path)) return inherited;
  const { default: ignore } = await import("ignore");
  try {
    const text = readHead(await workspace.readable(path), MB).bytes.toString();
    return [{ folder, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }, ...inherited];
  } catch {
    return inherited;
  }
}

/** The rules that reach `folder` from above: from the top of its repository, or else of the workspace. */
export async function rulesAround(workspace: Reader, folder: string, root: string): Promise<IgnoreRules> {
  const line = [folder];
  for (let inner = folder; inner !== dirname(inner); inner = dirname(inner)) line.unshift(dirname(inner));
  const repository = line.findLastIndex(isRepository);
  const top = repository < 0 ? line.indexOf(root) : repository;
  let rules: IgnoreRules = [];
  for (const above of line.slice(top, -1)) rules = await rulesInside(workspace, above, rules);
  return rules;
}

function isRepository(folder: string): boolean {
  return existsSync(join(folder, ".git"));
}
