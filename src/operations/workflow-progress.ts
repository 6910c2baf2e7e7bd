import { z } from "zod";
import type { EventOf } from "../core/events.ts";
import * as events from "../store/events.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import { defineOperation, ExecutionId, ownerOnly, pageSize } from "./operation.ts";

/** The events of a step's latest try, if it has begun and they have not expired. */
async function stretchOf(tx: Tx, executionId: string, step: number): Promise<events.Stretch | undefined> {
  const { id, agent_id } = await executions.get(tx, executionId);
  const stretch = { id, agent_id, after: 0, before: Number.MAX_SAFE_INTEGER };
  for (;;) {
    const [begun] = await events.lastOfType(tx, stretch, "step.started", 1);
    if (!begun) return undefined;
    if (begun.data.index === step) return { ...stretch, after: begun.id };
    stretch.before = begun.id;
  }
}

const lineOf = ({ at, data }: EventOf<"script.logged">) => ({ at, text: data.text });

export const getWorkflowProgress = defineOperation({
  description: "Count the children of a `code` step, and give the last lines that its script logged.",
  input: z.strictObject({
    execution_id: ExecutionId,
    step: z.int().min(0).default(0).describe("The step's index"),
    limit: pageSize(100),
  }),
  route: "GET /executions/:execution_id/progress",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { execution_id, step, limit }) {
    const stretch = await stretchOf(tx, execution_id, step);
    const [report] = stretch ? await events.lastOfType(tx, stretch, "script.progress", 1) : [];
    const logged = stretch ? await events.lastOfType(tx, stretch, "script.logged", limit + 1) : [];
    const { running = 0, completed = 0, failed = 0 } = report?.data ?? {};
    return { running, completed, failed, log: logged.slice(-limit).map(lineOf), has_earlier: logged.length > limit };
  },
});
