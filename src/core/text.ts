import { hash } from "node:crypto";
import type { Output } from "./records.ts";

/** The first `most` characters, never ending in half of one. */
export function head(text: string, most: number): string {
  return text.length <= most ? text : text.slice(0, most).replace(/[\ud800-\udbff]$/, "");
}

/** One line of at most `most` characters. */
export function glimpse(text: string, most = 200): string {
  const line = head(text, most * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most || text.length > most * 4 ? `${head(line, most - 1)}…` : line;
}

/** The beginning and the end of a text that is too long, with `gap` between them. */
export function withoutMiddle(text: string, most: number, gap = "\n[…]\n"): string {
  if (text.length <= most) return text;
  const tail = text.slice(text.length - Math.floor(most / 3)).replace(/^[\udc00-\udfff]/, "");
  return head(text, most - tail.length) + gap + tail;
}

/** A child's result within `most` characters, with a word on where the rest is. */
export function cutReport(text: string, most: number): string {
  const cut = "\n[Cut here. get_output has the rest.]";
  return text.length <= most ? text : head(text, most - cut.length) + cut;
}

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function fingerprint(value: unknown): string {
  return hash("sha256", JSON.stringify(value), "base64url");
}

/** What an output says: a model's text, a script's standard output, or that of the data that a step fetched. */
export function outputText(output: unknown): string {
  if (output === null || output === undefined) return "";
  if (typeof output !== "object") return String(output);
  const { text, stdout, source, data, message_id } = output as Output;
  if (typeof text === "string") return text;
  if (typeof stdout === "string") return stdout;
  if (typeof source === "string" && data !== undefined) return outputText(data);
  return message_id === undefined ? JSON.stringify(output) : "";
}
