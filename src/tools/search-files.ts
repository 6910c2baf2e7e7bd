import { basename } from "node:path";
import { z } from "zod";
import { AtnError, messageOf } from "../core/errors.ts";
import { systemClock, timeoutSignal } from "../system/clock.ts";
import { existing } from "./files.ts";
import { findPath } from "./find-path.ts";
import type { Matches, Query } from "./match-files.ts";
import { fitting, roomIn, shorten } from "./text.ts";
import { offThread } from "./threads.ts";
import { defineTool, type Tool, type ToolContext } from "./tool.ts";
import { type WalkedFile, walk } from "./walk.ts";

const MOST_LINES = 1000;
const MOST_SECONDS = 30;
const BATCH = 200;

export const searchFiles: Tool = defineTool({
  name: "search_files",
  description:
    "Find lines that match pattern, as path:line:text; or with only glob, find files by name. " +
    "Skips binaries and what .gitignore names, unless path points there.",
  input: z.object({
    pattern: z.string().optional().describe("JavaScript regex, tried on each line"),
    path: z.string().optional().describe("Folder or file; default the workspace"),
    glob: z.string().optional().describe("Such as *.ts or src/**/*.{js,ts}"),
    ignore_case: z.boolean().optional(),
    context: z.int().min(0).optional().describe("Lines around each match"),
    names_only: z.boolean().optional(),
  }),
  readOnly: true,
  async run({ pattern, path, glob, ignore_case, context: around = 0, names_only = false }, context) {
    if (!pattern && !glob) throw new AtnError("invalid", "Give a pattern to find text, or a glob to find files.");
    const regex = pattern ? compile(pattern, ignore_case) : undefined;
    const query: Query = { regex, glob, context: around, namesOnly: names_only };
    const { signal: deadline, cancel } = timeoutSignal(systemClock, MOST_SECONDS * 1000);
    const signal = AbortSignal.any([context.signal, deadline]);

    const found: Matches = { lines: [], partly: [] };
    try {
      for await (const entries of batches(path || ".", { ...context, signal })) {
        const { lines, partly } = await offThread("matchFiles", { entries, query, most: MOST_LINES }, signal);
        found.partly.push(...partly);
        if (found.lines.push(...lines) > MOST_LINES) break;
      }
    } catch (error) {
      context.signal.throwIfAborted();
      if (!deadline.aborted) throw error;
      const note = `[Stopped after ${MOST_SECONDS} s. Narrow the path, or simplify the pattern: nested repeats are slow.]`;
      return { text: [...report(found, context.maxChars - note.length), note].join("\n"), isError: true };
    } finally {
      cancel();
    }
    return report(found, context.maxChars).join("\n") || "[No matches]";
  },
});

function compile(pattern: string, ignoreCase = false): RegExp {
  // Models learn `(?i)` from other tools, and JavaScript lacks it.
  const source = pattern.replace(/^\(\?i\)/, "");
  // Only `u` knows `\p{L}`, but it refuses harmless escapes such as `\-`.
  const flags = (ignoreCase || source !== pattern ? "i" : "") + (/\\[pP]\{/.test(source) ? "u" : "");
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw new AtnError("invalid", `${messageOf(error)}. To match a symbol itself, put a backslash before it.`);
  }
}

async function* batches(path: string, context: ToolContext): AsyncGenerator<WalkedFile[]> {
  const file = await findPath(context.workspace, "readable", path);
  if (!existing(file, path).isDirectory()) return yield [{ path, subpath: basename(path), file, isFolder: false }];
  const batch: WalkedFile[] = [];
  for await (const entry of walk(file, Number.POSITIVE_INFINITY, context)) {
    if (!entry.isFolder && batch.push(entry) === BATCH) yield batch.splice(0);
  }
  if (batch.length) yield batch;
}

function report({ lines, partly }: Matches, maxChars: number): string[] {
  const notes = partly.length ? [`[Too large to search to the end: ${shorten(partly.join(", "), 200)}]`] : [];
  const shown = fitting(lines.slice(0, MOST_LINES), roomIn(maxChars - notes.join().length));
  if (shown.length < lines.length) notes.push(`[Cut at ${shown.length} lines. Narrow the pattern, path or glob.]`);
  return [...shown, ...notes];
}
