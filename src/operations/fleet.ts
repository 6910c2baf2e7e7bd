/** The operations that show agents as they are now. */

import { resolve } from "node:path";
import { z } from "zod";
import { periodStart } from "../core/budget.ts";
import { OWNER, type Spec } from "../core/definition.ts";
import { titleOf } from "../core/lifecycle.ts";
import { MASK } from "../core/secrets.ts";
import { glimpse, iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as approvals from "../store/approvals.ts";
import * as events from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as fileErrors from "../store/file-errors.ts";
import * as messages from "../store/messages.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { isFileOf } from "./files/edit-file.ts";
import { budgetsOf } from "./get-usage.ts";
import { AgentId, anyone, defineOperation, OfAgent, ownerOnly } from "./operation.ts";
import { pendingReminders } from "./reminders.ts";
import { agentView, executionView, pipelineView } from "./views.ts";

export const listAgents = defineOperation({
  description: "List agents, in the order of their creation.",
  input: z.strictObject({
    parent_id: AgentId.optional().describe("List only this agent's children. Give `user` for the top level"),
    after: AgentId.optional().describe("The last id on the previous page"),
    limit: z.number().int().min(1).max(1000).optional().describe("The most agents to return. Default: all"),
  }),
  route: "GET /agents",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { limit = Number.MAX_SAFE_INTEGER, ...page }) {
    return Promise.all((await agents.page(tx, { ...page, limit })).map((agent) => agentView(tx, agent)));
  },
});

export const listPipelines = defineOperation({
  description: "List the pipelines that are offered as tools.",
  input: z.strictObject({}),
  route: "GET /pipelines",
  access: "read",
  allowed: ownerOnly,
  run: async (tx) => (await agents.exposed(tx)).map(pipelineView),
});

export function definitionView(spec: Spec): Spec {
  return { ...spec, ...(spec.webhook && { webhook: { secret: MASK } }) };
}

export const getAgent = defineOperation({
  description: "Show one agent: its status and spend, and for yourself or one beneath you, its definition and budgets.",
  input: OfAgent,
  route: "GET /agents/:agent_id",
  access: "read",
  allowed: anyone,
  async run(tx, caller, { agent_id }) {
    const agent = await agents.get(tx, agent_id);
    const { ancestors, authors, spec, file } = agent;
    const [last] = await executions.history(tx, agent_id, 1);
    const next = await timers.find(tx, agent_id, "schedule");
    const details = async () => ({
      definition: definitionView(spec),
      file: file && resolve(tx.settings.home, file),
      file_errors: (await fileErrors.all(tx)).filter(({ path }) => isFileOf(agent, path)),
      authors,
      budgets: await budgetsOf(tx, agent_id),
      reminders: await pendingReminders(tx, agent_id),
      // Its output is for get_output and await_agent to give.
      last_execution: last ? { ...(await executionView(tx, last)), output: undefined } : null,
    });
    return {
      ...(await agentView(tx, agent)),
      ancestors,
      children: await agents.countChildren(tx, agent_id),
      unread: await messages.countUnread(tx, agent_id),
      next_run: next ? iso(next.due) : null,
      ...([OWNER, agent_id, ...ancestors].includes(caller.id) && tx.settings.secrets.mask(await details())),
    };
  },
});

const SNAPSHOT_SIZE = 100;

export async function snapshot(tx: Tx, callerId: string) {
  const children = await agents.page(tx, { parent_id: callerId, limit: SNAPSHOT_SIZE });
  const shown = new Map([...(await agents.notable(tx, SNAPSHOT_SIZE)), ...children].map((agent) => [agent.id, agent]));
  return {
    counts: await agents.countByStatus(tx),
    agents: [...shown.values()].map((agent) => {
      const { id, parent_id, status, spec } = agent;
      const about = glimpse(spec.description ?? titleOf(agent), 120);
      return { id, parent_id, status, ...(about !== id && { about }), schedule: spec.schedule };
    }),
  };
}

export const getSnapshot = defineOperation({
  description: "List the working agents, the persistent ones and your children, each with its status.",
  input: z.strictObject({}),
  route: "GET /snapshot",
  access: "read",
  allowed: anyone,
  run: (tx, caller) => snapshot(tx, caller.id),
});

async function openWork(tx: Tx) {
  return {
    executions: await executions.countOpen(tx),
    open: (await executions.openRoots(tx, 1000)).map(({ id, agent_id, status }) => ({ id, agent: agent_id, status })),
    last_event_id: (await events.range(tx)).newest,
  };
}

/** The part of the status whose cost does not grow with the number of agents. */
export const getOpenWork = defineOperation({
  description: "Count and list the open executions, and give the id of the last event.",
  input: z.strictObject({}),
  route: "GET /open-work",
  access: "read",
  allowed: ownerOnly,
  run: openWork,
});

export const getStatus = defineOperation({
  description: "Count agents, open work, unread messages and approvals, and show the owner's budgets.",
  input: z.strictObject({}),
  route: "GET /status",
  access: "read",
  allowed: ownerOnly,
  async run(tx) {
    const schedules = await timers.nextSchedules(tx, 5);
    return {
      agents: await agents.countByStatus(tx),
      ...(await openWork(tx)),
      unread: await messages.countUnread(tx, OWNER),
      approvals: (await approvals.pending(tx)).length,
      next_runs: schedules.map(({ subject, due }) => ({ agent: subject, at: iso(due) })),
      reminders: await pendingReminders(tx),
      budgets: await budgetsOf(tx, OWNER),
      today_usd: (await spend.breakdown(tx, OWNER, periodStart("daily", tx.now))).cost_usd,
      file_errors: await fileErrors.all(tx),
      default_agent: tx.settings.config.defaults.agent,
    };
  },
});
