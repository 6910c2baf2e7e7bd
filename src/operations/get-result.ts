import { z } from "zod";
import { Duration } from "../core/duration.ts";
import { isOpen } from "../core/lifecycle.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import * as spend from "../store/spend.ts";
import { defineOperation, ExecutionId, ownerOnly } from "./operation.ts";

export const getResult = defineOperation({
  description: "Wait for an execution to end, and take its result. If it is still open after the timeout, ask again.",
  // All that start_run returned may be passed on.
  input: z.object({
    execution_id: ExecutionId,
    message_id: z
      .number()
      .int()
      .optional()
      .describe("The message_id from start_run. If a later execution reads that message, the call waits for that one"),
    timeout: Duration.optional(),
  }),
  route: "POST /executions/:execution_id/result",
  access: "write",
  allowed: ownerOnly,
  waits: true,
  async run(tx, _, { execution_id, message_id }) {
    const message = message_id === undefined ? undefined : await messages.find(tx, message_id);
    const execution = await executions.get(tx, message?.execution_id ?? execution_id);
    const { id, agent_id, status, output, error } = execution;
    if (!isOpen(status)) await messages.consume(tx, undefined, "notice", execution);
    const conversation = execution.definition.steps ? null : execution.conversation;
    return { agent: agent_id, execution_id: id, conversation, status, output, error, usage: await spend.usage(tx, id) };
  },
});
