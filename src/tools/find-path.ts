/** A model cannot see that a name holds a no-break space or a decomposed accent, so it types the plain one. */
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { AtnError } from "../core/errors.ts";
import type { Workspace } from "../sandbox/workspace.ts";

/** The real path for one that a model gave. A name that is missing stands for the one name that looks the same. */
export async function findPath(workspace: Workspace, access: "readable" | "writable", path: string): Promise<string> {
  const typed = await workspace[access](path);
  const found = await lookalike(workspace, typed);
  // The owner names a file as `@path` in a chat, and a model may copy the sign.
  if (access === "readable" && /^@./.test(path) && !existsSync(found)) {
    const meant = await workspace.readable(path.slice(1)).catch(() => undefined);
    if (meant && existsSync(meant)) return meant;
  }
  return found === typed ? typed : workspace[access](found);
}

async function lookalike(workspace: Workspace, typed: string): Promise<string> {
  if (existsSync(typed)) return typed;
  const folder = await lookalike(workspace, dirname(typed));
  const name = basename(typed);
  const names = await workspace
    .readable(folder)
    .then((real) => readdir(real))
    .catch((): string[] => []);
  const wanted = asSeen(name);
  const alike = names.includes(name) ? [name] : names.filter((other) => asSeen(other) === wanted);
  if (alike.length < 2) return join(folder, alike[0] ?? name);
  throw new AtnError(
    "invalid",
    `${folder} has no ${spelledOut(name)}, but several names that look the same: ${alike.map(spelledOut).join(", ")}. Give one exactly.`,
  );
}

function asSeen(name: string): string {
  return name
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/\p{Space_Separator}/gu, " ")
    .normalize();
}

/** As a JSON string in ASCII, which a model can copy into a call. */
function spelledOut(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
