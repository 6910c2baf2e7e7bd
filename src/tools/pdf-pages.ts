import { extractText, getDocumentProxy } from "unpdf";
import { DAMAGED } from "./signatures.ts";

export interface PdfPages {
  /** The text of each page. */
  texts: string[];
  /** It opens with no password, but restricts printing or copying. */
  isEncrypted: boolean;
}

/** A PDF's pages, or why they cannot be read. It takes `bytes` for its own, and may never end, so it runs on a thread. */
export async function pdfPages(bytes: Uint8Array): Promise<PdfPages | string> {
  try {
    // Its warnings would go to standard output.
    const pdf = await getDocumentProxy(bytes, { verbosity: 0 });
    try {
      const { text } = await extractText(pdf);
      const { info } = await pdf.getMetadata();
      return { texts: text, isEncrypted: "EncryptFilterName" in info && Boolean(info.EncryptFilterName) };
    } finally {
      await pdf.loadingTask.destroy();
    }
  } catch (error) {
    return (error as Error).name === "PasswordException" ? "it is password-protected" : DAMAGED;
  }
}
