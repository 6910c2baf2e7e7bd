import { spelledOut, UNSEEN } from "../../../src/core/unseen.ts";

/** A page can show a tab for what it is, and indented code would be hard to read without. */
const RUNS = new RegExp(`((?:(?!\\t)${UNSEEN.source}){1,100})`, "u");

/** More marks than this would slow the page. The rest are spelled out all the same. */
const MOST_MARKS = 1000;

/** Text with all that cannot be seen spelled out, and marked so that it differs from a backslash that was typed. */
export function Spelled({ text }: { text: string }) {
  const pieces = text.split(RUNS).map((piece, index) => (index % 2 ? spelledOut(piece) : piece));
  const marked = pieces.slice(0, 2 * MOST_MARKS).map((piece, index) =>
    index % 2 ? (
      <mark key={index} className="spelled" title="A character that cannot be seen">
        {piece}
      </mark>
    ) : (
      piece
    ),
  );
  return [...marked, pieces.slice(2 * MOST_MARKS).join("")];
}
