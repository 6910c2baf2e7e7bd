/** From the blocks of an editor's prompt to a message. */
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";

export interface Prompt {
  message: string;
  /** The content of the files that it mentions, which is not the owner's own words. */
  piped: string | undefined;
  attachments: { name: string; data: string }[];
}

export function promptOf(blocks: ContentBlock[]): Prompt {
  const words: string[] = [];
  const files: string[] = [];
  const attachments: Prompt["attachments"] = [];
  for (const block of blocks) {
    switch (block.type) {
      case "text":
        words.push(block.text);
        break;
      case "image":
        attachments.push({ name: nameOf(block.uri) || `image-${attachments.length + 1}`, data: block.data });
        break;
      case "resource_link":
        words.push(pathOf(block.uri));
        break;
      case "resource": {
        const { resource } = block;
        const path = pathOf(resource.uri);
        words.push(path);
        if ("text" in resource) files.push(`<file path=${JSON.stringify(path)}>\n${resource.text}\n</file>`);
        else attachments.push({ name: nameOf(resource.uri) || "file", data: resource.blob });
        break;
      }
      case "audio":
        throw new AtnError("invalid", "ATN takes no audio. Send text, an image or a PDF.");
    }
  }
  const message = words.reduce(
    (text, next) => (/\S$/.test(text) && /^\S/.test(next) ? `${text} ${next}` : text + next),
    "",
  );
  if (!message.trim() && !attachments.length) throw new AtnError("invalid", "The prompt is empty.");
  return { message, piped: files.join("\n\n") || undefined, attachments };
}

/** A file's path, with any mark of lines such as `#L1:5`. Any other address stays as it is. */
function pathOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}

function nameOf(uri: string | null | undefined): string {
  if (!uri?.startsWith("file:")) return "";
  return glimpse(basename(pathOf(uri)).replace(/\p{Cc}/gu, " "), 100);
}
