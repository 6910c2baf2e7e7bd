/**
 * Text for a terminal. Style is kept beside the words and never in them, so every control character in the words is
 * somebody else's, and none is let through.
 */
import { createRequire } from "node:module";
import { styleText } from "node:util";
import { escaped } from "../../core/unseen.ts";

type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

export interface Span {
  text: string;
  style?: Style;
}

export type Text = string | Span | false | undefined | null | Text[];

const styled = (style: Style) => (text: string) => ({ text, style });
export const bold: (text: string) => Span = styled("bold");
export const dim: (text: string) => Span = styled("dim");
export const red: (text: string) => Span = styled("red");
export const green: (text: string) => Span = styled("green");
export const yellow: (text: string) => Span = styled("yellow");
export const cyan: (text: string) => Span = styled("cyan");

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is there to find them
const COLOURS = /\x1b\[[\d;]{0,40}m/g;
const CONTROLS = /(?![\n\t])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
/** ASCII and the marks that ATN draws with, each of which takes one column. */
const NARROW = /^[ -~·…›→←│┆├└─━┄●◐○■✓✗]*$/;

/** Drops a program's colours and Windows line ends, and spells out every other control character. */
export function clean(text: string): string {
  return text.replace(COLOURS, "").replaceAll("\r\n", "\n").replace(CONTROLS, escaped);
}

function spansOf(text: Text): Span[] {
  if (!text) return [];
  if (Array.isArray(text)) return text.flatMap(spansOf);
  return [typeof text === "string" ? { text: clean(text) } : { ...text, text: clean(text.text) }];
}

export function paint(text: Text, colour = false, mask = (words: string) => words): string {
  return spansOf(text)
    .map(({ text, style }) => (colour && style ? styleText(style, mask(text), { validateStream: false }) : mask(text)))
    .join("");
}

let stringWidth: typeof import("string-width").default | undefined;

function columnsIn(text: string): number {
  if (NARROW.test(text)) return text.length;
  // It is slow to load, and most commands never need it.
  stringWidth ??= createRequire(import.meta.url)("string-width").default;
  return stringWidth?.(text) ?? text.length;
}

export function widthOf(text: Text): number {
  return columnsIn(paint(text));
}

let segmenter: Intl.Segmenter | undefined;

/** The longest start of a line that fits, never ending inside a character. */
function startOf(line: string, width: number): string {
  // No character that a person would type takes more units than this for each column.
  const near = line.slice(0, width * 16);
  if (NARROW.test(near)) return line.slice(0, Math.max(width, 0));
  segmenter ??= new Intl.Segmenter();
  let left = width;
  for (const { segment, index } of segmenter.segment(near)) {
    left -= columnsIn(segment);
    if (left < 0) return line.slice(0, index);
  }
  return near;
}

/** One line, cut with an ellipsis if it is wider than `width`. */
export function fit(text: Text, width: number): Span[] {
  const spans = spansOf(text).map((span) => ({ ...span, text: span.text.replace(/[\n\t]+/g, " ") }));
  if (widthOf(spans) <= width) return spans;
  const kept: Span[] = [];
  let left = width - 1;
  for (const span of left < 0 ? [] : spans) {
    const start = startOf(span.text, left);
    left -= columnsIn(start);
    kept.push({ ...span, text: start === span.text ? start : `${start}…` });
    if (start !== span.text) break;
  }
  return kept;
}

export function pad(text: Text, width: number, side: "left" | "right" = "left"): Text {
  const gap = " ".repeat(Math.max(width - widthOf(text), 0));
  return side === "left" ? [text, gap] : [gap, text];
}

/** The lines of a text, none wider than `width`. It breaks after a space where it can, and loses no character. */
export function wrap(text: string, width: number, { words = true } = {}): string[] {
  const lines = clean(text).split("\n");
  if (!Number.isFinite(width)) return lines;
  return lines.flatMap((line) => {
    const rows: string[] = [];
    let rest = line.replaceAll("\t", "    ");
    do {
      const start = startOf(rest, Math.max(width, 2)) || rest.slice(0, 2);
      const end = words && start !== rest ? start.lastIndexOf(" ") + 1 || start.length : start.length;
      rows.push(rest.slice(0, end));
      rest = rest.slice(end);
    } while (rest);
    return rows;
  });
}

/** Wraps a reply, whole or a few lines at a time. Code and tables keep their lines, so that they can be copied. */
export function proseWrapper(): (text: string, width: number) => string[] {
  let isFenced = false;
  return (text, width) =>
    text.split(/\r?\n/).flatMap((line) => {
      if (/^\s*```/.test(line)) isFenced = !isFenced;
      return isFenced || /^(\t| {4}|[|{[])/.test(line) ? [line] : wrap(line, width);
    });
}

export function joined(parts: Text[], separator: Text): Text {
  return parts.filter(Boolean).map((part, index) => (index ? [separator, part] : part));
}
