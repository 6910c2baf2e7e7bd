import { systemClock, timeoutSignal } from "../system/clock.ts";
import { DAMAGED } from "./signatures.ts";
import { offThread } from "./threads.ts";

const MOST_SECONDS = 30;

export interface Pdf {
  /** Each page's text after a mark such as `[Page 2]`. */
  text: string;
  pages: number;
  isEncrypted: boolean;
}

/** A PDF's text, or why it cannot be read. */
export async function readPdf(bytes: Buffer, signal?: AbortSignal): Promise<Pdf | string> {
  // PDF.js salvages what it can of a file that was cut short, and would not say that pages are missing.
  if (bytes.lastIndexOf("%%EOF") <= bytes.lastIndexOf("endobj")) return DAMAGED;
  const { signal: deadline, cancel } = timeoutSignal(systemClock, MOST_SECONDS * 1000);
  try {
    const read = await offThread("pdfPages", bytes, signal ? AbortSignal.any([signal, deadline]) : deadline);
    if (typeof read === "string") return read;
    if (!read.texts.length) return "it has no pages";
    return { text: marked(read.texts), pages: read.texts.length, isEncrypted: read.isEncrypted };
  } catch (error) {
    signal?.throwIfAborted();
    if (!deadline.aborted) throw error;
    return `reading it took over ${MOST_SECONDS} s`;
  } finally {
    cancel();
  }
}

function marked(texts: string[]): string {
  // A glyph with no known character comes out as NUL.
  const pages = texts.map((text) => text.replaceAll("\0", "\uFFFD").trim());
  if (!pages.some(Boolean)) return "[This PDF has no text. It may be a scan, which needs OCR.]";
  return pages.map((text, index) => `[Page ${index + 1}]\n${text || "[No text]"}`).join("\n\n");
}
