import { z } from "zod";
import { outputText } from "../core/text.ts";
import * as executions from "../store/executions.ts";
import { defineOperation, ExecutionId, ownerOnly } from "./operation.ts";

export const getExecutionOutput = defineOperation({
  description: "Get the whole of one execution's result as text, and leave its notice unread.",
  input: z.strictObject({ execution_id: ExecutionId }),
  route: "GET /executions/:execution_id/output",
  access: "read",
  allowed: ownerOnly,
  run: async (tx, _, { execution_id }) => ({ text: outputText((await executions.get(tx, execution_id)).output) }),
});
