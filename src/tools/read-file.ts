import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { head } from "../core/text.ts";
import { openExactly } from "../sandbox/open.ts";
import { type Head, readHead } from "./files.ts";
import { findPath } from "./find-path.ts";
import { toImage } from "./images.ts";
import { SMALL_FILE, sightOf } from "./last-read.ts";
import { readPdf } from "./pdf.ts";
import { imageFormatOf, isPdf } from "./signatures.ts";
import { MEDIA_BYTES, roomIn, sizeOf } from "./text.ts";
import { defineTool, type Tool, type ToolOutput } from "./tool.ts";

const DEFAULT_LINES = 2000;

export const readFile: Tool = defineTool({
  name: "read_file",
  description: "Read a text file or PDF, each line after its number and a tab, or see an image.",
  input: z.object({
    path: z.string().min(1).describe("Relative to the workspace, or absolute"),
    offset: z.int().min(0).optional().describe("First line, from 1"),
    limit: z.int().min(1).optional().describe(`Lines; default ${DEFAULT_LINES}`),
    column: z.int().min(0).optional().describe("Where to resume a cut line"),
  }),
  readOnly: true,
  async run({ path, offset, limit = DEFAULT_LINES, column }, { workspace, maxChars, signal }) {
    const file = await findPath(workspace, "readable", path);
    const start = readHead(file, SMALL_FILE, path);
    const read = sightOf(file, start);
    if (imageFormatOf(start.bytes)) return { ...(await readImage(file, path)), read };
    const page = createPage({ offset: offset || 1, column: column || 1, limit, room: roomIn(maxChars) });
    return { text: await fill(page, { file, path, ...start }, signal), read };
  },
});

async function fill(page: Page, source: Head & { file: string; path: string }, signal: AbortSignal): Promise<string> {
  const { file, path, bytes, size, cut } = source;
  if (isPdf(bytes)) return page.add(await pdfText(file, path, signal)) ?? page.end();

  const { decoderFor, isBinary } = await import("./encoding.ts");
  if (isBinary(bytes)) {
    throw new AtnError("invalid", `${path} is a binary file of ${sizeOf(size)}. Inspect or convert it with bash.`);
  }

  const decoder = decoderFor(bytes);
  for await (const chunk of cut ? createReadStream(file, { fd: openExactly(file), signal }) : [bytes]) {
    const full = page.add(decoder.decode(chunk, { stream: cut }));
    if (full) return full;
  }
  return page.end();
}

async function readImage(file: string, path: string): Promise<ToolOutput> {
  const image = await toImage(await readWhole(file, path));
  if (typeof image === "string") throw new AtnError("invalid", `Cannot show the image ${path}: ${image}.`);
  return { text: `[${path} is attached]`, images: [image] };
}

async function pdfText(file: string, path: string, signal: AbortSignal): Promise<string> {
  const pdf = await readPdf(await readWhole(file, path), signal);
  if (typeof pdf === "string") throw new AtnError("invalid", `Cannot read the PDF ${path}: ${pdf}.`);
  return pdf.text;
}

async function readWhole(file: string, path: string): Promise<Buffer> {
  // `end` is the last byte read, so one more than the most shows that the file goes on.
  const bytes = await buffer(createReadStream(file, { fd: openExactly(file), end: MEDIA_BYTES }));
  if (bytes.length <= MEDIA_BYTES) return bytes;
  throw new AtnError("invalid", `${path} is over ${sizeOf(MEDIA_BYTES)}. Make a smaller copy, and read that.`);
}

interface Page {
  /** Takes the next piece of the file. Returns the page once it is full. */
  add(chunk: string): string | undefined;
  end(): string;
}

/** Holds no more than one page and one chunk, however long the file or its lines. */
function createPage({ offset, column, limit, room }: Record<"offset" | "column" | "limit" | "room", number>): Page {
  const lines: string[] = [];
  let number = 1;
  let line = "";
  let isMidLine = false;
  let toSkip = column - 1;
  let left = room;

  function endLine(): void {
    if (number >= offset) {
      lines.push(`${number}\t${line.replace(/\r$/, "")}`);
      left -= `${number}\t\n`.length + line.length;
    }
    number++;
    line = "";
    isMidLine = false;
  }

  function full(): string {
    if (lines.length) return `${lines.join("\n")}\n[More follows. Continue with offset=${number}.]`;
    const part = head(line, room);
    return `${number}\t${part}\n[The line goes on. Continue with offset=${number}, column=${column + part.length}.]`;
  }

  return {
    add(chunk) {
      for (let start = 0; start < chunk.length; ) {
        if (lines.length === limit) return full();
        const newline = chunk.indexOf("\n", start);
        const end = newline < 0 ? chunk.length : newline;
        if (number >= offset) {
          line += chunk.slice(start + toSkip, end);
          toSkip = newline < 0 ? Math.max(toSkip - (end - start), 0) : 0;
          if (line.length > left) return full();
        }
        isMidLine = true;
        if (newline >= 0) endLine();
        start = end + 1;
      }
      return undefined;
    },
    end() {
      if (isMidLine) endLine();
      if (lines.length) return lines.join("\n");
      if (number === 1) return "[The file is empty]";
      throw new AtnError("invalid", `offset ${offset} is past the end of the file, whose last line is ${number - 1}.`);
    },
  };
}
