import { type Stats, unwatchFile, watchFile } from "node:fs";
import { join } from "node:path";
import { CONFIG_NAMES } from "./config.ts";

const LOOK_MS = 500;
/** An editor saves in several steps. */
const QUIET_MS = 100;

/**
 * Calls `onChange` soon after the config changes, and returns a function that stops it. It polls, which sees through
 * links, mounts and saves by rename alike.
 */
export function watchConfig(home: string, onChange: () => void): () => void {
  const paths = CONFIG_NAMES.map((name) => join(home, name));
  let timer: NodeJS.Timeout | undefined;

  function listener(now: Stats, before: Stats): void {
    // Node also calls once for a file that is not there.
    if (!now.ctimeMs && !before.ctimeMs) return;
    clearTimeout(timer);
    timer = setTimeout(onChange, QUIET_MS).unref();
  }

  for (const path of paths) watchFile(path, { interval: LOOK_MS, persistent: false }, listener);
  return () => {
    clearTimeout(timer);
    for (const path of paths) unwatchFile(path, listener);
  };
}
