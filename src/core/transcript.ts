/** A transcript is a list of entries that only grows. The turns that a model is sent are derived from it. */

import type { Part, StopReason, Tokens, ToolResult, Turn } from "./conversation.ts";
import type { Step } from "./definition.ts";
import { type Message, type Output, SOURCES } from "./records.ts";
import type { Repairs } from "./repairs.ts";
import { outputText } from "./text.ts";

/** A message as its reader gets it. */
export type Letter = Pick<Message, "id" | "source" | "kind" | "type" | "priority" | "content" | "data"> & {
  untrusted?: boolean;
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

export type EntryBody =
  /** `task` marks what compaction keeps word for word: the first batch, and as there is room, what steered it after. */
  | { kind: "message"; message: Letter; task?: "opening" | "steering" }
  /** A cognitive step's prompt. */
  | { kind: "prompt"; text: string }
  /** ATN's own word to the model. One with a `topic` stands until another on that topic replaces it. */
  | { kind: "note"; text: string; topic?: string }
  | Reply
  | { kind: "result"; result: ToolResult }
  /** Stands for all entries before the one with the id `keeps_from`. */
  | { kind: "summary"; text: string; task: string; keeps_from: number }
  | { kind: "step"; index: number; type: Step["type"]; name?: string | undefined; output: Output };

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

/** Keeps a text from closing the tag that holds it, or opening one in another's name. */
export function inert(text: string): string {
  return text.replace(/<(?=[\s\p{Cf}]{0,20}\/?[\s\p{Cf}]{0,20}(?:message|atn)\b)/giu, "&lt;");
}

/** `prompt` is the task that stands in for a trigger with no text. */
export function letterOf(message: Message, prompt = ""): Letter {
  const { id, source, kind, type, priority, data, provenance } = message;
  const content = message.content || (type === "trigger" && kind !== "notice" ? prompt : "");
  return { id, source, kind, type, priority, content, data, ...(provenance.untrusted && { untrusted: true }) };
}

/** What a message says, as plain text. */
export function gist({ content, data }: Pick<Letter, "content" | "data">): string {
  if (content || typeof data !== "object" || data === null) return content || outputText(data);
  const { child_id, result_preview, error, usage, exit_code, execution_id } = data as Output;
  if (child_id && (result_preview ?? error) !== undefined) return outputText(result_preview ?? error);
  // Only a step's output is summed up by its text. Other data may have a `text` among its fields.
  return (usage ?? exit_code ?? execution_id) === undefined ? JSON.stringify(data) : outputText(data);
}

export function renderLetter(letter: Letter): string {
  const { source, kind, type, priority, content, data, untrusted } = letter;
  // A delivery has only data. The text is the agent's own `prompt`, which must not be marked as a stranger's.
  if (source === SOURCES.webhook && content) {
    return `<atn>\nYour task for the delivery below:\n${inert(content)}\n</atn>\n\n${renderLetter({ ...letter, content: "" })}`;
  }
  const { type: about = type, branch, path } = kind === "post" || !data ? {} : (data as Output);
  const lines =
    kind === "notice"
      ? [gist(letter), branch && `[Its work is on the branch ${branch}, in ${path}]`]
      : [content, data !== null && JSON.stringify(data)];
  const marks = `${priority === "urgent" ? ' priority="urgent"' : ""}${untrusted ? ' untrusted="true"' : ""}`;
  return `<message from="${source}" type="${about}"${marks}>\n${inert(lines.filter(Boolean).join("\n"))}\n</message>`;
}

/** The user-role text of an entry, if it has any. */
export function userText(body: EntryBody): string | undefined {
  switch (body.kind) {
    case "message":
      return renderLetter(body.message);
    case "prompt":
      return body.text;
    case "note":
      return `<atn>\n${inert(body.text)}\n</atn>`;
    case "summary":
      return `${body.task}\n\n<atn>\nThe earlier part of this conversation was replaced by these notes on it.\n\n${inert(body.text)}\n</atn>`.trim();
    default:
      return undefined;
  }
}

/** Adds an entry to the turns. Roles alternate, as some models insist, so it may replace the last turn. */
export function appendTurn(turns: Turn[], body: EntryBody): void {
  const last = turns.at(-1);
  const text = userText(body);
  if (text !== undefined) {
    if (last?.role === "user") turns[turns.length - 1] = { role: "user", text: `${last.text}\n\n${text}` };
    else turns.push({ role: "user", text });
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
/** The roles, ids and brackets that a wire format puts around a piece of text. */
const FRAME_BYTES = 100;
export const BYTES_PER_TOKEN = 3;

/** No less than the bytes that an entry adds to a request. */
export function weigh(body: EntryBody): number {
  const bytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value)) + FRAME_BYTES;
  if (body.kind === "reply") return body.parts.reduce((sum, part) => sum + bytes(part), 0);
  if (body.kind !== "result") return bytes(userText(body) ?? "");
  return bytes(body.result.text) + (body.result.images?.length ?? 0) * IMAGE_TOKENS * BYTES_PER_TOKEN;
}

export function weightOf(entries: Entry[]): number {
  return entries.reduce((sum, { body }) => sum + weigh(body), 0);
}

export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** An entry as plain text, for a reader who is not the model that wrote it. */
export function describe(body: EntryBody): string {
  switch (body.kind) {
    case "reply":
      return body.parts
        .flatMap((part) => {
          if (part.type === "call") return [`[call] ${part.name} ${part.input}`];
          return part.type === "text" ? [`[agent] ${part.text}`] : [];
        })
        .join("\n");
    case "result":
      return `[${body.result.is_error ? "error" : "result"}] ${body.result.text}`;
    case "step":
      return `[step ${body.name ?? body.index}: ${body.type}] ${JSON.stringify(body.output)}`;
    default:
      return userText(body) ?? "";
  }
}
