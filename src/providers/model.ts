import type { Part, StopReason, Tokens, ToolSpec, Turn } from "../core/conversation.ts";
import type { ModelFields } from "../core/definition.ts";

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
}

export interface Listener {
  /** Whose call it is, for a provider that keeps files. */
  agentId?: string;
  signal: AbortSignal;
  /** Called for every sign of life from the provider, with the text if there is some. */
  onProgress(delta?: { type: "text" | "thinking" | "call"; text: string }): void;
}

export interface ModelReply {
  parts: Part[];
  stop: StopReason;
  /** Left out if the provider reported none. */
  tokens?: Tokens | undefined;
  /** What it cost, where the price of its tokens is not the whole of that. */
  usd?: number;
}

/** One model of one provider. Retry, fallback, slots and budgets are the engine's, and wrap it. */
export interface Model {
  /** The provider's name in the config. */
  provider: string;
  id: string;
  contextWindow: number;
  /** The output cap when the agent sets none. */
  defaultMaxTokens: number;
  maxConcurrent: number;
  silenceMs: number;
  /** What these tokens cost in USD, or undefined if the price is not known. */
  cost(tokens: Tokens): number | undefined;
  /** Makes one attempt. Throws a `ProviderError`, or the signal's reason. */
  call(request: ModelRequest, listener: Listener): Promise<ModelReply>;
  /** Searches the web, if it can. The request's one turn is the JSON of a call of `SEARCH_TOOL`. */
  search?: Model["call"];
}

/** The tool that a model with `search` may call, if the agent has the tool `under`, whose rules it follows. */
export const SEARCH_TOOL = { name: "web_search", under: "web_fetch" };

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
 * `overflow`: the thread is too long. `bad_request`: nothing will help.
 */
export type Fault = "outage" | "rate_limit" | "refused" | "overflow" | "bad_request";

export class ProviderError extends Error {
  override readonly name = "ProviderError";
  readonly fault: Fault;
  readonly retryAfterMs: number | undefined;
  /** Whether the provider may have begun the work, and so may bill for it. */
  readonly billable: boolean;

  constructor(fault: Fault, message: string, more: { retryAfterMs?: number | undefined; billable?: boolean } = {}) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = more.retryAfterMs;
    this.billable = more.billable ?? false;
  }
}
