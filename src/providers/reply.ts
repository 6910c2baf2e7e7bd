/** From the AI SDK's stream to a whole reply. */
import type {
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
  SharedV4ProviderMetadata,
} from "@ai-sdk/provider";
import { callsOf, type Part, type StopReason, type Tokens } from "../core/conversation.ts";
import { thinkingAsItComes, withThinkingApart } from "./inline-thinking.ts";
import { type Listener, MOST_REPLY_CHARS, type ModelReply, ProviderError, tooLarge } from "./model.ts";
import { costOf, tokensOf, usageIn } from "./usage.ts";
import { OF_THINKING } from "./wires/wire.ts";

type Prose = Extract<Part, { text: string }>;

/** The provider itself said, inside the stream, that the call had failed. So it has stopped work on it. */
export class ReportedFailure extends Error {
  readonly tokens: Tokens | undefined;
  readonly hadOutput: boolean;

  constructor(cause: unknown, tokens: Tokens | undefined, hadOutput: boolean) {
    super("the provider reported a failure", { cause });
    this.tokens = tokens;
    this.hadOutput = hadOutput;
  }
}

/** Gemini's reasons for a reply that is not whole. */
const UNFINISHED = /^(OTHER|LANGUAGE|FINISH_REASON_UNSPECIFIED|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS)$|MALFORMED_/;
/** OpenRouter, DeepSeek and vLLM say so when the work behind them failed. */
const BROKEN = /^(error|insufficient_system_resource|abort)$/;

/** Throws a `ReportedFailure`, or another error if the stream ends before the reply does. */
export async function readReply(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  listener: Listener,
): Promise<ModelReply> {
  const parts: Part[] = [];
  const open = { text: new Map<string, Prose>(), thinking: new Map<string, Prose>() };
  let finish: Extract<LanguageModelV4StreamPart, { type: "finish" }> | undefined;
  let used: Tokens | undefined;
  let hadOutput = false;
  const shown = thinkingAsItComes();
  const size = { streamed: 0, calls: 0 };

  function measure(kind: keyof typeof size, text: string): void {
    hadOutput ||= Boolean(text);
    size[kind] += text.length;
    if (size[kind] > MOST_REPLY_CHARS) throw tooLarge();
  }

  for await (const event of stream) {
    listener.signal.throwIfAborted();
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "thinking";
        let part = open[type].get(event.id);
        if (!part) {
          part = { type, text: "" };
          open[type].set(event.id, part);
          parts.push(part);
        }
        keep(part, event.providerMetadata);
        if (event.type.endsWith("end")) open[type].delete(event.id);
        const text = "delta" in event ? event.delta : "";
        part.text += text;
        measure("streamed", text);
        listener.onProgress(text ? { type: type === "text" ? shown(text) : type, text } : undefined);
        break;
      }
      case "tool-input-delta":
        measure("streamed", event.delta);
        listener.onProgress({ type: "call", text: event.delta });
        break;
      case "tool-call": {
        listener.onProgress();
        measure("calls", event.input);
        if (event.providerExecuted) break;
        const { toolCallId: id, toolName: name, input, providerMetadata } = event;
        parts.push(keep({ type: "call", id, name, input: input.trim() || "{}" }, providerMetadata));
        break;
      }
      case "raw":
        used = usageIn(event.rawValue) ?? used;
        break;
      case "error":
        throw isSaid(event.error) ? new ReportedFailure(event.error, used, hadOutput) : event.error;
      case "finish":
        finish = event;
        break;
      default:
        listener.onProgress();
    }
  }

  const { unified, raw } = finish?.finishReason ?? {};
  if (!finish || unified === "interrupted" || (!raw && (unified === "other" || unified === "error"))) {
    throw new Error("the reply was cut off");
  }
  const tokens = tokensOf(finish.usage);
  const ending = `the reply broke off with ${raw}`;
  // Gemini also gives OTHER as its reason for blocking a prompt.
  if (unified !== "content-filter" && UNFINISHED.test(raw ?? ""))
    throw new ProviderError("bad_reply", ending, { billable: true, tokens });
  if (unified === "error" || BROKEN.test(raw ?? "")) throw new ReportedFailure(new Error(ending), tokens, hadOutput);

  const learnt = finish.providerMetadata?.[OF_THINKING];
  if (learnt && !parts.some(({ type }) => type === "thinking")) parts.unshift({ type: "thinking", text: "" });
  for (const part of parts) if (learnt && part.type === "thinking") keep(part, { [OF_THINKING]: learnt });
  return {
    parts: withThinkingApart(parts).filter((part) => part.type === "call" || part.text || part.provider_data),
    stop: stopOf(finish.finishReason, parts),
    tokens,
    usd: costOf(finish.usage),
  };
}

/** Whether an error is the provider's own word, and not that of an SDK that could not read the stream. */
function isSaid(error: unknown): boolean {
  return !(error instanceof Error) || "statusCode" in error;
}

function keep(part: Part, metadata: SharedV4ProviderMetadata | undefined): Part {
  for (const [name, data] of Object.entries(metadata ?? {})) {
    const given = Object.entries(data ?? {}).filter(([, value]) => value !== undefined && value !== null);
    if (!given.length) continue;
    part.provider_data ??= {};
    part.provider_data[name] = { ...part.provider_data[name], ...Object.fromEntries(given) };
  }
  return part;
}

function stopOf({ unified }: LanguageModelV4FinishReason, parts: Part[]): StopReason {
  if (unified === "length") return "length";
  if (unified === "content-filter") return "refusal";
  return callsOf(parts).length ? "tool_calls" : "end";
}
