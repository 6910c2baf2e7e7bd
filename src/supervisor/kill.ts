/** Stopping an agent and all beneath it. */
import { OWNER } from "../core/definition.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import { close, type Ending } from "./close.ts";
import { cancelRemindersBeneath } from "./reminders.ts";
import { restate } from "./status.ts";

/** Ends all of a tree's work, and stops every agent in it but the one-shots that have finished. */
export async function killSubtree(tx: Tx, id: string, by: NonNullable<Ending["by"]>): Promise<void> {
  const open = await executions.openBeneath(tx, id);
  const among = new Set([id]);
  for (const agentId of new Set(open.map(({ agent_id }) => agent_id))) {
    const agent = await restate(tx, await agents.get(tx, agentId), { idle: "stopped" });
    if (agentId !== id) among.add(agent.parent_id);
  }
  await agents.stopIdle(tx, id);
  await cancelRemindersBeneath(tx, id);
  await close(tx, open, { status: "killed", error: `Killed by ${by.id === OWNER ? "the owner" : by.id}.`, by, among });
}
