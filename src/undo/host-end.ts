/** Notes when this process ends, however it ends. That tells a cut-off command's changes from later ones. */
import { spawn } from "node:child_process";
import { closeSync, openSync, rmSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { findProgram } from "../sandbox/programs.ts";

const fileIn = (folder: string) => join(folder, "ended");

/** Returns the function that calls it off. */
export function watchForEnd(folder: string): () => void {
  rmSync(fileIn(folder), { force: true });
  const file = openSync(fileIn(folder), "w", 0o600);
  // Only this process holds the other end of the pipe, so `read` returns when it dies.
  const watcher = spawn(findProgram("sh") ?? "sh", ["-c", "read line || echo"], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", file, "ignore"],
  });
  closeSync(file);
  watcher.on("error", () => {}).unref();
  (watcher.stdin as Socket | null)?.on("error", () => {}).unref();
  return () => void watcher.stdin?.end("\n");
}

/** Nothing if the watcher died too, as in a power cut. */
export function lastEnd(folder: string): number | undefined {
  const stats = statSync(fileIn(folder), { throwIfNoEntry: false });
  return stats?.size ? stats.mtimeMs : undefined;
}
