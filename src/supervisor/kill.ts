/** Stopping an agent and all beneath it. */
import { OWNER } from "../core/definition.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { close, type Ending } from "./close.ts";
import { cancelRemindersBeneath } from "./reminders.ts";
import { TAKE_OVER_MS } from "./remove.ts";
import { restate } from "./status.ts";

const SHARE = 2500;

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

/** Stops those one-shots too, and returns the size of the tree. A large tree's are left to `stopShare`. */
export async function stopFinished(tx: Tx, id: string): Promise<number> {
  const size = await agents.countBeneath(tx, id);
  await (size < SHARE ? agents.stopIdleBeneath(tx, id, SHARE) : goOnLater(tx, id));
  return size;
}

/** Stops one share of them. Says whether that was the last. */
export async function stopShare(tx: Tx, id: string): Promise<boolean> {
  const isDone = (await agents.stopIdleBeneath(tx, id, SHARE)) < SHARE;
  await (isDone ? timers.clear(tx, id, "kill") : goOnLater(tx, id));
  return isDone;
}

function goOnLater(tx: Tx, id: string): Promise<void> {
  return timers.set(tx, { kind: "kill", subject: id, due: tx.now + TAKE_OVER_MS });
}
