import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { perTick } from "../system/per-tick.ts";
import { runProgram } from "./process.ts";

/** The path of a socket in there has to be short, and the sandbox does not quote it. */
const PLAIN = /^\/[\w/.-]{0,59}$/;

/** This user's folder for all that ATN keeps for a while. An agent sees only its own part. */
export function privateFolder(env: Environment): string {
  const uid = process.getuid?.();
  const folder = privatePath(env);
  if (!lstatSync(folder, { throwIfNoEntry: false })) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0) return folder;
  throw new AtnError(
    "refused",
    `${folder} is not a private folder of yours. Remove it, or set TMPDIR to another place.`,
  );
}

export function privatePath({ TMPDIR = "/tmp" }: Environment): string {
  const wanted = existsSync(TMPDIR) ? realpathSync(TMPDIR) : "";
  return join(PLAIN.test(wanted) ? wanted : realpathSync("/tmp"), `atn-${process.getuid?.()}`);
}

const nameFor = (home: string, agentId: string) =>
  createHash("sha256").update(`${home}\0${agentId}`).digest("hex").slice(0, 16);

const privatePaths = perTick<string>();

export function hasAgentFolder(env: Environment, home: string, agentId: string): boolean {
  const folder = privatePaths(env.TMPDIR ?? "", () => privatePath(env));
  return existsSync(join(folder, nameFor(home, agentId)));
}

/** Holds an agent's scratch folder, and beside it the files that start each of its commands. */
export function agentFolder(env: Environment, home: string, agentId: string): string {
  return join(privateFolder(env), nameFor(home, agentId));
}

export function scratchIn(folder: string): string {
  const scratch = join(folder, "tmp");
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  return scratch;
}

/** Also removes read-only folders, which Go's module cache is made of. */
export async function removeTree(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true });
  await remove().catch(() => runProgram("chmod", ["-R", "u+rwx", folder], { env: {} }).then(remove));
}
