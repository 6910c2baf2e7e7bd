import { statSync } from "node:fs";

const MOST_FILES = 5000;
/** A disk's clock is coarse, so a file that has only just changed could change again with the same stamp. */
const SETTLED_MS = 2000;

/** Wraps a reader of files so that it runs again only for a file that has changed. Every execution asks for them all. */
export function remembered<Value>(read: (file: string) => Value): (file: string) => Value {
  const known = new Map<string, { stamp: string; value: Value }>();
  return (file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats || Date.now() - stats.ctimeMs < SETTLED_MS) return read(file);
    // Unlike the time of its last write, a file's ctime cannot be set back.
    const stamp = `${stats.dev} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const last = known.get(file);
    if (last?.stamp === stamp) return last.value;
    const value = read(file);
    if (known.size === MOST_FILES) known.clear();
    known.set(file, { stamp, value });
    return value;
  };
}
