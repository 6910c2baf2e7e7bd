/** Files that come with a message. Each is checked as it arrives, so that a damaged one never enters a conversation. */
import { hash } from "node:crypto";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { checkAttached } from "../core/message-size.ts";
import type { Attachment } from "../core/records.ts";
import { Label } from "./operation.ts";

export const Attachments = z
  .array(
    z.strictObject({
      name: Label,
      media_type: z.string().optional().describe("ATN finds the real type from the content"),
      data: z.string().describe("The file's content, in base64"),
    }),
  )
  .optional()
  .describe("Images, PDFs and text files");

export async function readAttachments({ attachments = [] }: { attachments?: z.output<typeof Attachments> }) {
  const size = attachments.reduce((sum, { data }) => sum + Buffer.byteLength(data, "base64"), 0);
  checkAttached(attachments.length, size);
  const read: Attachment[] = [];
  for (const { name, data } of attachments) {
    const { readAttachment } = await import("../tools/attachment.ts");
    const bytes = Buffer.from(data, "base64");
    const content = /[^\w\s+/=-]/.test(data) ? "its data is not base64" : await readAttachment(bytes);
    if (typeof content === "string") throw new AtnError("invalid", `Cannot attach ${name}: ${content}.`);
    read.push({ name, hash: hash("sha256", bytes, "base64url"), size: bytes.length, ...content });
  }
  return read;
}
