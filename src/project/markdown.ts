/** Reads Markdown with front matter: a skill, an agent type or a command. */
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { KB } from "../tools/text.ts";
import { readStart } from "./read-start.ts";
import { remembered } from "./remembered.ts";

const MOST_BYTES = 256 * KB;
const MOST_HEADER_CHARS = 32 * KB;
const FRONT_MATTER = /^\s*---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|$)/s;
const KEY = /^([\w-]+) *:(?!\/\/)/;

export interface Markdown {
  header: Record<string, unknown>;
  body: string;
}

export const Line = z.string().transform((text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim());
export const Description = Line.catch("").pipe(
  z.string().min(1, "put one in the front matter, between two lines of ---"),
);

/** Takes a real path. */
export const readMarkdown = remembered(async (file): Promise<Markdown> => {
  const { text: saved, cut } = await readStart(file, MOST_BYTES);
  const text = saved.replace(/\r\n?/g, "\n");
  const [frontMatter = "", header = ""] = FRONT_MATTER.exec(text) ?? [];
  if (header.length > MOST_HEADER_CHARS) throw new AtnError("too_large", "its front matter is longer than 32 KB");
  return {
    header: header ? lowerKeys(await parseHeader(header.replaceAll("\u00a0", " "))) : {},
    body: text.slice(frontMatter.length).trim() + (cut ? `\n[Cut. The rest is in ${file}.]` : ""),
  };
});

/** `Tools:` must not pass for a key that is ignored. */
function lowerKeys(header: Markdown["header"]): Markdown["header"] {
  return { ...Object.fromEntries(Object.entries(header).map(([key, value]) => [key.toLowerCase(), value])), ...header };
}

/** Much front matter in use is not YAML, so each field is read by itself, and as plain text if need be. */
async function parseHeader(text: string): Promise<Markdown["header"]> {
  const yaml = await import("yaml");
  // Under the failsafe schema every value is text, so `name: 2048` is a name.
  const options = { schema: "failsafe", uniqueKeys: false, logLevel: "error", prettyErrors: false } as const;
  function parseField(field: string): [string, unknown][] {
    const [start, key] = KEY.exec(field) ?? [];
    if (!start || !key) return [];
    const rest = field.slice(start.length).replace(/^\t/gm, "  ");
    const value = rest.trim();
    try {
      return [[key, yaml.parse(`${key}: ${rest}`, options)[key]]];
    } catch (error) {
      if (key === "description" && /^"[^"]*$|^'[^']*$/.test(value)) throw error;
      // Such as `description: Use when: …`, or `argument-hint: [issue] [priority]`.
      return [[key, value.replace(/^(["'])(.*)\1$/s, "$2")]];
    }
  }
  try {
    return { ...yaml.parse(text, options) };
  } catch {
    // Of two fields with one key, the later is a line of an example in the description.
    const fields = text.split(/\n(?=[\w-]+ *:(?!\/\/))/).flatMap(parseField);
    return Object.fromEntries(fields.reverse());
  }
}
