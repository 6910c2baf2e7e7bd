/** Characters that cannot be seen, or that change how others are shown. The terminal and the page spell them alike. */
export const UNSEEN = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export function escaped(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const named = { "\r": "\\r", "\t": "\\t" }[character];
  return named ?? (code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`);
}

/** Drops nothing, and spells out all that cannot be seen. For what a person is asked to approve. */
export function spelledOut(text: string): string {
  return text.replace(UNSEEN, escaped);
}
