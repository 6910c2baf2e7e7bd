import { toImage } from "./images.ts";
import { readPdf } from "./pdf.ts";
import { imageFormatOf, isPdf } from "./signatures.ts";
import { MB } from "./text.ts";

/** What every API that takes documents accepts. */
const DOCUMENT_PAGES = 100;
const DOCUMENT_BYTES = 10 * MB;

export interface AttachmentContent {
  media_type: string;
  /** An image, or a PDF that can go as a document. */
  base64?: string;
  /** Of a text file or a PDF. */
  text?: string;
  pages?: number;
}

/** What a model can be given of a file, or why it is refused, as a clause such as "it is damaged or incomplete". */
export async function readAttachment(bytes: Buffer): Promise<AttachmentContent | string> {
  if (imageFormatOf(bytes)) return toImage(bytes);
  if (isPdf(bytes)) return readDocument(bytes);
  const { decode, isText } = await import("./encoding.ts");
  const text = decode(bytes);
  return isText(text) ? { media_type: "text/plain", text } : "it is not an image, a PDF or text";
}

async function readDocument(bytes: Buffer): Promise<AttachmentContent | string> {
  const pdf = await readPdf(bytes);
  if (typeof pdf === "string") return pdf;
  const { text, pages, isEncrypted } = pdf;
  const content = { media_type: "application/pdf", text, pages };
  const isAccepted = pages <= DOCUMENT_PAGES && bytes.length <= DOCUMENT_BYTES && !isEncrypted;
  return isAccepted ? { ...content, base64: bytes.toString("base64") } : content;
}
