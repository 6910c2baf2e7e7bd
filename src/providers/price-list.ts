/** What the bundled price list says of a model, or of its family if the model is newer than the list. */
import { calcPrice, findProvider, type ModelInfo, type Provider } from "@pydantic/genai-prices";
import type { Tokens } from "../core/conversation.ts";
import type { Link } from "./chain.ts";
import type { Model } from "./model.ts";

export interface Listing extends Pick<Model, "cost" | "dearFrom" | "pricedAs"> {
  seller: string;
  window: number | undefined;
}

/** A new model is priced at this many times the dearest of its newest relatives. */
const CAUTION = 2;
const RELATIVES = 5;
const SAMPLE: Tokens = { input: 10_000, cache_read: 0, cache_write: 0, output: 1000 };

/** `maker` is the list's name for the provider's own API, if it is one. */
export function lookUp({ entry, id }: Link, maker: string | undefined): Listing | undefined {
  // A model's name alone says nothing of its price: the same weights may be served by anyone, or at home.
  const seller =
    (entry.base_url && findProvider({ providerApiUrl: entry.base_url })) ||
    (maker && findProvider({ providerId: maker }));
  if (!seller) return undefined;
  const model = calcPrice({}, id, { provider: seller })?.model;
  const familyWindow = () => relativesOf(id, seller).find((each) => each.context_window)?.context_window;
  if (model) return { ...listingOf(seller, model), window: model.context_window ?? familyWindow() };

  const priced = relativesOf(id, seller).map((relative) => ({ ...listingOf(seller, relative), pricedAs: relative.id }));
  const [dearest] = priced.sort((a, b) => (b.cost(SAMPLE) ?? 0) - (a.cost(SAMPLE) ?? 0));
  if (!dearest?.cost(SAMPLE)) return undefined;
  const cost = (tokens: Tokens) => CAUTION * Math.max(...priced.map((each) => each.cost(tokens) ?? 0));
  return { ...dearest, window: familyWindow(), cost };
}

function listingOf(seller: Provider, model: ModelInfo): Omit<Listing, "window"> {
  // With one model left to choose from, a price costs a third of the time.
  const provider = { ...seller, models: [{ ...model, match: { equals: "it" } }] };
  const price = ({ input, cache_read, cache_write, output }: Tokens) =>
    calcPrice(
      { input_tokens: input, cache_read_tokens: cache_read, cache_write_tokens: cache_write, output_tokens: output },
      "it",
      { provider },
    );
  const input = price(SAMPLE)?.model_price.input_mtok;
  const tier = typeof input === "object" ? input.tiers.find((each) => each.price > input.base) : undefined;
  return { seller: seller.id, cost: (tokens) => price(tokens)?.total_price, dearFrom: tier?.start };
}

/** The listed models whose names are most like this one, numbers aside, with the newest first. */
function relativesOf(id: string, seller: Provider): ModelInfo[] {
  const words = wordsOf(id);
  const likeness = (other: string[]) => {
    const shared = other.filter((word) => words.includes(word)).length;
    return other[0] === words[0] ? shared : 0;
  };
  const scored = seller.models.map((model) => ({ model, score: likeness(wordsOf(model.id)) }));
  const least = Math.max(1, ...scored.map(({ score }) => score));
  return scored
    .filter(({ score }) => score >= least)
    .map(({ model }) => model)
    .sort((a, b) => versionOf(b.id) - versionOf(a.id))
    .slice(0, RELATIVES);
}

function wordsOf(id: string): string[] {
  return (id.toLowerCase().match(/[a-z]+/g) ?? []).filter((word) => word !== "preview" && word !== "latest");
}

/** 4.5 for `claude-haiku-4-5-20251001`, and for `gpt-4.5`. */
function versionOf(id: string): number {
  const [, major = 0, minor = 0] = /(?<!\d)(\d)(?![\db])(?:[-.](\d)(?!\d))?/.exec(id) ?? [];
  return Number(`${major}.${minor}`);
}
