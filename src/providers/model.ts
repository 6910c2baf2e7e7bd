import type { Part, StopReason, Tokens, ToolSpec, Turn } from "../core/conversation.ts";
import type { ModelFields } from "../core/definition.ts";
import type { Quirks } from "../core/repairs.ts";

export interface ModelRequest {
  /** Empty for none. */
  system: string;
  /** Well formed: each assistant turn with calls is followed by one tool turn that answers them all, in order. */
  turns: readonly Turn[];
  /** The same array from call to call, while the tools stay the same. */
  tools: readonly ToolSpec[];
  maxTokens: number;
  temperature?: number | undefined;
  reasoning?: ModelFields["reasoning"];
  /** The JSON Schema that an answer must match. The system text gives it too, for a provider that cannot enforce it. */
  schema?: Record<string, unknown> | undefined;
  /** The same for all the requests of one conversation, so that they can reach the same cache. */
  cacheKey?: string | undefined;
  quirks?: Quirks | undefined;
  /** Set for `Model.search`: the model is to search the web for this, with its provider's own tool. */
  search?: SearchInput | undefined;
}

export interface SearchInput {
  query: string;
  allowed_domains?: string[] | undefined;
  blocked_domains?: string[] | undefined;
}

export interface Listener {
  /** Whose call it is, for a provider that keeps files. */
  agentId?: string;
  signal: AbortSignal;
  /** Called for every sign of life from the provider, with the text if there is some. */
  onProgress(delta?: { type: "text" | "thinking" | "call"; text: string }): void;
  /** Hears whether the request has left this machine. If it is never called, the request is taken to have. */
  onSent?(isSent: boolean): void;
}

export interface ModelReply {
  parts: Part[];
  stop: StopReason;
  /** Left out if the provider reported none. */
  tokens?: Tokens | undefined;
  /** What it cost, where the price of its tokens is not the whole of that. */
  usd?: number | undefined;
  /** For a search, the pages that the provider says it found. */
  sources?: { url: string; title?: string | undefined }[];
}

/** One model of one provider. Retry, fallback, slots and budgets are the engine's, and wrap it. */
export interface Model {
  /** The provider's name in the config. */
  provider: string;
  id: string;
  contextWindow: number;
  /** The size of input from which a call is priced higher, if there is one. */
  dearFrom?: number | undefined;
  /** Set if its price is a guess, from the listed model with this id. */
  pricedAs?: string | undefined;
  /** Whether it speaks chat completions, whose servers differ in the names of some fields. */
  hasDialects?: boolean;
  /** The output cap when the agent sets none. */
  defaultMaxTokens: number;
  maxConcurrent: number;
  silenceMs: number;
  /** What these tokens cost in USD, or undefined if the price is not known. */
  cost(tokens: Tokens): number | undefined;
  /** Makes one attempt. Throws a `ProviderError`, or the signal's reason. */
  call(request: ModelRequest, listener: Listener): Promise<ModelReply>;
  /** Searches the web for `request.search`, if it can. */
  search?: Model["call"];
  /** What its provider charges for that, beside tokens. A model that shows a search tool of its own has none. */
  searchFee?: SearchFee | undefined;
}

export interface SearchFee {
  /** For each query that the provider runs. */
  usd: number;
  /** How many of those are reserved. */
  expected: number;
  /** It is charged once, however many queries there are. */
  isFlat?: boolean;
}

/** The tool that a model with `search` may call. It is in no set, as it costs money. */
export const SEARCH_TOOL = {
  name: "web_search",
  description: "Search the web. Returns a summary, and links for web_fetch.",
};

export interface ProviderStatus {
  name: string;
  type: string | undefined;
  /** Whether the config or the environment mentions it. If not, its being unusable is no fault. */
  configured: boolean;
  usable: boolean;
  /** The model that it uses unless told another. */
  model?: string;
  /** Why it is not usable, or is likely to fail for now, and what to do. */
  problem?: string | undefined;
}

export interface Providers {
  statuses(): Promise<ProviderStatus[]>;
  /** What the owner should hear before a run with these fields, such as which model ATN has chosen. Throws as `chain`. */
  notice(fields: Pick<ModelFields, "provider" | "model">): Promise<string | undefined>;
  /** The fallback chain that these fields stand for, never empty. Throws an `AtnError` that says what to set. */
  chain(fields: Pick<ModelFields, "provider" | "model">): Promise<Model[]>;
}

/**
 * `outage`: try again, then the next provider. `rate_limit`: the same, and pause everyone.
 * `refused`: a bad key or a spent quota, where only the next provider can help.
 * `overflow`: the request is too long. `bad_request`: something in it is not accepted. Both are repaired.
 * `bad_reply`: the model did not finish its reply, and may do better if it is asked again.
 * `policy`: the provider will not answer what was asked, which counts as the model's refusal.
 * `not_found`: the model or the address is wrong, and nothing will help.
 */
export type Fault =
  "outage" | "rate_limit" | "refused" | "overflow" | "bad_request" | "bad_reply" | "policy" | "not_found";

export class ProviderError extends Error {
  override readonly name = "ProviderError";
  readonly fault: Fault;
  readonly retryAfterMs: number | undefined;
  /** Whether the provider may have begun the work, and so may bill for it. */
  readonly billable: boolean;
  /** What the provider said that it had used by then. */
  readonly tokens: Tokens | undefined;

  constructor(
    fault: Fault,
    message: string,
    more: Partial<Pick<ProviderError, "retryAfterMs" | "billable" | "tokens">> = {},
  ) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = more.retryAfterMs;
    this.billable = more.billable ?? false;
    this.tokens = more.tokens;
  }
}

/** Many times what any output cap allows. */
export const MOST_REPLY_CHARS = 4_000_000;

export function tooLarge(): ProviderError {
  const message = "the reply is over 4 million characters, so the server does not keep to the output cap";
  return new ProviderError("refused", message, { billable: true });
}
