import { z } from "zod";
import { Duration } from "../core/duration.ts";
import { AtnError } from "../core/errors.ts";
import { activityOf, isOpen } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import { outputText } from "../core/text.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { worktreeReport } from "../supervisor/notice.ts";
import { AgentId, above, defineOperation } from "./operation.ts";

/** Gives `reader` an execution's outcome, so that no notice of it need be read. */
export async function takeOutcome(tx: Tx, reader: string, execution: Execution) {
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
    const followed = caller.execution && activityOf(caller.execution, "following")?.execution_id;
    const [newest] = followed ? [await executions.get(tx, followed)] : await executions.history(tx, agent_id, 1);
    if (!newest) throw new AtnError("refused", `${agent_id} has not run yet, so there is nothing to wait for.`);
    const earlier = followed || isOpen(newest.status) ? undefined : await executions.joinable(tx, agent_id, false);
    return takeOutcome(tx, caller.id, earlier ?? (await executions.get(tx, newest.id)));
  },
});
