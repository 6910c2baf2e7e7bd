import { basename } from "node:path";
import { messageOf, StoreError } from "../core/errors.ts";

/** The store itself is lost or broken, and no change to the machine will mend it. */
export class DamagedStore extends StoreError {}

const HOW_TO_RESTORE =
  "To go back to a copy that `atn backup` made, stop ATN, move the home away, and run `atn restore PATH`.";

/** SQLite's result codes for a fault of the machine, and what to do about each. */
const ADVICE: Record<number, string> = {
  5: "Another program has it locked; close that program.",
  6: "Another program has it locked; close that program.",
  7: "Free some memory.",
  8: "Check its permissions, and those of its folder.",
  10: "Check the disk, and that it has room.",
  13: "Free some space on the disk.",
  14: "Check its permissions, and those of its folder.",
};
const CORRUPT = 11;
const NOT_A_DATABASE = 26;

/** Turns an error of SQLite's into a fault, unless only that statement was refused. */
export function asFault(path: string, cause: unknown): unknown {
  const code = ((cause as { errcode?: number }).errcode ?? 0) & 0xff;
  if (code === CORRUPT || code === NOT_A_DATABASE) return damaged(path, messageOf(cause));
  const advice = ADVICE[code];
  return advice ? fault(path, messageOf(cause), advice, cause) : cause;
}

export function fault(path: string, why: string, advice: string, cause?: unknown): StoreError {
  return new StoreError(`Cannot use the database ${path}: ${why}. ${advice}`, { cause });
}

export function damaged(path: string, why: string): DamagedStore {
  const afresh = `To begin again with no history, delete ${basename(path)} and ${basename(path)}-*.`;
  return new DamagedStore(`Cannot use the database ${path}: ${why}. ${HOW_TO_RESTORE} ${afresh}`);
}
