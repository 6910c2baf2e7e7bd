/** From the AI SDK's messages to those of Ollama's `/api/chat`, and from its stream of JSON lines back. */
import type { LanguageModelV4FinishReason, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { resultText } from "../prompt.ts";
import type { Message } from "../wires/wire.ts";

interface ChatCall {
  id?: string;
  function: { name: string; arguments?: unknown };
}

interface ChatMessage {
  role: string;
  content: string;
  thinking?: string;
  images?: string[];
  tool_calls?: ChatCall[];
  tool_name?: string;
  tool_call_id?: string;
}

interface ChatChunk {
  error?: unknown;
  message?: Partial<ChatMessage>;
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

const UNSEEN = "[The image was left out: this model cannot see it.]";

export function chatMessages(message: Message, canSee: boolean): ChatMessage[] {
  if (message.role === "system") return [{ role: "system", content: message.content }];
  const results: ChatMessage[] = [];
  const texts: string[] = [];
  const said: ChatMessage = { role: message.role, content: "" };
  for (const part of message.content) {
    if (part.type === "text") {
      texts.push(part.text);
    } else if (part.type === "reasoning") {
      said.thinking = (said.thinking ?? "") + part.text;
    } else if (part.type === "file") {
      if (canSee && part.data.type === "data") said.images = [...(said.images ?? []), String(part.data.data)];
      else texts.push(UNSEEN);
    } else if (part.type === "tool-call") {
      said.tool_calls ??= [];
      said.tool_calls.push({ id: part.toolCallId, function: { name: part.toolName, arguments: part.input } });
    } else if (part.type === "tool-result") {
      const { toolName: tool_name, toolCallId: tool_call_id } = part;
      results.push({ role: "tool", content: resultText(part.output), tool_name, tool_call_id });
    }
  }
  return message.role === "tool" ? results : [{ ...said, content: texts.join("\n") }];
}

/** A stream that ends before the last chunk has no `finish`, by which the reader knows that it was cut off. */
export async function* chatEvents(response: Response): AsyncGenerator<LanguageModelV4StreamPart> {
  for await (const line of linesOf(response)) {
    const { error, message, done, done_reason, prompt_eval_count, eval_count }: ChatChunk = JSON.parse(line);
    if (error) yield { type: "error", error: { error } };
    if (message?.thinking) yield { type: "reasoning-delta", id: "thinking", delta: message.thinking };
    if (message?.content) yield { type: "text-delta", id: "text", delta: message.content };
    for (const { id = "", function: called } of message?.tool_calls ?? []) {
      yield { type: "tool-call", toolCallId: id, toolName: called.name, input: JSON.stringify(called.arguments ?? {}) };
    }
    if (!done) continue;
    yield {
      type: "finish",
      finishReason: finishReason(done_reason),
      usage: {
        inputTokens: { total: prompt_eval_count, noCache: prompt_eval_count, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: eval_count, text: undefined, reasoning: undefined },
      },
    };
  }
}

function finishReason(raw: string | undefined): LanguageModelV4FinishReason {
  return { unified: raw === "length" ? "length" : "stop", raw };
}

async function* linesOf({ body }: Response): AsyncGenerator<string> {
  let rest = "";
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter((line) => line.trim());
  }
  if (rest.trim()) yield rest;
}
