export const MOST_BYTES = 2_000_000;
const MOST_CHARACTERS = 500_000;
export const MOST_LEVELS = 64;
export const MOST_LEXEMES = 100_000;
export const MOST_ALIASES = 1000;

export const TOO_DEEP = `it is nested more than ${MOST_LEVELS} levels deep, which is the limit`;

/** Why data is past the limits, if it is. It stops at once, so cycles and multiplying aliases cost nothing. */
export function excessIn(data: unknown): string | undefined {
  let room = MOST_CHARACTERS;
  const stack: [value: unknown, level: number][] = [[data, 1]];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const [value, level] = top;
    if (typeof value === "string") room -= value.length;
    else if (typeof value === "object" && value !== null) {
      if (level > MOST_LEVELS) return TOO_DEEP;
      for (const [key, inner] of Object.entries(value)) {
        room -= key.length + 1;
        stack.push([inner, level + 1]);
      }
    }
    if (room < 0) return "it holds more than 500,000 characters, which is the limit. Move long text into a file";
  }
  return undefined;
}
