import {
  APICallError,
  type LanguageModelV4,
  type LanguageModelV4CallOptions,
  type LanguageModelV4FinishReason,
  type LanguageModelV4Reasoning,
  type LanguageModelV4StreamPart,
  type LanguageModelV4Text,
  type LanguageModelV4ToolCall,
} from "@ai-sdk/provider";
import { z } from "zod";
import type { StopReason } from "../core/conversation.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { head } from "../core/text.ts";
import { readRequest, SCRIPTED, type ScriptedRequest } from "./request.ts";

const CHARACTERS_A_TOKEN = 4;
const TOKENS_A_FILE = 1000;
const Count = z.number().int().min(0);

export const Reply = z
  .strictObject({
    text: z.string(),
    thinking: z.string(),
    /** An `input` that is a string is sent as written, so it can be broken JSON. */
    calls: z.array(z.strictObject({ name: z.string(), input: z.unknown().optional() })),
    /** In place of the estimate. `false` reports none. */
    usage: z.union([
      z.literal(false),
      z.strictObject({ input: Count, output: Count, cache_read: Count, cache_write: Count }).partial(),
    ]),
    stop: z.enum(["end", "tool_calls", "length", "refusal"]),
    /** Fails the call as an HTTP API would. Text alone is a 400. `retry_after` is in seconds. */
    error: z.union([
      z.string(),
      z.strictObject({
        status: z.number().int().min(400).max(599),
        message: z.string().optional(),
        retry_after: z.number().min(0).optional(),
      }),
    ]),
  })
  .partial();
export type Reply = z.infer<typeof Reply>;
type Content = LanguageModelV4Text | LanguageModelV4Reasoning | LanguageModelV4ToolCall;

/** What a scripted model says in one turn: text, or tool calls, thinking, usage or an error. */
export type ScriptedReply = string | Reply;

/** A list is played by turn, and its last reply repeats. */
export type Script = readonly ScriptedReply[] | ((request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>);

/** An AI SDK language model that plays a script, and keeps what it was sent. */
export interface ScriptedModel extends LanguageModelV4 {
  /** Every request so far, oldest first. */
  readonly requests: ScriptedRequest[];
}

const FINISH: Record<StopReason, LanguageModelV4FinishReason["unified"]> = {
  end: "stop",
  tool_calls: "tool-calls",
  length: "length",
  refusal: "content-filter",
};

/** A language model that says what it is told to. With `record: false` it keeps no requests, for a long run. */
export function scriptedModel(script: Script, { record = true } = {}): ScriptedModel {
  if (typeof script !== "function" && !(Array.isArray(script) && script.length)) {
    throw new AtnError("invalid", "scriptedModel takes a list of one or more replies, or a function that returns one");
  }
  const requests: ScriptedRequest[] = [];

  async function doGenerate(options: LanguageModelV4CallOptions) {
    const request = readRequest(options);
    request.signal.throwIfAborted();
    if (record) requests.push(request);
    const reply = await play(script, request);
    if (reply.error !== undefined) throw failure(reply.error);

    const whole = contentOf(reply, request.turn);
    const content = within(whole, request.maxTokens * CHARACTERS_A_TOKEN);
    const natural = sizeOf(content) < sizeOf(whole) ? "length" : reply.calls?.length ? "tool_calls" : "end";
    const stop = natural === "length" ? natural : (reply.stop ?? natural);
    const {
      input = inputTokens(options, request),
      output = Math.ceil(sizeOf(content) / CHARACTERS_A_TOKEN),
      cache_read = 0,
      cache_write = 0,
    } = reply.usage === false ? { input: 0, output: 0 } : (reply.usage ?? {});
    const usage = {
      inputTokens: {
        total: input,
        noCache: input - cache_read - cache_write,
        cacheRead: cache_read,
        cacheWrite: cache_write,
      },
      outputTokens: { total: Math.min(output, request.maxTokens), text: undefined, reasoning: undefined },
    };
    return { content, usage, finishReason: { unified: FINISH[stop], raw: stop }, warnings: [] };
  }

  async function doStream(options: LanguageModelV4CallOptions) {
    const { content, usage, finishReason, warnings } = await doGenerate(options);
    const events: LanguageModelV4StreamPart[] = [
      { type: "stream-start", warnings },
      ...content.flatMap(eventsOf),
      { type: "finish", usage, finishReason },
    ];
    return { stream: ReadableStream.from(events) };
  }

  return {
    specificationVersion: "v4",
    provider: SCRIPTED,
    modelId: "scripted",
    supportedUrls: {},
    requests,
    doGenerate,
    doStream,
  };
}

async function play(script: Script, request: ScriptedRequest): Promise<Reply> {
  try {
    const reply = await (typeof script === "function"
      ? script(request)
      : script[Math.min(request.turn, script.length - 1)]);
    return typeof reply === "string" ? { text: reply } : parse(Reply, reply);
  } catch (cause) {
    request.signal.throwIfAborted();
    // A fault in the script must fail the test at once, and not pass for an outage that is worth retrying.
    throw new AtnError("invalid", `the script failed at turn ${request.turn}: ${messageOf(cause)}`, { cause });
  }
}

/** A provider does not count an image by the length of its base64. */
function inputTokens({ prompt, tools }: LanguageModelV4CallOptions, { media }: ScriptedRequest): number {
  const encoded = media.reduce((sum, { base64 }) => sum + base64.length, 0);
  const characters = JSON.stringify([prompt, tools]).length - encoded;
  return Math.ceil(characters / CHARACTERS_A_TOKEN) + media.length * TOKENS_A_FILE;
}

function failure(error: NonNullable<Reply["error"]>): APICallError {
  const {
    status,
    message = "a scripted error",
    retry_after,
  } = typeof error === "string" ? { status: 400, message: error } : error;
  const responseHeaders = retry_after === undefined ? undefined : { "retry-after": String(retry_after) };
  return new APICallError({ message, statusCode: status, responseHeaders, url: SCRIPTED, requestBodyValues: {} });
}

function contentOf({ thinking, text, calls = [] }: Reply, turn: number): Content[] {
  const content: Content[] = [];
  if (thinking) content.push({ type: "reasoning", text: thinking });
  if (text) content.push({ type: "text", text });
  for (const [index, { name, input = {} }] of calls.entries()) {
    const json = typeof input === "string" ? input : JSON.stringify(input);
    content.push({ type: "tool-call", toolCallId: `call_${turn}_${index}`, toolName: name, input: json });
  }
  return content;
}

function sizeOf(content: Content[]): number {
  return content.reduce((sum, part) => sum + (part.type === "tool-call" ? part.input : part.text).length, 0);
}

/** Cuts a reply short as an output cap does, even in the middle of a call. */
function within(content: Content[], characters: number): Content[] {
  let left = characters;
  return content.flatMap((part) => {
    const room = left;
    left -= sizeOf([part]);
    if (room <= 0) return [];
    return part.type === "tool-call"
      ? { ...part, input: head(part.input, room) }
      : { ...part, text: head(part.text, room) };
  });
}

function eventsOf(part: Content): LanguageModelV4StreamPart[] {
  if (part.type === "tool-call") return [part];
  const id = part.type;
  return [
    { type: `${id}-start`, id },
    { type: `${id}-delta`, id, delta: part.text },
    { type: `${id}-end`, id },
  ];
}
