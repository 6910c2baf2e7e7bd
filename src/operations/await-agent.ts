import { z } from "zod";
import { Duration } from "../core/duration.ts";
import { AtnError } from "../core/errors.ts";
import { activityOf, isOpen } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import { outputText } from "../core/text.ts";
import type { WorktreeReport } from "../core/worktree-report.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { worktreeReport } from "../supervisor/notice.ts";
import { AgentId, above, defineOperation } from "./operation.ts";

export interface Outcome extends Partial<WorktreeReport> {
  agent_id: string;
  execution_id: string;
  status: Execution["status"];
  /** Its output as text, once it has completed. */
  result?: string;
  error?: string;
}

/** Gives `reader`, or else the owner, an execution's outcome, so that no notice of it need be read. */
export async function takeOutcome(tx: Tx, reader: Execution | undefined, execution: Execution): Promise<Outcome> {
  const { id, agent_id, status, output, error } = execution;
  const about = { agent_id, execution_id: id, status };
  if (isOpen(status)) return about;
  await messages.consume(tx, reader, "notice", execution);
  return {
    ...about,
    ...(error === null ? { result: outputText(output) } : { error }),
    ...worktreeReport(tx, execution),
  };
}

export const awaitAgent = defineOperation({
  description:
    "Wait for an agent beneath you, and get its whole result. Returns early if a message comes for you. " +
    "To wait for all your children, just end your turn.",
  input: z.strictObject({ agent_id: AgentId, timeout: Duration.optional().describe("Seconds, or as 5m") }),
  route: "POST /agents/:agent_id/await",
  access: "write",
  allowed: above,
  waits: true,
  async run(tx, caller, { agent_id }) {
    return takeOutcome(tx, caller.execution, await awaited(tx, caller.execution, agent_id));
  },
});

/** An agent may be at work for several, so the caller's own work comes first. */
async function awaited(tx: Tx, caller: Execution | undefined, agentId: string): Promise<Execution> {
  const followed = caller && activityOf(caller, "following")?.execution_id;
  if (followed) return executions.get(tx, followed);
  const own = caller && (await executions.newestFor(tx, agentId, caller.id));
  if (own) return own;
  const [newest] = await executions.history(tx, agentId, 1);
  if (!newest) throw new AtnError("refused", `${agentId} has not run yet, so there is nothing to wait for.`);
  const [earlier] = isOpen(newest.status) ? [] : await executions.openOf(tx, agentId);
  return earlier ?? executions.get(tx, newest.id);
}
