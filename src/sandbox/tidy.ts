/**
 * Undoes the git settings that a command planted. What to undo is noted in the ATN home before the command starts, so
 * that the next host can do it if this one is killed.
 */
import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { disarm } from "./disarm.ts";
import { repositoriesIn } from "./git-reach.ts";
import { destination } from "./links.ts";
import { mayRead, type Reach } from "./reach.ts";

/** A workspace as it was before a command. */
export interface Before {
  reach: Reach;
  /** The `commonDir` of each repository that was there, and so was protected. */
  known: string[];
  /** Files that must not be left, as they would send git elsewhere for its config. */
  redirects: string[];
}

interface Note extends Before {
  machine: string;
  pid: number;
}

const notesIn = (home: string) => join(home, "commands");

/** Returns what to call when the command has ended, which gives the repositories in which it switched something off. */
export async function planTidy(home: string, before: Before): Promise<() => Promise<string[]>> {
  if (!before.reach.writable.includes(before.reach.root)) return async () => [];
  const file = join(notesIn(home), `${randomUUID()}.json`);
  const note: Note = { ...before, machine: hostname(), pid: process.pid };
  await mkdir(notesIn(home), { recursive: true, mode: 0o700 });
  await writeFile(file, JSON.stringify(note));
  return () => tidy(before, file);
}

/** Tidies after the commands of hosts that died. Returns a line for the owner about each thing that it changed. */
export async function tidyAfterCrash(home: string, isOnlyHost: boolean): Promise<string[]> {
  const lines: string[] = [];
  for (const name of existsSync(notesIn(home)) ? await readdir(notesIn(home)) : []) {
    const file = join(notesIn(home), name);
    // One that is cut short was being written, so its command had not begun.
    const note: Note | undefined = await readFile(file, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (!note && isOnlyHost) await rm(file, { force: true });
    if (!note || (!isOnlyHost && isRunning(note))) continue;
    try {
      for (const top of await tidy(note, file)) {
        lines.push(`ATN was killed during a command, so it switched off the new git hooks and config in ${top}.`);
      }
    } catch (error) {
      const advice = "Look at the hooks and config of any new repository there before you run git in it.";
      lines.push(`Could not check ${note.reach.root} after a crash: ${messageOf(error)}. ${advice}`);
    }
  }
  return lines;
}

async function tidy({ reach, known, redirects }: Before, noteFile: string): Promise<string[]> {
  for (const file of redirects) {
    // After a crash, a link may have taken the place of a folder on the way.
    if (destination(dirname(file)) === dirname(file)) rmSync(file, { recursive: true, force: true });
  }
  const disarmed: string[] = [];
  for (const found of await repositoriesIn(reach.root, (folder) => mayRead(reach, folder))) {
    const isNew = !known.includes(found.commonDir) && isInside(found.commonDir, reach.root);
    if (isNew && (await disarm(found).catch(unlessGone))) disarmed.push(found.top);
  }
  await rm(noteFile, { force: true });
  return disarmed;
}

function isRunning({ machine, pid }: Note): boolean {
  try {
    return machine === hostname() && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Another command may be deleting the same repository, or disarming it. */
function unlessGone(error: NodeJS.ErrnoException): void {
  if (error.code !== "ENOENT") throw error;
}
