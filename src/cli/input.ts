/** What is typed on the command line, or piped to it. */

import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { AtnError } from "../core/errors.ts";
import { checkAttached, checkSize } from "../core/message-size.ts";
import { glimpse } from "../core/text.ts";
import { looksLikeMedia } from "../tools/signatures.ts";
import type { Cli } from "./cli.ts";
import { unless } from "./signals.ts";
import { dim } from "./terminal/text.ts";

export function wholeNumber(name: string, given: string, least?: number, most?: number): number;
export function wholeNumber(name: string, given?: string, least?: number, most?: number): number | undefined;
export function wholeNumber(name: string, given?: string, least = 1, most = Number.MAX_SAFE_INTEGER) {
  if (given === undefined) return undefined;
  if (/^\d+$/.test(given) && Number(given) >= least && Number(given) <= most) return Number(given);
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least} up` : `from ${least} to ${most}`;
  throw new AtnError("invalid", `${name} must be a whole number ${range}, and "${given}" is not.`);
}

export function portIn(given: string | undefined): number | undefined {
  return wholeNumber("--port", given, 0, 65_535);
}

async function stdinBytes({ out, signal }: Cli): Promise<Buffer> {
  if (process.stdin.isTTY) out.say(dim("Type or paste it, then press Ctrl-D on a line of its own."));
  const read = async () => {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of process.stdin) {
      size += chunk.length;
      checkSize("Standard input", size);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  };
  return unless(signal, read());
}

export async function readStdin(cli: Cli): Promise<string> {
  return pipedText(await stdinBytes(cli));
}

async function pipedText(bytes: Buffer): Promise<string> {
  const { decode, isText } = await import("../tools/encoding.ts");
  const text = decode(bytes);
  if (!isText(text)) throw new AtnError("invalid", "Standard input is not text, an image or a PDF.");
  if (!text.trim()) throw new AtnError("invalid", "Standard input is empty.");
  return text.trimEnd();
}

/** The words of a message, quoted or not, and its files. A last word of `-` stands for standard input. */
export async function messageIn(cli: Cli, words: string[], paths: string[] = []) {
  const files = await readFiles(paths);
  const isPiped = words.at(-1) === "-";
  const bytes = isPiped ? await stdinBytes(cli) : undefined;
  const isFile = bytes && looksLikeMedia(bytes);
  if (isFile) files.push({ name: "standard input", bytes });
  checkAttached(
    files.length,
    files.reduce((sum, { bytes }) => sum + bytes.length, 0),
  );
  return {
    typed: (isPiped ? words.slice(0, -1) : words).join(" "),
    piped: bytes && !isFile ? await pipedText(bytes) : undefined,
    attachments: files.length ? files.map(({ name, bytes }) => ({ name, data: bytes.toString("base64") })) : undefined,
  };
}

async function readFiles(paths: string[]): Promise<{ name: string; bytes: Buffer }[]> {
  let size = 0;
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile())
      throw new AtnError("invalid", `Cannot attach ${path}: ${stats ? "it is not a file" : "there is no such file"}.`);
    size += stats.size;
  }
  checkAttached(paths.length, size);
  const read = async (path: string) => ({ name: glimpse(basename(path)), bytes: await readFile(path) });
  return Promise.all(paths.map(read)).catch((error) => {
    throw new AtnError("invalid", `Cannot attach a file: ${error.message}.`);
  });
}
