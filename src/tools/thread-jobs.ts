/** The entry of the worker threads: the jobs that `offThread` can run. */
import type { PdfPages } from "./pdf-pages.ts";

export { matchFiles } from "./match-files.ts";

export async function pageText(html: string): Promise<string> {
  return (await import("./page-text.ts")).pageText(html);
}

export async function pdfPages(bytes: Uint8Array): Promise<PdfPages | string> {
  return (await import("./pdf-pages.ts")).pdfPages(bytes);
}
