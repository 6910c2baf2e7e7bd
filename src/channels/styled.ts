/** Text with its formatting kept beside it, so that no character of the text can be taken for markup. */

export interface Mark {
  style: "bold" | "italic" | "strike" | "code" | "block" | "quote" | "link";
  /** In UTF-16 units. Two marks are apart, or one is inside the other. */
  start: number;
  end: number;
  /** A link's address, or a block's language. */
  detail?: string | undefined;
}

export interface Styled {
  text: string;
  marks: Mark[];
  /** Every character must be shown as it is, even at the cost of the formatting. */
  isExact?: boolean | undefined;
}

/** How much one message holds, in the measure that the service counts by. */
export interface Room {
  size: number;
  sizeOf(character: string): number;
}

export function concat(parts: (Styled | string)[], between = ""): Styled {
  const whole: Styled = { text: "", marks: [] };
  for (const [index, part] of parts.entries()) {
    const { text, marks } = typeof part === "string" ? { text: part, marks: [] } : part;
    if (index) whole.text += between;
    const at = whole.text.length;
    for (const mark of marks) whole.marks.push({ ...mark, start: at + mark.start, end: at + mark.end });
    whole.text += text;
  }
  return whole;
}

export function marked(style: Mark["style"], inner: Styled | string, detail?: string): Styled {
  const { text, marks } = concat([inner]);
  return { text, marks: text ? [{ style, start: 0, end: text.length, detail }, ...marks] : [] };
}

/** Without formatting, and with each link's address after its words. */
export function plain({ text, marks }: Styled): Styled {
  let [result, at] = ["", 0];
  for (const { style, start, end, detail } of marks) {
    if (style !== "link" || text.slice(start, end) === detail) continue;
    result += `${text.slice(at, end)} (${detail})`;
    at = end;
  }
  return { text: result + text.slice(at), marks: [] };
}

/** Pieces that each fit in a message, cut at a line's or a word's end where there is one. Blank ones are left out. */
export function split({ text, marks, isExact }: Styled, room: Room): Styled[] {
  const pieces: Styled[] = [];
  for (let from = 0; from < text.length; ) {
    const to = endOfPiece(text, from, room);
    const inside = marks
      .filter(({ start, end }) => start < to && end > from)
      .map((mark) => ({ ...mark, start: Math.max(mark.start, from) - from, end: Math.min(mark.end, to) - from }));
    const piece = text.slice(from, to);
    if (piece.trim()) pieces.push({ text: piece, marks: inside, isExact });
    from = to;
  }
  return pieces;
}

function endOfPiece(text: string, from: number, { size, sizeOf }: Room): number {
  let [to, used] = [from, 0];
  for (const character of text.slice(from, from + size + 1)) {
    used += sizeOf(character);
    if (used > size) break;
    to += character.length;
  }
  if (to === text.length) return to;
  const half = from + Math.ceil((to - from) / 2);
  for (const gap of ["\n\n", "\n", " "]) {
    const at = text.slice(half, to).lastIndexOf(gap);
    if (at >= 0) return half + at + gap.length;
  }
  return to;
}
