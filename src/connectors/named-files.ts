/** The files that a server's `command` and `args` name. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { relative } from "node:path";
import type { ConnectorEntry } from "../core/config.ts";
import { isInside, locate } from "../core/places.ts";
import { statOf } from "../definitions/disk.ts";
import { remembered } from "../project/remembered.ts";
import { destination } from "../sandbox/links.ts";

const MOST_HASHED_BYTES = 256 * 2 ** 20;
/** What `node server` and `python -m server` add to a name. */
const ENDINGS = ["", ".js", ".mjs", ".ts", ".py", "/index.js", "/package.json", "/__main__.py"];
/** Programs that are told what to run by a file that no argument names. */
const RUNNERS = new Map([
  ...["npm", "pnpm", "yarn", "bun"].map((name) => [name, "package.json"] as const),
  ["make", "Makefile"],
]);

export interface NamedFile {
  /** From the folder of the `.mcp.json`. */
  path: string;
  fingerprint: string;
}

/** Each whole, and each word in it, as in `--config=a.json` or `sh -c "node a.js"`. */
export function wordsIn({ command = "", args = [] }: ConnectorEntry): string[] {
  const words = [command, ...args].flatMap((arg) => [
    arg,
    arg.replace(/^-[\w-]+=/, ""),
    ...arg.split(/[\s"'=,;&|()<>]+/),
  ]);
  return [...new Set(words)].filter(Boolean);
}

/** Those that exist beneath `top`. One that appears later changes the list, just as an edit does. */
export async function namedFiles(entry: ConnectorEntry, folder: string, top: string): Promise<NamedFile[]> {
  if (!entry.command) return [];
  const from = locate(entry.cwd ?? ".", folder);
  const words = wordsIn(entry).flatMap((word) => [word, RUNNERS.get(word) ?? word, word.replace(/\b\.\b/g, "/")]);
  const isOwn = (path: string) => statOf(path)?.isFile() && (isInside(path, top) || isInside(destination(path), top));
  const paths = words.flatMap((word) => {
    const path = locate(word.replace(/^file:\/\//, ""), from);
    // A folder that is given to a server is mostly its data. Only an interpreter runs it.
    const isRun = /(^|\/)(node|bun|deno|tsx|python[\d.]*|uvx?)$/.test(entry.command ?? "");
    return (isRun ? ENDINGS : [""]).map((ending) => path + ending).filter(isOwn);
  });
  const files: NamedFile[] = [];
  for (const path of new Set(paths))
    files.push({ path: relative(folder, path), fingerprint: await fingerprintOf(path) });
  return files;
}

const fingerprintOf = remembered(async (file) => {
  const { size = 0, ctimeMs } = statOf(file) ?? {};
  if (size > MOST_HASHED_BYTES) return `${size} bytes, changed at ${ctimeMs}`;
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
});
