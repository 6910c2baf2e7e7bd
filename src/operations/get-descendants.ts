import { titleOf } from "../core/lifecycle.ts";
import type { Agent } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import { defineOperation, OfAgent, ownerOnly } from "./operation.ts";

const MOST_NAMED = 8;

const named = (agent: Agent) => ({ id: agent.id, title: titleOf(agent) });

/** What the owner should know before an interrupt, a kill or a removal. */
export const getDescendants = defineOperation({
  description: "Count the agents beneath one, name the first few, and list those whose schedule is on.",
  input: OfAgent,
  route: "GET /agents/:agent_id/descendants",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { agent_id }) {
    await agents.get(tx, agent_id);
    return {
      count: (await agents.countBeneath(tx, agent_id)) - 1,
      first: (await agents.firstBeneath(tx, agent_id, MOST_NAMED)).map(named),
      scheduled: (await agents.scheduledBeneath(tx, agent_id)).map(named),
    };
  },
});
