/** Web search, where a model of the chain has one. It costs money, so it is reserved and charged as a model call is. */

import { z } from "zod";
import { linksIn, withoutFragment } from "../../core/addresses.ts";
import { type Tokens, textOf } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import { type Model, type ModelReply, ProviderError, SEARCH_TOOL, type SearchInput } from "../../providers/model.ts";
import * as spend from "../../store/spend.ts";
import { prompt } from "../../system/package.ts";
import { portable } from "../../tools/portable-schema.ts";
import { defineTool, jsonSchemaOf, type ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import { attemptCall } from "../models/attempt.ts";
import { budgetStatusesOf, reserve } from "../models/reserve.ts";
import type { Offer, Toolbox } from "./toolbox.ts";

/** What is reserved. The pages that a search finds are billed as input, so its true size is not known before. */
const SIZE = { input: 20_000, cap: 4096 };

const Domains = z.array(z.string()).optional();
const Search = z.object({ query: z.string().min(2).max(2000), allowed_domains: Domains, blocked_domains: Domains });
const DESCRIPTION = "Search the web. Returns a summary, and links for web_fetch.";

/** Agents with the same tools share their specs, and so what providers derive from them. */
const listings = new WeakMap<Toolbox, Pick<Toolbox, "specs" | "bytes">>();

export function withSearch(worker: WorkerContext, toolbox: Toolbox, chain: Model[]): Toolbox {
  const { name, under } = SEARCH_TOOL;
  const searchers = chain.filter(({ search }) => search);
  if (!searchers.length || !toolbox.has(under) || toolbox.has(name)) return toolbox;
  // Queries do not leave the machine only because a local model has a fallback. The Claude Agent SDK shows its own tool.
  const isListed = Boolean(chain[0]?.searchFee);
  if (!isListed && searchers.every(({ searchFee }) => searchFee)) return toolbox;
  const tool = defineTool({
    name,
    description: DESCRIPTION,
    input: Search,
    readOnly: true,
    // Which also makes it run alone, as an execution holds one reservation at a time.
    repeatable: false,
    run: (input) => search(worker, searchers, input),
  });
  // As a connector's id stands for its tools in `tools` and `approve`, so `under` stands for this one.
  const offer: Offer = { kind: "tool", tool, spec: tool, connector: under };
  return {
    ...toolbox,
    ...(isListed && listing(toolbox)),
    get: (wanted) => (wanted === name ? offer : toolbox.get(wanted)),
  };
}

function listing(toolbox: Toolbox): Pick<Toolbox, "specs" | "bytes"> {
  const known = listings.get(toolbox);
  if (known) return known;
  const spec = {
    name: SEARCH_TOOL.name,
    description: DESCRIPTION,
    input_schema: portable(jsonSchemaOf(Search)).schema,
  };
  const made = { specs: [...toolbox.specs, spec], bytes: toolbox.bytes + JSON.stringify(spec).length + 50 };
  listings.set(toolbox, made);
  return made;
}

/** Tries each model once, in the chain's order. */
async function search(worker: WorkerContext, models: Model[], given: SearchInput): Promise<ToolOutput> {
  const { query, allowed_domains, blocked_domains } = given;
  // The APIs refuse an empty list, and the two lists together.
  const input = {
    query,
    ...(allowed_domains?.length ? { allowed_domains } : blocked_domains?.length && { blocked_domains }),
  };
  const failures: string[] = [];
  for (const model of models) {
    const outcome = await attempt(worker, model, input);
    if (!(outcome instanceof Error)) return outputOf(outcome, query);
    if (!(outcome instanceof ProviderError)) throw outcome;
    failures.push(outcome.message);
  }
  throw new AtnError("unavailable", `The search failed. ${failures.join("\n")}`);
}

async function attempt(worker: WorkerContext, model: Model, input: SearchInput): Promise<ModelReply | Error> {
  const { store, execution } = worker;
  const { usd = 0, expected = 0 } = model.searchFee ?? {};
  function cost(tokens: Tokens): number | undefined {
    const price = model.cost(tokens);
    return price === undefined ? undefined : price + usd * expected;
  }
  const searcher = { ...model, call: model.search ?? model.call, cost };
  const reservation = await store.transact(async (tx) =>
    reserve(tx, execution, searcher, await budgetStatusesOf(tx, execution, model), SIZE),
  );
  if ("scope" in reservation) throw new AtnError("unavailable", "Other calls hold the rest of the budget. Try again.");
  const turns = [{ role: "user", text: input.query } as const];
  const request = { system: prompt("search"), turns, tools: [], maxTokens: reservation.cap, search: input };
  const { outcome, charge } = await attemptCall(
    worker,
    searcher,
    { ...request, reasoning: "low" },
    reservation,
    () => {},
  );
  await store.transact((tx) => spend.settle(tx, reservation, charge));
  return outcome;
}

/** A model could have put an address of its own in the query, which a summary may repeat. That is no link. */
function outputOf({ parts, sources, stop }: ModelReply, query: string): ToolOutput {
  const summary = textOf(parts).trim();
  if (!sources) {
    const links = linksIn(summary, "").filter((link) => !query.includes(new URL(link).hostname));
    return { text: summary, links, isError: stop === "refusal" };
  }
  const pages = sources.map(({ url, title = "" }) => ({
    link: withoutFragment(new URL(url)),
    title: glimpse(title, 150),
  }));
  const list = pages.map(({ link, title }) => `- ${title ? `${title}: ` : ""}${link}`).join("\n");
  return {
    text: `${summary}\n\n${list ? `Results:\n${list}` : "No pages were found."}`.trim(),
    links: pages.map(({ link }) => link).filter((link) => !query.includes(link)),
  };
}
