/** Reads the manual's pages. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { ROOT } from "../cli/support.ts";

const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;

export const read = (page) => readFileSync(resolve(ROOT, page), "utf8");
export const proseOf = (page) => read(page).replace(FENCE, "");

/**
 * A page's code blocks. A `text` block straight after one is what that one prints.
 * A comment in the first line can name the file to save it as, or the file that it quotes.
 */
export function blocksOf(page) {
  const source = read(page);
  return [...source.matchAll(FENCE)].map(({ 0: whole, 2: language, 3: code, index }) => ({
    language,
    code,
    place: `${page}:${source.slice(0, index).split("\n").length}`,
    prints: /^\s*```text\n(.*?)\n```/s.exec(source.slice(index + whole.length))?.[1],
    saveAs: /^(?:#|\/\/) ~\/(\S+)\n/.exec(code)?.[1],
    quotes: /^(?:#|\/\/) From (\S+)\n/.exec(code)?.[1],
  }));
}

/** What matches text that holds these lines. `…` stands for anything, and counts of tokens may differ. */
export function patternOf(lines) {
  const escaped = lines.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(
    escaped
      .replace(/\d+\\\.\dk/g, "\\S+")
      .replace(/\s*…\s*/g, ".*")
      .replace(/\s+/g, "\\s+"),
    "s",
  );
}
