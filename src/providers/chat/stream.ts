/** From the event stream of chat completions to the AI SDK's parts. */
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type {
  JSONObject,
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
  LanguageModelV4Usage,
} from "@ai-sdk/provider";
import { createParser } from "eventsource-parser";
import { MOST_REPLY_CHARS, tooLarge } from "../model.ts";
import { OF_THINKING } from "../wires/wire.ts";
import { addPiece, type CallPiece, type PartialCall, wholeCalls } from "./calls.ts";

interface Chunk {
  error?: unknown;
  usage?: JSONObject | null;
  choices?: { delta?: Delta | null; finish_reason?: string | null }[] | null;
}

interface Delta {
  content?: unknown;
  refusal?: unknown;
  /** Servers call thinking by one name or the other, and some refuse the name that they do not use. */
  reasoning_content?: unknown;
  reasoning?: unknown;
  /** OpenRouter's, which hold the signatures that the model behind it needs to have back. */
  reasoning_details?: unknown;
  tool_calls?: CallPiece[] | null;
  /** The pages that a search found. */
  annotations?: unknown;
}

type Prose = { type: "text-delta" | "reasoning-delta"; delta: string };

/** A stream that gives no reason for its end has no `finish`, by which the reader knows that it was cut off. */
export async function* chatEvents(body: Readable): AsyncGenerator<LanguageModelV4StreamPart> {
  const eventsIn = eventReader();
  const calls: PartialCall[] = [];
  const thinking: { field?: string; details?: JSONObject[] } = {};
  let usage: JSONObject = {};
  let reason: string | undefined;
  let hasRefused = false;
  /** The part that is being written. Text and thinking may take turns, and each turn is a part. */
  const part = { id: 0, type: "" };

  for await (const bytes of body) {
    for (const data of eventsIn(bytes)) {
      const chunk: Chunk = Object(JSON.parse(data));
      if (chunk.usage) {
        usage = chunk.usage;
        yield { type: "raw", rawValue: chunk };
      }
      if (chunk.error) yield { type: "error", error: chunk.error };
      if (!chunk.choices && !chunk.usage) throw new Error(`the stream has an event of no known kind: ${data}`);
      const choice = chunk.choices?.[0];
      reason = choice?.finish_reason || reason;
      const delta = choice?.delta;
      if (!delta) continue;

      hasRefused ||= isText(delta.refusal);
      if (delta.reasoning && !delta.reasoning_content) thinking.field = "reasoning";
      for (const piece of listIn(delta.reasoning_details)) thinking.details = withDetail(thinking.details, piece);
      for (const prose of proseIn(delta)) {
        if (prose.type !== part.type) part.id++;
        part.type = prose.type;
        yield { ...prose, id: String(part.id) };
      }
      for (const { url_citation } of listIn(delta.annotations)) {
        const { url, title } = Object(url_citation);
        if (isText(url))
          yield { type: "source", sourceType: "url", id: "", url, title: isText(title) ? title : undefined };
      }
      for (const piece of delta.tool_calls ?? []) {
        if (part.type === "reasoning-delta") part.type = "";
        yield { type: "tool-input-delta", id: "", delta: addPiece(calls, piece) };
      }
    }
  }

  if (!reason) return;
  yield* wholeCalls(calls);
  yield {
    type: "finish",
    finishReason: { unified: unified(reason, hasRefused), raw: reason },
    usage: usageOf(usage),
    providerMetadata: thinking.field || thinking.details ? { [OF_THINKING]: thinking } : {},
  };
}

/** Returns a function that takes the next bytes, and gives the data of the events that they complete. */
function eventReader(): (bytes: Buffer) => string[] {
  const decoder = new StringDecoder();
  const events: string[] = [];
  const parser = createParser({
    maxBufferSize: 2 * MOST_REPLY_CHARS,
    onEvent({ data }) {
      if (data && data !== "[DONE]") events.push(data);
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge();
    },
  });
  return (bytes) => {
    parser.feed(decoder.write(bytes));
    return events.splice(0);
  };
}

function proseIn({ reasoning_content, reasoning, content, refusal }: Delta): Prose[] {
  const found: Prose[] = [];
  function add(type: Prose["type"], delta: unknown): void {
    if (isText(delta)) found.push({ type, delta });
  }
  add("reasoning-delta", reasoning_content || reasoning);
  add("text-delta", content);
  // Mistral's content is a list, with its thinking in it.
  for (const { type, text, thinking } of listIn(content)) {
    if (type === "text") add("text-delta", text);
    if (type === "thinking") for (const thought of listIn(thinking)) add("reasoning-delta", thought.text);
  }
  add("text-delta", refusal);
  return found;
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

function listIn(value: unknown): JSONObject[] {
  return Array.isArray(value) ? value.map(Object) : [];
}

/** The text of one detail streams in pieces, and its signature comes last. */
function withDetail(details: JSONObject[] = [], piece: JSONObject): JSONObject[] {
  const last = details.at(-1);
  const key = piece.type === "reasoning.summary" ? "summary" : "text";
  const goesOn = last?.type === piece.type && last?.index === piece.index && !last?.signature;
  if (!last || !goesOn || piece.type === "reasoning.encrypted") return [...details, piece];
  const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
  return details.with(-1, { ...last, ...given, [key]: `${last[key] ?? ""}${piece[key] ?? ""}` });
}

function unified(reason: string, hasRefused: boolean): LanguageModelV4FinishReason["unified"] {
  if (reason === "content_filter" || (reason === "stop" && hasRefused)) return "content-filter";
  return reason === "length" ? "length" : "stop";
}

function usageOf(raw: JSONObject): LanguageModelV4Usage {
  const count = (given: unknown) => Number(given) || 0;
  const { cached_tokens, cache_write_tokens } = Object(raw.prompt_tokens_details);
  return {
    inputTokens: {
      total: count(raw.prompt_tokens),
      noCache: undefined,
      cacheRead: count(cached_tokens),
      cacheWrite: count(cache_write_tokens),
    },
    outputTokens: { total: count(raw.completion_tokens), text: undefined, reasoning: undefined },
    raw,
  };
}
