import { z } from "zod";
import { type BudgetStatus, counts, DAY, periodEnd, periodStart } from "../core/budget.ts";
import { OWNER } from "../core/definition.ts";
import { iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import { budgetStatuses, budgetView } from "./get-usage.ts";
import { AgentId, defineOperation, ownerOnly } from "./operation.ts";

const MOST_AGENTS = 12;

/** For the owner, every lasting agent's own budgets follow those over everything. */
async function allStatuses(tx: Tx, id: string): Promise<BudgetStatus[]> {
  const statuses = await budgetStatuses(tx, id);
  for (const holder of id === OWNER ? await agents.lastingWithBudgets(tx) : [])
    statuses.push(...(await budgetStatuses(tx, holder)).filter(({ limit }) => limit.holder === holder));
  return statuses;
}

async function explained(tx: Tx, status: BudgetStatus) {
  const { limit } = status;
  const { scope, key, period } = limit;
  const rows = await spend.byModel(tx, scope, period ? periodStart(period, tx.now) : 0);
  const unconfirmed = rows
    .filter(({ provider }) => counts(limit, provider))
    .reduce((sum, row) => sum + (key === "usd" ? row.unconfirmed_usd : row.unconfirmed_tokens), 0);
  return { ...budgetView(status), unconfirmed, renews_at: period ? iso(periodEnd(period, tx.now)) : null };
}

export const getSpendReport = defineOperation({
  description:
    "Show the spend of some days by subtree, model and day, the most expensive agents at any depth, and when each budget renews.",
  input: z.strictObject({
    agent_id: AgentId.default(OWNER).describe("Count only this agent and those beneath it. `user` means all"),
    days: z.number().int().min(1).max(3660).default(30),
    day: z.iso.date().optional().describe("Count only this day (UTC). `by_day` still covers every day"),
  }),
  route: "GET /usage/report",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { agent_id, days, day }) {
    const today = periodStart("daily", tx.now);
    const first = today - (days - 1) * DAY;
    const [since, until] = day ? [Date.parse(day), Date.parse(day) + DAY] : [first, undefined];
    const statuses = await allStatuses(tx, agent_id);
    return {
      agent: agent_id,
      days,
      day: day ?? null,
      today: iso(today).slice(0, 10),
      total: await spend.breakdown(tx, agent_id, since, until),
      budgets: await Promise.all(statuses.map((status) => explained(tx, status))),
      by_agent: await spend.byChild(tx, agent_id, since, MOST_AGENTS, until),
      dearest: await spend.dearest(tx, agent_id, since, MOST_AGENTS, until),
      by_model: await spend.byModel(tx, agent_id, since, until),
      by_day: (await spend.byDay(tx, agent_id, first)).map((row) => ({ ...row, day: iso(row.day).slice(0, 10) })),
    };
  },
});
