/** Changes to a file as numbered lines, in red and green. */
import { type StructuredPatchHunk, structuredPatch } from "diff";
import { dim, green, red, type Text, wrap } from "../terminal/text.ts";

export type Hunk = Pick<StructuredPatchHunk, "oldStart" | "newStart" | "lines">;

/** Beyond this, finding the shortest diff would hold up the screen. */
const MOST_EDITS = 1000;

const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** `firstLine` is the number of the texts' first line in their file. */
export function hunksOf(before: string, after: string, firstLine = 1): Hunk[] {
  // A piece of a file rarely ends in a newline, and that is worth a line only where it changes.
  const end = before.endsWith("\n") || after.endsWith("\n") ? "" : "\n";
  const [old, now] = [before && before + end, after && after + end];
  const patch = structuredPatch("", "", old, now, "", "", { context: 2, maxEditLength: MOST_EDITS });
  const hunks = patch?.hunks ?? [
    {
      oldStart: 1,
      newStart: 1,
      lines: [...linesOf(old).map((line) => `-${line}`), ...linesOf(now).map((line) => `+${line}`)],
    },
  ];
  const shift = firstLine - 1;
  return hunks.map(({ oldStart, newStart, lines }) => ({
    oldStart: oldStart + shift,
    newStart: newStart + shift,
    lines,
  }));
}

/** The hunks of one file's unified diff. */
export function hunksIn(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of linesOf(patch)) {
    const [, oldStart, newStart] = /^@@ -(\d+),\d+ \+(\d+)/.exec(line) ?? [];
    if (oldStart) hunks.push({ oldStart: Number(oldStart), newStart: Number(newStart), lines: [] });
    else hunks.at(-1)?.lines.push(line.replace(/\r$/, ""));
  }
  return hunks;
}

/** As in `+3 -1`. */
export function changeCounts(hunks: Hunk[]): Text {
  const signs = hunks.flatMap(({ lines }) => lines.map((line) => line[0]));
  const [added, removed] = ["+", "-"].map((sign) => signs.filter((each) => each === sign).length);
  return [Boolean(added) && green(` +${added}`), Boolean(removed) && red(` -${removed}`)];
}

/** Nothing is cut: a row that continues a long line has `┆` in place of its sign. */
export function hunkLines(
  hunks: Hunk[],
  width: number,
  { isNumbered = true, spell = (line: string) => line } = {},
): Text[] {
  const last = hunks.at(-1);
  const digits = isNumbered && last ? String(Math.max(last.oldStart, last.newStart) + last.lines.length).length : 0;
  return hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    let [old, now] = [oldStart, newStart];
    const rows = lines.flatMap((line) => {
      const sign = line.charAt(0);
      const number = sign === "\\" || !isNumbered ? "" : String(sign === "-" ? old : now);
      if (sign === "-" || sign === " ") old++;
      if (sign === "+" || sign === " ") now++;
      const style = { "+": green, "-": red }[sign] ?? dim;
      return wrap(spell(line.slice(1)), width - digits - 5, { words: false }).map((row, at) => [
        dim(`  ${(at ? "" : number).padStart(digits)} `),
        at ? dim("┆ ") : style(`${sign} `),
        style(row),
      ]);
    });
    return index ? [dim(`  ${"…".padStart(digits)}`), ...rows] : rows;
  });
}
