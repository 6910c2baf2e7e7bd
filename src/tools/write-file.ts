import { existsSync } from "node:fs";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { readHead } from "./files.ts";
import { sightOf, sinceRead, wasRead } from "./last-read.ts";
import { replaceFile } from "./replace-file.ts";
import { MB, sizeOf } from "./text.ts";
import { defineTool, type Tool } from "./tool.ts";

/** How much of the old file is read to learn its encoding and line endings. */
const MOST_BYTES = 10 * MB;
/** The old text is kept with the result, up to this length. */
const MOST_KEPT_CHARS = 64_000;

const tool = defineTool({
  name: "write_file",
  description: "Create a file and its folders, or replace all of its content. To change part of one, use edit_file.",
  input: z.object({ path: z.string().min(1), content: z.string() }),
  async run({ path, content: given }, context) {
    const { workspace, restore } = context;
    const { decodeForChange, isBinary } = await import("./encoding.ts");
    let replaced: string | undefined;
    const written = await replaceFile(workspace, path, (file) => {
      if (!existsSync(file)) return { content: Buffer.from(restore(given, "")), verb: "Created", note: "" };
      if (sinceRead(context, file) === "changed") {
        throw new AtnError(
          "refused",
          `${path} has changed since you last read it. Read it again before you replace it.`,
        );
      }
      const head = readHead(file, MOST_BYTES, path);
      if (isBinary(head.bytes)) return { content: Buffer.from(restore(given, "")), verb: "Replaced", note: "" };
      const old = decodeForChange(head, path);
      if (old.text.length <= MOST_KEPT_CHARS) replaced = old.text;
      const content = restore(given, old.text);
      // A byte order mark that the model spells out is not doubled.
      const text = old.encode("").length ? content.replace(/^\uFEFF/, "") : content;
      old.requireFits(text);
      const ended = withEndingsOf(old.text, text);
      return { content: old.encode(ended), verb: "Replaced", note: ended === text ? "" : ", keeping its CRLF" };
    });
    const read = wasRead(context, written.file) ? sightOf(written.file) : undefined;
    return { text: `${written.verb} ${path} (${sizeOf(written.content.length)})${written.note}.`, read, replaced };
  },
});

export const writeFile: Tool = { ...tool, takesMasks: true, isFileTool: true };

/** read_file shows no carriage returns. So a line that was there keeps its ending, and a new one takes the usual one. */
function withEndingsOf(old: string, text: string): string {
  if (!old.includes("\r\n") || text.includes("\r\n")) return text;
  if (!/(?<!\r)\n/.test(old)) return text.replaceAll("\n", "\r\n");
  const lines = old.split("\n").slice(0, -1);
  const usual = lines.filter((line) => line.endsWith("\r")).length * 2 > lines.length ? "\r" : "";
  const unused = Map.groupBy(lines.toReversed(), (line) => line.replace(/\r$/, ""));
  const fresh = text.split("\n");
  const last = fresh.pop();
  return [...fresh.map((line) => unused.get(line)?.pop() ?? line + usual), last].join("\n");
}
