/** Where things are. Paths inside the home are stored relative to it, so that a home can be moved. */
import { hash } from "node:crypto";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Agent, Place } from "./records.ts";

/** The SQLite store's name in a home. */
export const STORE_FILE = "atn.db";

export function storePath(home: string): string {
  return join(home, STORE_FILE);
}

/** Holds the record of what runs have changed. */
export function undoFolder(home: string): string {
  return join(home, "undo");
}

export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path from the home if it lies there, and otherwise in full. */
export function storedPath(path: string, home: string): string {
  return isInside(path, home) ? relative(home, path) : path;
}

export function worktreeOf(agentId: string): { path: string; branch: string } {
  return { path: join("worktrees", agentId), branch: `atn/${agentId}` };
}

/** Where the Claude Agent SDK keeps its copies of conversations: those of one agent, or of all. */
export function claudeFolder(home: string, agentId = ""): string {
  return resolve(home, "claude", agentId);
}

/** The folder of an agent's file, or its default workspace if it has none. */
export function folderOf({ id, file }: Pick<Agent, "id" | "file">): string {
  return file ? dirname(file) : join("workspaces", id);
}

/** A guest's own workspace. The hash keeps apart two names that a disk would take for one. */
export function guestFolder(agentId: string, guest: string): string {
  return join(
    "guests",
    agentId,
    `${guest.replace(/[^A-Za-z0-9]+/g, "-").slice(0, 40)}-${hash("sha256", guest).slice(0, 12)}`,
  );
}

/** A folder as someone wrote it, which may begin with `~`. */
export function locate(written: string, from: string): string {
  return resolve(from, written.replace(/^~(?=$|\/)/, homedir()));
}

/** Where an execution works. `cwd` is its conversation's folder, if that has one. */
export function placeOf(
  agent: Pick<Agent, "id" | "file" | "spec" | "granted">,
  cwd: string | null,
  home: string,
): Place {
  const { id, spec, granted } = agent;
  const bound = granted ? { granted } : {};
  if (spec.workspace === "worktree")
    return { root: worktreeOf(id).path, base: granted ?? cwd ?? folderOf(agent), ...bound };
  if (spec.workspace) return { root: locate(spec.workspace, resolve(home, granted ?? folderOf(agent))), ...bound };
  return { root: granted ?? cwd ?? join("workspaces", id), ...bound };
}
