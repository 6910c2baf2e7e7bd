import picomatch from "picomatch";
import { decode, isBinary } from "./encoding.ts";
import { readHead } from "./files.ts";
import { KB, MB, shorten } from "./text.ts";
import type { WalkedFile } from "./walk.ts";

const MOST_BYTES = 20 * MB;
const LINE_CHARS = 300;

export interface Query {
  regex: RegExp | undefined;
  glob: string | undefined;
  context: number;
  namesOnly: boolean;
}

export interface Matches {
  lines: string[];
  /** Text files that were too large to search to the end. */
  partly: string[];
}

/** The lines of output for some files. It stops once it has more than `most`. */
export function matchFiles({ entries, query, most }: { entries: WalkedFile[]; query: Query; most: number }): Matches {
  const { regex, glob, context, namesOnly } = query;
  const isWanted = glob ? globMatcher(glob) : () => true;
  const found: Matches = { lines: [], partly: [] };
  for (const { path, file } of entries.filter(isWanted)) {
    if (found.lines.length > most) break;
    if (!regex) {
      found.lines.push(path);
      continue;
    }
    const { lines, cut } = linesOf(file);
    if (cut) found.partly.push(path);
    if (!namesOnly) found.lines.push(...grep(path, lines, regex, context).take(most + 1));
    else if (lines.some((line) => regex.test(line))) found.lines.push(path);
  }
  return found;
}

/** A glob with no slash is about the name alone. One with a slash may start at the searched folder or the workspace. */
function globMatcher(glob: string): (entry: WalkedFile) => boolean {
  if (glob.startsWith("!")) {
    const isExcluded = globMatcher(glob.slice(1));
    return (entry) => !isExcluded(entry);
  }
  const matches = picomatch(glob.includes("/") ? glob : `**/${glob}`, { dot: true });
  return ({ path, subpath }) => matches(subpath) || matches(path);
}

function linesOf(file: string): { lines: string[]; cut: boolean } {
  try {
    const start = readHead(file, 64 * KB);
    if (isBinary(start.bytes)) return { lines: [], cut: false };
    const { bytes, cut } = start.cut ? readHead(file, MOST_BYTES) : start;
    const lines = decode(bytes).split(/\r?\n/);
    return { lines: lines.at(-1) ? lines : lines.slice(0, -1), cut };
  } catch {
    // One pipe, or one file that vanished, should not fail the search.
    return { lines: [], cut: false };
  }
}

/** In grep's format: `path:line:text` for a match, and `path-line-text` around it. */
function* grep(path: string, lines: string[], regex: RegExp, context: number): Generator<string> {
  let next = 0;
  let lastMatch = Number.NEGATIVE_INFINITY;
  for (const [index, line] of lines.entries()) {
    const at = line.search(regex);
    if (at >= 0) lastMatch = index;
    if (index - lastMatch > context) continue;
    for (next = Math.max(next, index - context); next <= index; next++) {
      if (next === lastMatch) yield `${path}:${next + 1}:${around(line, at)}`;
      else yield `${path}-${next + 1}-${shorten(lines[next] ?? "", LINE_CHARS)}`;
    }
  }
}

/** The part of a long line that holds the match. */
function around(line: string, at: number): string {
  const from = at - LINE_CHARS / 3;
  return shorten(line.length > LINE_CHARS && from > 0 ? `…${line.slice(from)}` : line, LINE_CHARS).toWellFormed();
}
