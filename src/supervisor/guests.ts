import { AtnError } from "../core/errors.ts";
import type { Execution } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";

/** Refuses work for a guest an agent that its conversation did not create. The answer does not say whether that exists. */
export async function keepToGuest(tx: Tx, execution: Execution, agentId: string): Promise<void> {
  if (execution.provenance.guest === undefined || (await wasStartedHere(tx, execution, agentId))) return;
  throw new AtnError(
    "refused",
    `You work for a guest, so you can reach only the agents that this conversation started.`,
  );
}

/** The same for a read-only run, which could otherwise ask another agent to write for it. */
export async function keepReadOnly(tx: Tx, execution: Execution, agentId: string): Promise<void> {
  if (!execution.provenance.read_only || (await wasStartedHere(tx, execution, agentId))) return;
  throw new AtnError(
    "refused",
    "This run is read-only, so it can act only on the agents that this conversation started.",
  );
}

async function wasStartedHere(tx: Tx, execution: Execution, agentId: string): Promise<boolean> {
  const line = [...(await Promise.all(execution.lineage.map(({ id }) => executions.get(tx, id)))), execution];
  const agent = await agents.find(tx, agentId);
  for (const id of agent ? [...agent.ancestors, agent.id] : []) {
    const { created_in, one_shot } = await agents.get(tx, id);
    if (one_shot && line.some(({ conversation }) => conversation === created_in)) return true;
  }
  return false;
}
