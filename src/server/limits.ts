import { AtnError } from "../core/errors.ts";

const MOST_LEVELS = 100;
/** The time and memory that parsing takes go by values, and 25 MiB can hold twelve million. */
export const MOST_VALUES = 250_000;

export function checkDepth(value: unknown, level = 1): void {
  if (typeof value !== "object" || value === null) return;
  if (level > MOST_LEVELS) throw new AtnError("too_large", `JSON may be nested up to ${MOST_LEVELS} levels deep.`);
  for (const inner of Object.values(value)) checkDepth(inner, level + 1);
}

/** Counts without parsing: every value but the first follows a comma or an opening bracket. */
export function checkJsonValues(text: string): void {
  if (text.length <= MOST_VALUES) return;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if ((character === "," || character === "[" || character === "{") && ++values > MOST_VALUES) {
      throw tooManyValues();
    }
  }
}

export function tooManyValues(): AtnError {
  return new AtnError("too_large", `A body may hold up to ${MOST_VALUES} values. Send it in parts, or as plain text.`);
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
