import { readFile } from "node:fs/promises";
import { AtnError, messageOf } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import { glimpse } from "../../core/text.ts";
import { ExportedNote, MOST_IMPORTED } from "../../operations/memory/operations.ts";
import { decode, isText } from "../../tools/encoding.ts";
import type { Cli } from "../cli.ts";
import { readStdin } from "../input.ts";
import { count } from "../terminal/format.ts";

export default async function importNotes(cli: Cli, file = "-"): Promise<number> {
  const text = file === "-" ? await readStdin(cli) : await textOf(file);
  const isJson = /\.json$/i.test(file) || /^\s*(\{|\[\s*([{"\]]|$))/.test(text);
  // All are checked first, so that a mistake in one leaves none imported.
  const notes = (isJson ? jsonNotes(text) : markdownNotes(text)).map(checked);

  const session = await cli.open();
  const result = { added: 0, present: 0, skipped: [] as { text: string; why: string }[] };
  for (let at = 0; at < notes.length; at += MOST_IMPORTED) {
    const { added, present, skipped } = await session.call("import_memories", {
      memories: notes.slice(at, at + MOST_IMPORTED),
    });
    result.added += added;
    result.present += present;
    result.skipped.push(...skipped);
  }
  cli.out.print(result, [
    `Added ${count(result.added, "note")}.${result.present ? ` Passed over ${result.present} that ATN has already.` : ""}`,
    ...result.skipped.map(({ text, why }) => `Skipped "${glimpse(text, 40)}". ${why}`),
  ]);
  return result.skipped.length ? 1 : 0;
}

async function textOf(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error) => {
    throw new AtnError(
      "invalid",
      `Cannot read ${file}: ${error.code === "ENOENT" ? "there is no such file" : messageOf(error)}.`,
    );
  });
  const text = decode(bytes);
  if (!isText(text)) throw new AtnError("invalid", `${file} is not text.`);
  return text;
}

function jsonNotes(text: string): unknown[] {
  try {
    return [JSON.parse(text.trim())].flat().map((note) => (typeof note === "string" ? { text: note } : note));
  } catch (error) {
    throw new AtnError("invalid", `Nothing was imported, as that is not valid JSON: ${messageOf(error)}`);
  }
}

/** A note for each paragraph and top-level list item, after the heading that it stands under. */
function markdownNotes(text: string): unknown[] {
  const notes: { text: string }[] = [];
  let heading = "";
  const blocks = text
    .replace(/\r\n?/g, "\n")
    .matchAll(/^#+ .*|^.*\S.*(?:\n```[\s\S]*?\n```|\n+[ \t]+\S.*|\n(?!#+ |[-*+] |\d+\. ).*\S.*)*/gm);
  for (const [block] of blocks) {
    if (/^#+ /.test(block)) heading = block.startsWith("# ") ? "" : `${block.replace(/^#+ /, "").trim()}: `;
    else if (/[^\s*_-]/.test(block)) notes.push({ text: heading + block.replace(/^([-*+]|\d+\.) /, "") });
  }
  return notes;
}

function checked(note: unknown, index: number) {
  try {
    return parse(ExportedNote, note);
  } catch (error) {
    throw new AtnError("invalid", `Nothing was imported, because of note ${index + 1}: ${messageOf(error)}`);
  }
}
