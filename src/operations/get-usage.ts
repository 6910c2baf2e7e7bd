import { z } from "zod";
import { type BudgetStatus, DAY, type Limit, limitsIn, nameOf, periodStart } from "../core/budget.ts";
import { OWNER } from "../core/definition.ts";
import type { Execution } from "../core/records.ts";
import { iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import { limitsOf, periodLimits } from "../supervisor/authority.ts";
import { AgentId, aboveOrSelf, defineOperation } from "./operation.ts";

/** An execution keeps the limits that it began with. Once it has ended, those of the next one are what matters. */
async function latestLimits(tx: Tx, { id, agent_id, ended_at, limits }: Execution): Promise<Limit[]> {
  if (ended_at === null) return limits;
  const scopes = new Map([[agent_id, id], ...limits.map(({ holder, scope }) => [holder, scope] as const)]);
  const latest: Limit[] = [];
  for (const [holder, scope] of scopes) {
    const stated = limitsIn((await agents.find(tx, holder))?.spec.budgets, holder);
    latest.push(...stated.flatMap((limit) => (limit.period ? [] : [{ ...limit, scope }])));
  }
  return latest;
}

/** Each budget over an agent or the owner. Those per execution are of its last one. */
export async function budgetStatuses(tx: Tx, id: string): Promise<BudgetStatus[]> {
  const agent = id === OWNER ? undefined : await agents.get(tx, id);
  const [last] = await executions.history(tx, id, 1);
  const configured = tx.settings.config.budgets;
  const stated = [...limitsIn(agent?.spec.budgets, id), ...limitsIn(configured, OWNER)];
  const unused = stated.filter(({ period }) => !period);
  const limits = last
    ? await limitsOf(tx, { ...last, limits: await latestLimits(tx, last) })
    : [
        ...unused.map((limit) => ({ ...limit, scope: "" })),
        ...(await periodLimits(tx, agent ? [id, ...agent.ancestors, OWNER] : [OWNER])),
      ];
  return Promise.all(limits.map((limit) => spend.statusOf(tx, limit, tx.now)));
}

export function budgetView({ limit, spent }: BudgetStatus) {
  const { holder, key, amount, period = "execution" } = limit;
  return { name: nameOf(limit), holder, key, period, limit: amount, spent, left: Math.max(0, amount - spent) };
}

export async function budgetsOf(tx: Tx, id: string) {
  return (await budgetStatuses(tx, id)).map(budgetView);
}

export const getUsage = defineOperation({
  description: "Show what you or an agent beneath you has spent, with all beneath it, and what is left of each budget.",
  input: z.strictObject({
    agent_id: AgentId.optional().describe("Yourself, unless given"),
    days: z.number().int().min(1).max(3660).optional().describe("Only the last so many days"),
  }),
  route: "GET /usage",
  access: "read",
  allowed: (tx, caller, { agent_id = caller.id }) => aboveOrSelf(tx, caller, { agent_id }),
  async run(tx, caller, { agent_id = caller.id, days }) {
    const since = days ? periodStart("daily", tx.now) - (days - 1) * DAY : 0;
    return {
      agent: agent_id,
      total: await spend.breakdown(tx, agent_id, since),
      budgets: await budgetsOf(tx, agent_id),
      by_agent: await spend.byChild(tx, agent_id, since, caller.execution ? 20 : 200),
      by_model: await spend.byModel(tx, agent_id, since),
      by_day: (await spend.byDay(tx, agent_id, since))
        .slice(caller.execution ? -7 : 0)
        .map((row) => ({ ...row, day: iso(row.day).slice(0, 10) })),
    };
  },
});
