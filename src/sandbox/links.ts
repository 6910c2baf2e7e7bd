import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { AtnError } from "../core/errors.ts";

const MOST_LINKS = 40;

/**
 * Where an absolute path leads, spelled as the disk spells it. Unlike `realpath` it also follows a link whose target
 * is missing, since writing to the link would create that target.
 */
export function destination(path: string, followed = 0): string {
  const missing: string[] = [];
  let known = resolve(path);
  let real = realOrNothing(known);
  while (real === undefined && !isLink(known)) {
    missing.push(basename(known));
    known = dirname(known);
    real = realOrNothing(known);
  }
  if (followed > MOST_LINKS) throw new AtnError("invalid", `${path} is in a loop of links. Remove one of them.`);
  real ??= destination(resolve(realpathSync.native(dirname(known)), readlinkSync(known)), followed + 1);
  return join(real, missing.reverse().join("/"));
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    return false;
  }
}

function realOrNothing(path: string): string | undefined {
  try {
    // Many of the paths are missing, and an error costs ten times as much as this check.
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}
