/** A tool call and its result, as an editor shows them. */
import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import type { ToolResult } from "../../core/conversation.ts";
import { locate } from "../../core/places.ts";
import { glimpse } from "../../core/text.ts";
import { callText } from "../terminal/format.ts";

const KINDS = new Map<string, ToolKind>([
  ["bash", "execute"],
  ["read_file", "read"],
  ["list_directory", "read"],
  ["load_skill", "read"],
  ["write_file", "edit"],
  ["edit_file", "edit"],
  ["search_files", "search"],
  ["web_search", "fetch"],
  ["web_fetch", "fetch"],
]);

export interface Call {
  /** Unique in its session, which a model's own id for it need not be. */
  id: string;
  name: string;
  input: Record<string, unknown>;
  workspace: string;
}

/** A model may write anything. */
export function parseInput(json: string): Call["input"] {
  try {
    return Object(JSON.parse(json));
  } catch {
    return {};
  }
}

export function describeCall(call: Call): ToolCall {
  const { id, name, input } = call;
  const path = fileOf(call);
  return {
    toolCallId: id,
    name,
    // Editors show the title of a command as that command.
    title:
      name === "bash" && typeof input.command === "string"
        ? glimpse(input.command)
        : callText(name, JSON.stringify(input)),
    kind: KINDS.get(name) ?? "other",
    rawInput: input,
    locations: path ? [{ path }] : [],
    content: name === "edit_file" ? diffOf(call) : [],
  };
}

export function fileOf({ name, input: { path }, workspace }: Call): string | undefined {
  return /^(read|write|edit)_file$/.test(name) && typeof path === "string" ? locate(path, workspace) : undefined;
}

/** `replaced` is what a file held before `write_file`, if it was there. */
export function diffOf(call: Call, replaced?: string): ToolCallContent[] {
  const path = fileOf(call);
  const { old_string, new_string, content } = call.input;
  const [oldText, newText] = call.name === "edit_file" ? [String(old_string), new_string] : [replaced ?? null, content];
  return path && typeof newText === "string" ? [{ type: "diff", path, oldText, newText }] : [];
}

export function describeResult(call: Call, { text, is_error, images = [], replaced }: ToolResult): ToolCallContent[] {
  // What a large or binary file held is not kept, and a diff without it would show the file as new.
  const isUnknown = call.name === "write_file" && replaced === undefined && !text.startsWith("Created");
  const diff = is_error || isUnknown ? [] : diffOf(call, replaced);
  if (diff.length) return diff;
  const pictures = images.map(
    ({ media_type, base64 }): ToolCallContent => ({
      type: "content",
      content: { type: "image", mimeType: media_type, data: base64 },
    }),
  );
  return [plainText(text), ...pictures];
}

/** Editors read text as Markdown, in which an image would be fetched from an address of a tool's choosing. */
export function plainText(text: string): ToolCallContent {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return { type: "content", content: { type: "text", text: `${fence}\n${text}\n${fence}` } };
}
