/** Moves between running and waiting, and the agent's status that follows from them. */

import { statusOf } from "../core/lifecycle.ts";
import type { Agent, AgentStatus, Execution, Link, Progress } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import { hold } from "../store/trees.ts";

/** Stores changes to an agent, with the status that they and its open executions give it. */
export async function restate(tx: Tx, agent: Agent, changes: Partial<Agent> = {}, reason?: string): Promise<Agent> {
  const status = statusOf(changes.idle ?? agent.idle, await executions.openStatuses(tx, agent.id));
  return setStatus(tx, agent, status, changes, reason);
}

/** The same, where the status is plain without a look at the executions. */
export async function setStatus(
  tx: Tx,
  agent: Agent,
  status: AgentStatus,
  changes: Partial<Agent> = {},
  reason?: string,
): Promise<Agent> {
  await agents.update(tx, agent.id, { ...changes, status, active_at: tx.now });
  if (status !== agent.status) emit(tx, "agent.status", agent.id, { status, reason });
  if (status !== agent.status && status === "completed") emit(tx, "agent.completed", agent.id, {});
  return { ...agent, ...changes, status, active_at: tx.now };
}

/** Has a waiting execution look at its rows again. A running one does so before it waits or ends. */
export async function wake(tx: Tx, { id, agent_id }: Link): Promise<void> {
  await hold(tx, agent_id);
  const execution = await executions.find(tx, id);
  if (execution?.status !== "waiting") return;
  await executions.update(tx, id, { status: "running", progress: { ...execution.progress, woken_at: tx.now } });
  await setStatus(tx, await agents.get(tx, agent_id), "running");
  await tx.wake(id);
  if (execution.progress.background) tx.signal({ type: "woken", execution_id: id });
}

/** Marks an execution as waiting, until something wakes it. */
export async function wait(tx: Tx, execution: Execution, reason: string, progress: Progress = {}): Promise<void> {
  const { id, agent_id } = execution;
  await executions.update(tx, id, { status: "waiting", progress: { ...execution.progress, turns: 0, ...progress } });
  emit(tx, "execution.waiting", execution, { reason });
  await restate(tx, await agents.get(tx, agent_id), {}, reason);
}
