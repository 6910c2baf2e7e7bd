/** The home's lock. It is SQLite's lock on an empty file, so the system lifts it however the process ends. */
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { AtnError, messageOf } from "../core/errors.ts";

/** A host is alone in its home. Commands that only act on the store share it. */
export type Claim = "exclusive" | "shared";
export type Release = () => void;

const LOCK = "atn.lock";
const QUEUE = "atn.lock-queue";
export const LOCK_FILES = [LOCK, QUEUE];

const BUSY = 5;
const TAKE: Record<Claim, string> = { exclusive: "begin exclusive", shared: "begin; select 1 from sqlite_schema" };

/** Tries for the lock, as often as it is asked to. `leave` gives up its place in the queue, and not the lock. */
export function queueForLock(home: string, claim: Claim): { take(): Release | undefined; leave(): void } {
  let turn: Release | undefined;

  function leave(): void {
    turn?.();
    turn = undefined;
  }

  return {
    take() {
      // A host keeps its turn while it waits, so that a stream of overlapping commands cannot keep it out.
      turn ??= tryLock(join(home, QUEUE), claim);
      const release = turn && tryLock(join(home, LOCK), claim);
      if (release || claim === "shared") leave();
      return release;
    },
    leave,
  };
}

function tryLock(path: string, claim: Claim): Release | undefined {
  let db: DatabaseSync | undefined;
  const release = () => void (db?.isOpen && db.close());
  try {
    db = new DatabaseSync(path);
    db.exec(`pragma journal_mode = memory; ${TAKE[claim]}`);
    return release;
  } catch (cause) {
    release();
    if ((((cause as { errcode?: number }).errcode ?? 0) & 0xff) === BUSY) return undefined;
    const advice = "Check the permissions of its folder, or delete the file while no atn is running.";
    throw new AtnError("unavailable", `Cannot lock ${path}: ${messageOf(cause)}. ${advice}`, { cause });
  }
}
