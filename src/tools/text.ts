import { head } from "../core/text.ts";

export const KB = 1024;
export const MB = 1024 * KB;
/** The largest image or PDF that a tool reads. */
export const MEDIA_BYTES = 50 * MB;

export function sizeOf(bytes: number): string {
  if (bytes < KB) return `${bytes} bytes`;
  return bytes < MB ? `${Math.round(bytes / KB)} KB` : `${Number((bytes / MB).toFixed(2))} MB`;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${head(text, length)}…` : text;
}

/** How much of a result may be content, leaving room for a closing note. */
export function roomIn(maxChars: number): number {
  return Math.max(maxChars - 200, 50);
}

/** The leading lines that fit in `room` characters. */
export function fitting(lines: string[], room: number): string[] {
  let used = 0;
  const first = lines.findIndex((line) => {
    used += line.length + 1;
    return used > room;
  });
  return first < 0 ? lines : lines.slice(0, first);
}
