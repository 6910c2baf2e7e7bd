import type { Tokens } from "../core/conversation.ts";
import { toMs } from "../core/duration.ts";
import { isScripted, type Link } from "./chain.ts";
import type { ProviderSetup } from "./entries.ts";
import type { Model, ModelReply, SearchFee } from "./model.ts";

export type Traits = Omit<Model, "call">;

const WINDOW = 128_000;
/** Until the server says what it has. */
const OLLAMA_WINDOW = 32_768;
const ANTHROPIC_CACHE_WRITE = 1.25;
/** The price list's name for each maker whose own API we speak. */
const MAKERS: Record<string, string> = {
  anthropic: "anthropic",
  claude_max: "anthropic",
  openai: "openai",
  gemini: "google",
};

export async function traitsOf(link: Link): Promise<Traits> {
  const { entry, id } = link;
  const isLocal = isLocalOllama(link);
  const isFree = isLocal || isScripted(entry);
  const maker = entry.supplied?.provider.split(".")[0] ?? MAKERS[entry.type ?? ""];
  const needsNothing = entry.prices && entry.context_window && entry.type === "openai_compat";
  const listed = isFree || needsNothing ? undefined : await (await import("./price-list.ts")).lookUp(link, maker);
  const window = entry.context_window ?? listed?.window ?? (isLocal ? OLLAMA_WINDOW : WINDOW);
  // The list has no output limits, but each of these makers' models with a window past 128,000 can write this much.
  const writesLong = listed && Object.values(MAKERS).includes(listed.seller) && (listed.window ?? Infinity) > WINDOW;
  return {
    provider: entry.name,
    id,
    contextWindow: window,
    dearFrom: listed?.dearFrom,
    pricedAs: entry.prices ? undefined : listed?.pricedAs,
    searchFee: searchFeeOf(link),
    hasDialects: entry.type === "openai_compat",
    defaultMaxTokens: outputCap(window, writesLong ? 32_000 : undefined),
    maxConcurrent: entry.max_concurrent ?? 16,
    // A local server says nothing while it loads a model, serves others in line, or reads the prompt.
    silenceMs: toMs(entry.silence_timeout ?? (isLocal ? "30m" : "10m")),
    cost: configuredCost(entry) ?? listed?.cost ?? (() => (isFree ? 0 : undefined)),
  };
}

/** List prices, for the providers that search the web themselves. */
function searchFeeOf({ entry: { type, base_url = "", web_search }, id }: Link): SearchFee | undefined {
  if (web_search === false) return undefined;
  if (type === "anthropic" || type === "openai") return { usd: 0.01, expected: 1 };
  // Gemini cannot be held to a number of queries, so many are reserved.
  if (type === "gemini")
    return /gemini-2\./.test(id) ? { usd: 0.035, expected: 1, isFlat: true } : { usd: 0.014, expected: 20 };
  const isOpenRouter = web_search ?? /(^|\.)openrouter\.ai$/.test(URL.parse(base_url)?.hostname ?? "");
  // OpenRouter reports what a call cost, so this is only what is reserved.
  return type === "openai_compat" && isOpenRouter ? { usd: 0.02, expected: 1 } : undefined;
}

export function outputCap(window: number, most = 8192): number {
  return Math.min(most, Math.ceil(window / 4));
}

/** Ollama also passes calls on to its paid service. */
export function isLocalOllama({ entry, id }: Link): boolean {
  return (
    entry.type === "ollama" && !/[:-]cloud$/.test(id) && URL.parse(entry.base_url ?? "")?.hostname !== "ollama.com"
  );
}

function configuredCost({ prices, type }: ProviderSetup): Model["cost"] | undefined {
  if (!prices) return undefined;
  const { input, output, cache_read = input } = prices;
  const cache_write = prices.cache_write ?? input * (MAKERS[type ?? ""] === "anthropic" ? ANTHROPIC_CACHE_WRITE : 1);
  return (used) => {
    const cached = used.cache_read * cache_read + used.cache_write * cache_write;
    return ((used.input - used.cache_read - used.cache_write) * input + cached + used.output * output) / 1e6;
  };
}

/** A model with no price takes a cautious one from the first cost that its provider reports, so that budgets hold. */
export function learnPrice(traits: Traits, { tokens, usd }: ModelReply): void {
  if (!tokens || !usd || traits.cost(tokens) !== undefined) return;
  // Output costs about five times as much as input.
  const weight = ({ input, output }: Tokens) => input + 5 * output;
  traits.cost = (used) => (2 * usd * weight(used)) / weight(tokens);
}
