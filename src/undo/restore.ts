/** Puts versions back in a workspace. It touches a path only while that holds what is expected, and follows no link. */
import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { AtnError } from "../core/errors.ts";
import { destination } from "../sandbox/links.ts";
import { inFolder, makeFolder, openExactly } from "../sandbox/open.ts";
import type { Database } from "./database.ts";
import { pacer } from "./pace.ts";
import { isFolder, isLink, isSaved, modeOf, statsAt, type Version, versionAt } from "./versions.ts";

const NO_ROOM = ["ENOSPC", "EDQUOT"];

export interface Move {
  path: string;
  from: Version;
  to: Version;
  /** It is to be left as it is, unless it is where it should be already. */
  isKept: boolean;
}

/** `already` is for a path that needed nothing, as after an undo that a crash cut off. */
export type Outcome = "restored" | "already" | "kept";

/** `moves` are in the order of their paths. */
export async function restore(db: Database, root: string, moves: Move[]): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  const pause = pacer();

  async function attempt({ path, from, to, isKept }: Move, act: (held: string, now: Version) => void): Promise<void> {
    const file = join(root, path);
    const folder = dirname(file);
    await pause();
    try {
      if (destination(folder) !== folder) return void outcomes.set(path, "kept");
      const now = versionAt(file);
      if (now === to) return void outcomes.set(path, "already");
      if (isKept || now !== from || !isSaved(from) || !isSaved(to)) return void outcomes.set(path, "kept");
      await makeFolder(folder);
      await inFolder(folder, async (held) => act(join(held, basename(file)), now));
      outcomes.set(path, "restored");
    } catch (error) {
      if (NO_ROOM.includes((error as NodeJS.ErrnoException).code ?? "")) {
        const fix = "No file is half written. Make room, and run the command again to finish.";
        throw new AtnError("refused", `The disk has no room for ${file}. ${fix}`);
      }
      outcomes.set(path, "kept");
    }
  }

  // What goes is taken out from the inside, and what comes is put in from the outside.
  const isInTheWay = ({ from, to }: Move) => isFolder(from) && to !== null && !isFolder(to);
  for (const move of moves.toReversed()) {
    if (move.to === null || isInTheWay(move))
      await attempt(move, (held, now) => (isFolder(now) ? rmdirSync(held) : unlinkSync(held)));
  }
  for (const move of moves) {
    const { path, to } = move;
    if (to === null || (isInTheWay(move) && outcomes.get(path) === "already")) continue;
    await attempt(isInTheWay(move) ? { ...move, from: null } : move, (held, now) => {
      if (!isFolder(to)) return writeWhole(held, to, db.contentOf(to));
      if (now !== null && !isFolder(now)) unlinkSync(held);
      if (!isFolder(now)) mkdirSync(held, 0o700);
      chmodSync(held, (modeOf(to) & 0o7777) | 0o700);
    });
  }
  // A folder gets its mode last, since that may forbid writing in it.
  for (const { path, to } of moves.toReversed()) {
    try {
      if (to && isFolder(to) && outcomes.get(path) === "restored") setFolderMode(join(root, path), modeOf(to));
    } catch {
      outcomes.set(path, "kept");
    }
  }
  return outcomes;
}

/** Never in place, since a file may have other hard links, and a crash must not leave half of it. */
function writeWhole(file: string, version: string, content: Buffer): void {
  const draft = join(dirname(file), `.atn-${randomUUID()}.tmp`);
  try {
    if (isLink(version)) symlinkSync(content, draft);
    else {
      const descriptor = openSync(draft, "wx", 0o600);
      try {
        const owner = process.getuid?.() === 0 ? (statsAt(file) ?? statsAt(`${dirname(file)}/.`)) : undefined;
        writeFileSync(descriptor, content);
        if (owner) fchownSync(descriptor, owner.uid, owner.gid);
        fchmodSync(descriptor, modeOf(version) & 0o7777);
        fsyncSync(descriptor);
      } finally {
        closeSync(descriptor);
      }
    }
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function setFolderMode(folder: string, mode: number): void {
  const descriptor = openExactly(folder, constants.O_DIRECTORY);
  try {
    fchmodSync(descriptor, mode & 0o7777);
  } finally {
    closeSync(descriptor);
  }
}
