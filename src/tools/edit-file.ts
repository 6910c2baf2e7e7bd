import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { readHead } from "./files.ts";
import { sightOf, sinceRead } from "./last-read.ts";
import { replaceFile } from "./replace-file.ts";
import { MB, shorten, sizeOf } from "./text.ts";
import { defineTool, type Tool } from "./tool.ts";

const MOST_BYTES = 10 * MB;
const EXCERPT_LINES = 20;
const LINES_AROUND = 2;
const PLACES_NAMED = 10;

const Edit = z.object({
  path: z.string().min(1),
  old_string: z.string().min(1, "is empty; to create a file, use write_file"),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
type Edit = z.infer<typeof Edit>;

const tool = defineTool({
  name: "edit_file",
  description:
    "Replace text in a file. Copy old_string exactly, with its indentation and without read_file's line numbers. " +
    "It must occur just once, unless replace_all is set.",
  input: Edit,
  async run(edit, context) {
    const { workspace, restore } = context;
    const { path, old_string, new_string } = edit;
    if (old_string === new_string) throw new AtnError("invalid", "old_string and new_string are the same.");
    const { decode, decodeForChange, isBinary } = await import("./encoding.ts");
    const { file, content, count, line, wasKnown } = await replaceFile(workspace, path, (file) => {
      const head = readHead(file, MOST_BYTES, path);
      if (head.cut) throw new AtnError("too_large", `${path} is over ${sizeOf(MOST_BYTES)}. Edit it with bash.`);
      if (isBinary(head.bytes)) throw new AtnError("invalid", `${path} is a binary file. Edit it with bash.`);
      const old = decodeForChange(head, path);
      const real = { old_string: restore(old_string, old.text), new_string: restore(new_string, old.text) };
      old.requireFits(real.new_string);
      const edited = apply({ ...edit, ...real }, old.text);
      if (edited) return { ...edited, content: old.encode(edited.text), wasKnown: sinceRead(context, file) === "same" };
      throw new AtnError("missing", `old_string is not in ${path}. ${hint(decode(head.bytes), real.old_string)}`);
    });
    const heading = count > 1 ? `Edited ${path} in ${count} places. The first:` : `Edited ${path}:`;
    const text = `${heading}\n${excerpt(decode(content), line, new_string.trimEnd().split("\n").length)}`;
    // An edit does not show what others have changed elsewhere in the file.
    return { text, read: wasKnown ? sightOf(file) : undefined };
  },
});

export const editFile: Tool = { ...tool, takesMasks: true, isFileTool: true };

function apply(edit: Edit, text: string): { text: string; count: number; line: number } | undefined {
  const { old_string: old, new_string: fresh } = edit;
  // read_file shows no carriage returns, so a newline stands for either ending, unless the model spells them out.
  const isLiteral = old.includes("\r");
  const seen = isLiteral ? text : text.replaceAll("\r\n", "\n");
  const starts = find(edit, seen, old);
  if (!starts.length) return undefined;
  const inText = seen.length === text.length ? (index: number) => index : crlfIndexer(text);
  const usualEnding = endingIn(text) ?? "\n";
  let edited = "";
  let end = 0;
  for (const start of starts) {
    const from = inText(start);
    edited += text.slice(end, from);
    end = inText(start + old.length);
    edited += isLiteral ? fresh : fresh.replace(/\r?\n/g, endingIn(text.slice(from, end)) ?? usualEnding);
  }
  return { text: edited + text.slice(end), count: starts.length, line: lineAt(seen, starts[0] ?? 0) };
}

/** Where `old` starts: at most once, except under `replace_all`. */
function find({ path, replace_all }: Edit, text: string, old: string): number[] {
  const starts: number[] = [];
  // Matches that overlap make a single edit just as ambiguous.
  const [step, most] = replace_all ? [old.length, text.length] : [1, PLACES_NAMED];
  for (let at = text.indexOf(old); at >= 0 && starts.length < most; at = text.indexOf(old, at + step)) starts.push(at);
  if (starts.length < 2 || replace_all) return starts;
  const lines = starts.map((start) => lineAt(text, start)).join(", ") + (starts.length === most ? ", …" : "");
  throw new AtnError(
    "invalid",
    `old_string occurs more than once in ${path}, at lines ${lines}. Include more of the text around it, or set replace_all.`,
  );
}

/** Most misses are in the whitespace, and seeing the real text saves the model a read. */
function hint(text: string, wanted: string): string {
  if (wanted.includes("\uFFFD")) return "Each \uFFFD stands for bytes that are not UTF-8. Match the text beside it.";
  const squeeze = (some: string) => some.replace(/[^\S\n]+/g, "");
  const squeezed = squeeze(text);
  const lines = wanted.trim();
  const at = lines ? squeezed.indexOf(squeeze(lines)) : -1;
  if (at < 0) return "Read the file again, and copy the text exactly, without line numbers.";
  return `This differs only in whitespace:\n${excerpt(text, lineAt(squeezed, at), lines.split("\n").length)}`;
}

/** Turns rising indexes into the text with CRLF read as LF, into indexes into the text itself. */
function crlfIndexer(text: string): (index: number) => number {
  let seen = 0;
  let real = 0;
  return (index) => {
    for (; seen < index; seen++) real += text.startsWith("\r\n", real) ? 2 : 1;
    return real;
  };
}

function endingIn(text: string): string | undefined {
  return /\r?\n/.exec(text)?.[0];
}

function lineAt(text: string, index: number): number {
  return text.slice(0, index).split("\n").length;
}

function excerpt(text: string, line: number, count: number): string {
  const first = Math.max(line - LINES_AROUND, 1);
  const last = Math.min(line + count - 1 + LINES_AROUND, first + EXCERPT_LINES - 1);
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/, last);
  return lines
    .slice(first - 1)
    .map((shown, index) => `${first + index}\t${shorten(shown, 200)}`)
    .join("\n");
}
