/** Completes `/command` at the start of a message, and `@file` anywhere in it. */
import { realpath } from "node:fs/promises";
import { basename } from "node:path";
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { glimpse } from "../../core/text.ts";
import { walk } from "../../tools/walk.ts";
import { clean } from "../terminal/text.ts";

const MOST_FILES = 50_000;
const MOST_WALK_MS = 2000;
const MOST_OFFERED = 50;
/** One listing serves the keys of one name, and a file that an agent has just made is found by the next. */
const FRESH_MS = 5000;

export interface CommandHint {
  /** With its slash. */
  name: string;
  about: string;
}

/** The shallowest first, less what git ignores. It runs no git, since the repository's settings may be a stranger's. */
async function listFiles(folder: string): Promise<string[]> {
  const paths: string[] = [];
  try {
    const workspace = { root: await realpath(folder), readable: async (path: string) => path };
    const signal = AbortSignal.timeout(MOST_WALK_MS);
    for await (const { path, isFolder } of walk(workspace.root, Number.POSITIVE_INFINITY, { workspace, signal })) {
      if (!/\p{C}/u.test(path) && paths.push(isFolder ? `${path}/` : path) === MOST_FILES) break;
    }
  } catch {
    // What was found in time will do.
  }
  return paths;
}

export function createCompletion(commands: () => Promise<CommandHint[]>, folder: () => string): AutocompleteProvider {
  let listing: { folder: string; usedAt: number; paths: Promise<string[]> } | undefined;

  let hints: Promise<CommandHint[]> | undefined;

  async function files(query: string): Promise<AutocompleteItem[]> {
    if (listing?.folder !== folder() || performance.now() - listing.usedAt > FRESH_MS) {
      listing = { folder: folder(), usedAt: 0, paths: listFiles(folder()) };
    }
    listing.usedAt = performance.now();
    const paths = (await listing.paths).filter((path) => path !== query || !path.endsWith("/"));
    const begins = (path: string) =>
      path.startsWith(query) || basename(path).toLowerCase().startsWith(query.toLowerCase());
    const best = paths.filter(begins);
    // `index.ts` comes before `index.test.ts`.
    if (query) best.sort((a, b) => a.length - b.length);
    const found = best.length ? best : fuzzyFilter(paths, query, (path) => path);
    return found
      .slice(0, MOST_OFFERED)
      .map((path) => ({ value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path }));
  }

  async function named(prefix: string): Promise<AutocompleteItem[]> {
    // Enter runs the first, so a typo must not match some other command.
    if (prefix === "/" || !hints) hints = commands();
    return (await hints)
      .filter(({ name }) => name.startsWith(prefix) && clean(name) === name)
      .sort((a, b) => Number(b.name === prefix) - Number(a.name === prefix))
      .map(({ name, about }) => ({ value: name, label: name, description: clean(glimpse(about)) }));
  }

  return {
    triggerCharacters: ["@"],
    async getSuggestions(lines, line, column) {
      const before = (lines[line] ?? "").slice(0, column);
      const prefix = (line === 0 && /^\/[^\s/]*$/.exec(before)?.[0]) || /(?<!\S)@\S*$/.exec(before)?.[0];
      if (!prefix) return null;
      const items = await (prefix.startsWith("@") ? files(prefix.slice(1)) : named(prefix));
      return items.length ? { items, prefix } : null;
    },
    applyCompletion(lines, cursorLine, column, { value }, prefix) {
      const line = lines[cursorLine] ?? "";
      const start = line.slice(0, column - prefix.length) + value + (value.endsWith("/") ? "" : " ");
      return { lines: lines.with(cursorLine, start + line.slice(column)), cursorLine, cursorCol: start.length };
    },
  };
}
