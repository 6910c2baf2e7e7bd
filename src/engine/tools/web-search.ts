/** Web search, where a model of the chain has one. A search is a model call, with a call's slot, budgets and events. */

import { z } from "zod";
import { linksIn, withoutFragment } from "../../core/addresses.ts";
import { amountOf, type BudgetStatus, fit, nameOf, type PlannedCall, worstCost } from "../../core/budget.ts";
import { type Tokens, type ToolSpec, textOf } from "../../core/conversation.ts";
import { AtnError, isRefusal } from "../../core/errors.ts";
import { glimpse, head } from "../../core/text.ts";
import { type Model, type ModelReply, SEARCH_TOOL, type SearchInput } from "../../providers/model.ts";
import type { Grant } from "../../supervisor/authority.ts";
import { prompt } from "../../system/package.ts";
import { jsonSchemaOf, type ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import { callModel } from "../models/caller.ts";
import type { Offer } from "./toolbox.ts";

/** The pages that a search finds are billed as input, and no provider takes a limit on that. So much is reserved. */
const MOST_INPUT = 128_000;
const MOST_OUTPUT = 4096;

const Domains = z.array(z.string()).optional();
const Search = z.object({ query: z.string().min(2).max(2000), allowed_domains: Domains, blocked_domains: Domains });

let spec: ToolSpec | undefined;

export function searchSpec(): ToolSpec {
  spec ??= { ...SEARCH_TOOL, input_schema: jsonSchemaOf(Search) };
  return spec;
}

/** The first model decides, so that queries do not leave the machine only because a local model has a fallback. */
export function searchOffer({ tools }: Grant, [first]: Model[]): Offer | undefined {
  if (!first?.search) return undefined;
  if (tools.includes(SEARCH_TOOL.name)) return { kind: "search", spec: searchSpec() };
  // The Claude Agent SDK's comes with `web_fetch`, which stands for it in lists as a connector does for its tools.
  return first.searchFee ? undefined : { kind: "search", spec: searchSpec(), connector: "web_fetch" };
}

/** Tries each model once, in the chain's order. */
export async function searchWeb(
  worker: WorkerContext,
  chain: Model[],
  offer: Offer,
  given: unknown,
  maxChars: number,
): Promise<ToolOutput> {
  const parsed = Search.safeParse(given);
  if (!parsed.success) return { text: z.prettifyError(parsed.error), isError: true };
  const { query, allowed_domains, blocked_domains } = parsed.data;
  // The APIs refuse an empty list, and the two lists together.
  const input = {
    query,
    ...(allowed_domains?.length ? { allowed_domains } : blocked_domains?.length && { blocked_domains }),
  };
  // A search that came with `web_fetch` was never asked for, so it pays no provider's fee.
  const models = chain.filter(({ search, searchFee }) => search && !(offer.connector && searchFee));
  const failures: string[] = [];
  for (const model of models) {
    try {
      const output = outputOf(await searchOn(worker, model, input), query);
      return { ...output, text: head(worker.store.settings.secrets.mask(output.text), maxChars) };
    } catch (error) {
      if (!isRefusal(error)) throw error;
      failures.push(error.message);
    }
  }
  return { text: `The search failed. ${failures.join("\n")}`, isError: true };
}

async function searchOn(worker: WorkerContext, model: Model, input: SearchInput): Promise<ModelReply> {
  const { usd = 0, expected = 0 } = model.searchFee ?? {};
  function cost(tokens: Tokens): number | undefined {
    const price = model.cost(tokens);
    return price === undefined ? undefined : price + usd * expected;
  }
  const planned = { input: Math.min(model.contextWindow, MOST_INPUT), cap: MOST_OUTPUT, cost };
  const turns = [{ role: "user", text: input.query } as const];
  let found!: ModelReply;
  const call: Model["call"] = async (request, listener) =>
    (found = await (model.search ?? model.call)(request, listener));
  await callModel(worker, [{ ...model, call, cost }], async (_tx, _execution, _model, statuses) => {
    requireRoom(planned, statuses);
    return {
      request: { system: prompt("search"), turns, tools: [], maxTokens: planned.cap, reasoning: "low", search: input },
      input: planned.input,
      aside: true,
      onReply: async () => undefined,
      onFailure: async (_tx, _execution, { message }) => new AtnError("unavailable", message),
    };
  });
  return found;
}

/** A budget that is too small for a search is not spent, so this is told apart from running out. */
function requireRoom(planned: PlannedCall, statuses: BudgetStatus[]): void {
  const verdict = fit(planned, statuses);
  if (verdict.verdict !== "exceeded") return;
  const { limit, spent } = verdict.status;
  const needed = amountOf(limit, limit.key === "usd" ? (worstCost(planned, 0) ?? 0) : planned.input);
  const left = amountOf(limit, Math.max(0, limit.amount - spent));
  throw new AtnError("refused", `A search needs room for ${needed}, and ${nameOf(limit)} has ${left} left.`);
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
