/** Colours the code blocks of a reply. */
import { createRequire } from "node:module";
import { styleText } from "node:util";

type Format = Parameters<typeof styleText>[0];

/** A block is highlighted anew for each piece that arrives, and some grammars are slow on a long line. */
const MOST = { chars: 10_000, lineChars: 500 };

const FORMATS: Record<string, Format> = {
  keyword: "magenta",
  string: "green",
  regexp: "green",
  addition: "green",
  deletion: "red",
  comment: "dim",
  meta: "dim",
  number: "yellow",
  literal: "yellow",
  title: "cyan",
  section: "cyan",
  name: "cyan",
  attr: "cyan",
  type: "cyan",
  built_in: "cyan",
};
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** The library's own types would bring the browser's globals into all of ATN. */
interface Highlighter {
  getLanguage(name: string): unknown;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
}

let library: Highlighter | undefined;

/** `info` is what follows the fence. No language is guessed. */
export function highlight(code: string, info = ""): string[] {
  const lines = code.split("\n");
  const [language] = info.split(/[\s,:{]/);
  if (!language || code.length > MOST.chars || lines.some(({ length }) => length > MOST.lineChars)) return lines;
  // Drawing cannot wait for an import().
  library ??= createRequire(import.meta.url)("highlight.js/lib/common") as Highlighter;
  if (!library.getLanguage(language)) return lines;

  const open: (Format | undefined)[] = [];
  const html = library.highlight(code, { language, ignoreIllegals: true }).value;
  const painted = html.replace(/<span class="(?:hljs-)?([^" ]*)[^>]*>|<\/span>|[^<\n]+/g, (piece, scope?: string) => {
    if (scope !== undefined) open.push(FORMATS[scope]);
    else if (piece === "</span>") open.pop();
    else {
      const text = piece.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity);
      const format = open.at(-1);
      return format ? styleText(format, text, { validateStream: false }) : text;
    }
    return "";
  });
  return painted.split("\n");
}
