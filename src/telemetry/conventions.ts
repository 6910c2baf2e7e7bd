/** What traces and metrics share: whose they are, and the GenAI conventions' names for a model call. */
import type { Attributes } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import type { Config } from "../core/config.ts";
import type { Tokens } from "../core/conversation.ts";
import type { StoredEvent } from "../core/events.ts";
import type { Store } from "../store/store.ts";

export interface Source {
  store: Store;
  resource: Resource;
  scope: { name: string; version: string };
  capture: boolean;
}

export const TOKEN_NAMES = Object.entries({
  input: "input_tokens",
  output: "output_tokens",
  cache_read: "cache_read.input_tokens",
  cache_write: "cache_write.input_tokens",
}) as [keyof Tokens, string][];

/** A provider of any other type goes by its name in the config. */
const PROVIDER_NAMES = new Map([
  ["anthropic", "anthropic"],
  ["claude_max", "anthropic"],
  ["gemini", "gcp.gemini"],
  ["ollama", "ollama"],
  ["openai", "openai"],
]);

/** The data of `model.completed`, `model.retried` and `model.failed`. */
export interface ModelCall {
  provider: string;
  model: string;
  duration_ms?: number;
  stop?: string;
  tokens?: Tokens;
  cost_usd?: number | null;
  entry_id?: number;
  fault?: string;
  error?: string;
}

export function modelCallIn({ type, data }: StoredEvent): ModelCall | undefined {
  return ["model.completed", "model.retried", "model.failed"].includes(type) ? Object(data) : undefined;
}

export function modelAttributes({ provider, model }: ModelCall, config: Config): Attributes {
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": PROVIDER_NAMES.get(config.providers[provider]?.type ?? provider) ?? provider,
    "gen_ai.request.model": model,
  };
}
