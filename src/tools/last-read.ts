/** What a conversation last read of each file, so that it does not replace changes that it never saw. */
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { type Head, readHead } from "./files.ts";
import { KB } from "./text.ts";
import type { ToolContext, ToolOutput } from "./tool.ts";

/** A file up to this size is known by its content, and a larger one by its size and time. */
export const SMALL_FILE = 64 * KB;

const short = (data: string | Uint8Array) => hash("sha256", data, "base64url").slice(0, 11);

/** A file as it is now, in two short hashes, since the transcript keeps this with each read. */
export function sightOf(file: string, head: Head = readHead(file, SMALL_FILE)): NonNullable<ToolOutput["read"]> {
  return { file: short(file), version: short(head.cut ? `${head.size} ${statSync(file).mtimeMs}` : head.bytes) };
}

/** How a file that exists stands to the conversation's last read of it. */
export function sinceRead({ lastRead }: ToolContext, file: string): "unread" | "same" | "changed" {
  const version = lastRead?.get(short(file));
  if (version === undefined) return "unread";
  return version === sightOf(file).version ? "same" : "changed";
}

export const wasRead = ({ lastRead }: ToolContext, file: string) => lastRead?.has(short(file)) ?? false;
