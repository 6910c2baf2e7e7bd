/** What a provider says that a call used. */
import type { LanguageModelV4Usage } from "@ai-sdk/provider";
import type { Tokens } from "../core/conversation.ts";

export function tokensOf({ inputTokens, outputTokens, raw }: LanguageModelV4Usage): Tokens | undefined {
  const { total: input, cacheRead = 0, cacheWrite = 0 } = inputTokens;
  if (!input || input < 0) return undefined;
  const cache_read = Math.min(cacheRead, input);
  // Some OpenAI-compatible servers count thinking in the total alone.
  const output = Math.max(outputTokens.total ?? 0, (Number(raw?.total_tokens) || 0) - input, 0);
  return { input, cache_read, cache_write: Math.min(cacheWrite, input - cache_read), output };
}

/** OpenRouter gives the cost. With a key of the user's own, that is only its fee, and the rest is apart. */
export function costOf({ raw }: LanguageModelV4Usage): number | undefined {
  if (typeof raw?.cost !== "number" || raw.cost < 0) return undefined;
  return raw.cost + ((raw.is_byok && Number(Object(raw.cost_details).upstream_inference_cost)) || 0);
}

/** The usage so far in one event of any wire's stream. The SDKs give it only for a stream that ends well. */
export function usageIn(event: unknown): Tokens | undefined {
  const { usage, message, response, usageMetadata } = Object(event);
  const given = usage ?? message?.usage ?? response?.usage ?? usageMetadata;
  if (!given) return undefined;
  const sum = (...names: string[]) => names.reduce((total, name) => total + Math.max(0, Number(given[name]) || 0), 0);
  const cache_read = sum("cache_read_input_tokens");
  const cache_write = sum("cache_creation_input_tokens");
  const input = sum("input_tokens", "prompt_tokens", "promptTokenCount") + cache_read + cache_write;
  const output = sum("output_tokens", "completion_tokens", "candidatesTokenCount", "thoughtsTokenCount");
  return input ? { input, cache_read, cache_write, output } : undefined;
}
