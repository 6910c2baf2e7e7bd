/** Web search, where a model of the chain has one. It costs money, so it is reserved and charged as a model call is. */

import { z } from "zod";
import { linksIn } from "../../core/addresses.ts";
import { textOf } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { type Model, SEARCH_TOOL } from "../../providers/model.ts";
import * as spend from "../../store/spend.ts";
import { defineTool, type ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import { attemptCall } from "../models/attempt.ts";
import { budgetStatusesOf, reserve } from "../models/reserve.ts";
import type { Offer, Toolbox } from "./toolbox.ts";

/** What is reserved. The pages that a search finds are billed as input, so its true size is not known before. */
const SIZE = { input: 20_000, cap: 4096 };

const Domains = z.array(z.string()).optional();
const Search = z.object({ query: z.string().min(2), allowed_domains: Domains, blocked_domains: Domains });

/** The tool is not among the specs, since only the model that has it shows it. */
export function withSearch(worker: WorkerContext, toolbox: Toolbox, chain: Model[]): Toolbox {
  const { name, under } = SEARCH_TOOL;
  const model = chain.find(({ search }) => search);
  if (!model?.search || !toolbox.has(under)) return toolbox;
  const searcher = { ...model, call: model.search };
  const tool = defineTool({
    ...{ name, description: "Search the web.", input: Search },
    readOnly: true,
    // Which also makes it run alone, as an execution holds one reservation at a time.
    repeatable: false,
    run: (input) => search(worker, searcher, input),
  });
  // As a connector's id stands for its tools in `tools` and `approve`, so `under` stands for this one.
  const offer: Offer = { kind: "tool", tool, spec: tool, connector: under };
  return { ...toolbox, get: (wanted) => toolbox.get(wanted) ?? (wanted === name ? offer : undefined) };
}

async function search(worker: WorkerContext, model: Model, input: z.infer<typeof Search>): Promise<ToolOutput> {
  const { store, execution } = worker;
  const reservation = await store.transact(async (tx) =>
    reserve(tx, execution, model, await budgetStatusesOf(tx, execution, model), SIZE),
  );
  if ("scope" in reservation) throw new AtnError("unavailable", "Other calls hold the rest of the budget. Try again.");
  const turns = [{ role: "user", text: JSON.stringify(input) } as const];
  const request = { system: "", turns, tools: [], maxTokens: reservation.cap };
  const { outcome, charge } = await attemptCall(worker, model, request, reservation, () => {});
  await store.transact((tx) => spend.settle(tx, reservation, charge));
  if (outcome instanceof Error) throw outcome;
  const text = textOf(outcome.parts);
  // Results repeat the query, in which a model could have put an address of its own.
  return { text, links: linksIn(text, "").filter((link) => !input.query.includes(new URL(link).hostname)) };
}
