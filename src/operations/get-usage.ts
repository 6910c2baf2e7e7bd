import { z } from "zod";
import { DAY, limitsIn, nameOf, periodStart } from "../core/budget.ts";
import { OWNER } from "../core/definition.ts";
import { iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import { limitsOf, periodLimits } from "../supervisor/authority.ts";
import { AgentId, aboveOrSelf, defineOperation } from "./operation.ts";

/** Each budget over an agent or the owner, with what is left of it. Those per execution are of its last one. */
export async function budgetsOf(tx: Tx, id: string) {
  const agent = id === OWNER ? undefined : await agents.get(tx, id);
  const [last] = await executions.history(tx, id, 1);
  const unused = limitsIn(agent?.spec.budgets ?? tx.settings.config.budgets, id).filter(({ period }) => !period);
  const limits = last
    ? await limitsOf(tx, last)
    : [
        ...unused.map((limit) => ({ ...limit, scope: "" })),
        ...(await periodLimits(tx, agent ? [id, ...agent.ancestors, OWNER] : [OWNER])),
      ];
  const statuses = await Promise.all(limits.map((limit) => spend.statusOf(tx, limit, tx.now)));
  return statuses.map(({ limit, spent }) => {
    const { holder, key, amount, period = "execution" } = limit;
    return { name: nameOf(limit), holder, key, period, limit: amount, spent, left: Math.max(0, amount - spent) };
  });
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
