import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { codeOf } from "./disk.ts";

export function homeOf(env: Environment): string {
  // A unit file or an MCP client's settings pass `~` on as it is.
  return resolve((env.ATN_HOME || "~/.atn").replace(/^~(?=$|[/\\])/, () => env.HOME || homedir()));
}

/** Makes the home if there is none, for its owner's eyes only. */
export function ensureHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new AtnError(
      "invalid",
      `The home ${home} cannot be made (${codeOf(error)}). Set ATN_HOME to another folder.`,
    );
  }
}

/** The folder in which `atn restore` unpacks a backup. It is gone once all is in place. */
export const RESTORING = ".restoring";

export function requireWholeHome(home: string): void {
  if (!existsSync(join(home, RESTORING))) return;
  throw new AtnError("refused", `A restore into ${home} has not finished. If it was cut off, run it again.`);
}
