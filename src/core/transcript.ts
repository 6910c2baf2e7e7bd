/** A transcript is a list of entries that only grows. The turns that a model is sent are derived from it. */

import { hostsNamedIn } from "./addresses.ts";
import type { Part, StopReason, Tokens, ToolResult, Turn } from "./conversation.ts";
import type { Step } from "./definition.ts";
import { OWNER } from "./definition.ts";
import { type Attachment, type Message, type Output, SOURCES } from "./records.ts";
import { joined, mediaOf, userText } from "./render.ts";
import type { Repairs } from "./repairs.ts";

/** A message as its reader gets it. */
export type InboxMessage = Pick<Message, "id" | "source" | "kind" | "type" | "priority" | "content" | "data"> & {
  untrusted?: boolean;
  /** Its data is the output of a pipeline's step. */
  is_output?: boolean;
  /** The hosts that the owner named in it. */
  hosts?: string[];
  /** Part of it was piped in or attached, and is not the owner's own words. */
  piped?: boolean;
  /** The name of the guest who wrote it. */
  guest?: string;
  attachments?: Attachment[];
};

export interface Reply {
  kind: "reply";
  provider: string;
  model: string;
  parts: Part[];
  stop: StopReason;
  tokens: Tokens;
  cost_usd: number | null;
  /** The size of the request, where the provider counted its tokens. */
  counted_bytes?: number;
  /** What its provider needs done to this conversation's requests. */
  repairs?: Repairs;
}

/** The ids of the saved notes that an entry quotes after its first line, and of those that it says are gone. */
export interface MemoryChanges {
  given: number[];
  gone: number[];
}

/** Hashes of a file's path, and of the file as a conversation has seen it. */
export interface FileRead {
  file: string;
  version: string;
}

export type EntryBody =
  /** `task` marks what compaction keeps word for word: the first batch, and as there is room, what steered it after. */
  | { kind: "message"; message: InboxMessage; task?: "opening" | "steering" }
  /** A cognitive step's prompt, as `renderPrompt` makes it. */
  | { kind: "prompt"; text: string; attachments?: Attachment[] }
  /** ATN's own word to the model. One with a `topic` stands until another on that topic replaces it. */
  | { kind: "note"; text: string; topic?: string; memories?: MemoryChanges }
  | Reply
  | { kind: "result"; result: ToolResult; read?: FileRead | undefined }
  /** Stands for all entries before the one with the id `keeps_from`. */
  | { kind: "summary"; text: string; task: string; keeps_from: number; reads?: FileRead[] }
  | { kind: "step"; index: number; type: Step["type"]; name?: string | undefined; output: Output };

export type Note = Extract<EntryBody, { kind: "note" }>;

export interface Entry<Body extends EntryBody = EntryBody> {
  id: number;
  agent_id: string;
  execution_id: string;
  conversation: string;
  body: Body;
  created_at: number;
}

/** Whether an entry came from outside the model and ATN. */
export function isInput({ kind }: EntryBody): boolean {
  return kind === "message" || kind === "prompt" || kind === "result";
}

/** `prompt` is the task that stands in for a trigger with no text. */
export function inboxMessageOf(message: Message, prompt = ""): InboxMessage {
  const { id, source, kind, type, priority, data, provenance, attachments } = message;
  const content = message.content || (type === "trigger" && kind !== "notice" ? prompt : "");
  const { untrusted, is_output, typed, guest } = provenance;
  const hosts = source === OWNER ? hostsNamedIn(message.content.slice(0, typed)) : [];
  return {
    id,
    source,
    kind,
    type,
    priority,
    content,
    data,
    ...(untrusted && { untrusted: true }),
    ...(is_output && { is_output }),
    ...(hosts.length > 0 && { hosts }),
    ...((typed !== undefined || attachments.length > 0) && { piped: true }),
    ...(source === SOURCES.guest && { guest }),
    ...(attachments.length > 0 && { attachments }),
  };
}

export function attachmentsOf(body: EntryBody): Attachment[] {
  return (body.kind === "message" ? body.message.attachments : body.kind === "prompt" && body.attachments) || [];
}

/** The same entry, with these in place of its attachments. */
export function withAttachments<Body extends EntryBody>(body: Body, attachments: Attachment[]): Body {
  if (!attachments.length) return body;
  if (body.kind === "message") return { ...body, message: { ...body.message, attachments } };
  return body.kind === "prompt" ? { ...body, attachments } : body;
}

/** Adds an entry to the turns. Roles alternate, as some models insist, so it may replace the last turn. */
export function appendTurn(turns: Turn[], body: EntryBody): void {
  const last = turns.at(-1);
  const text = userText(body);
  if (text !== undefined) {
    const before = last?.role === "user" ? last : undefined;
    const media = [...(before?.media ?? []), ...mediaOf(attachmentsOf(body))];
    if (before) turns.pop();
    turns.push({ role: "user", text: before ? joined(before.text, text) : text, ...(media.length > 0 && { media }) });
  } else if (body.kind === "result") {
    if (last?.role === "tool") turns[turns.length - 1] = { role: "tool", results: [...last.results, body.result] };
    else turns.push({ role: "tool", results: [body.result] });
  } else if (body.kind === "reply") {
    const saysSomething = body.parts.some((part) => part.type === "call" || (part.type === "text" && part.text.trim()));
    if (saysSomething) turns.push({ role: "assistant", provider: body.provider, model: body.model, parts: body.parts });
  }
}

export function turnsOf(entries: Entry[]): Turn[] {
  const turns: Turn[] = [];
  for (const { body } of entries) appendTurn(turns, body);
  return turns;
}

/** Providers scale an image down until it costs less than this many tokens. */
const IMAGE_TOKENS = 5000;
/** They take a picture of each page of a PDF, beside its text. */
export const PAGE_TOKENS = 2000;
/** The roles, ids and brackets that a wire format puts around a piece of text. */
const FRAME_BYTES = 100;
export const BYTES_PER_TOKEN = 3;

/** No less than the bytes that an entry adds to a request. */
export function weigh(body: EntryBody): number {
  const bytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value)) + FRAME_BYTES;
  if (body.kind === "reply") return body.parts.reduce((sum, part) => sum + bytes(part), 0);
  if (body.kind === "result")
    return bytes(body.result.text) + (body.result.images?.length ?? 0) * IMAGE_TOKENS * BYTES_PER_TOKEN;
  return attachmentsOf(body)
    .filter(({ base64 }) => base64)
    .map(({ pages, text = "" }) => bytes(text) + (pages ? pages * PAGE_TOKENS : IMAGE_TOKENS) * BYTES_PER_TOKEN)
    .reduce((sum, each) => sum + each, bytes(userText(body) ?? ""));
}

export function weightOf(entries: Entry[]): number {
  return entries.reduce((sum, { body }) => sum + weigh(body), 0);
}

export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}
