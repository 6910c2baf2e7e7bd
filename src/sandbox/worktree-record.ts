/** What ATN knows of a worktree. It lies beside it, where no agent can write, since it decides that a command runs. */
import { existsSync, readdirSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { smallFile } from "./repository.ts";

export interface WorktreeRecord {
  /** The folder that it was made from, relative to the home if it lies there. */
  base: string;
  /** The commit at which its branch began. */
  start: string;
  /** When the copying began. */
  madeAt: number;
  /** When the set-up command had run to its end. A file that is older or newer than these two is somebody's work. */
  readyAt?: number;
  /** What its agent is told of its ignored files and its set-up. */
  note: string;
}

const ENDING = "~record";

export function recordOf(path: string): WorktreeRecord | undefined {
  try {
    return JSON.parse(smallFile(path + ENDING));
  } catch {
    return undefined;
  }
}

export async function saveRecord(path: string, record: WorktreeRecord): Promise<void> {
  await writeFile(`${path}${ENDING}~`, JSON.stringify(record));
  await rename(`${path}${ENDING}~`, path + ENDING);
}

export function forgetRecord(path: string): Promise<void> {
  return rm(path + ENDING, { force: true });
}

/** The ids of their agents. */
export function recordedWorktrees(home: string): string[] {
  const folder = join(home, "worktrees");
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(ENDING)).map((name) => name.slice(0, -ENDING.length));
}
