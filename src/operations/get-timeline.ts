import { z } from "zod";
import type { Execution } from "../core/records.ts";
import { iso } from "../core/text.ts";
import * as executions from "../store/executions.ts";
import { during, type StatusChange } from "../store/status-changes.ts";
import { defineOperation, ExecutionId, ownerOnly, pageSize } from "./operation.ts";

export interface Span {
  state: "queued" | "running" | "waiting";
  /** It lasts until the next one, or the end of the execution. */
  from: string;
}

function spansOf({ created_at, started_at }: Execution, changes: StatusChange[]): Span[] {
  const spans: Span[] = [{ state: "queued", from: iso(created_at) }];
  if (started_at === null) return spans;
  spans.push({ state: "running", from: iso(started_at) });
  for (const { type, at, data } of changes) {
    const state = type === "agent.status" && at >= started_at && data.status;
    if ((state === "running" || state === "waiting") && state !== spans.at(-1)?.state) {
      spans.push({ state, from: iso(at) });
    }
  }
  return spans;
}

function wakesOf({ id }: Execution, changes: StatusChange[]) {
  return changes.flatMap(({ type, at, execution_id, data }, index) => {
    if (type !== "message.posted" || execution_id !== id) return [];
    // A message that ends a wait changes the status in its own transaction, just before it is logged.
    const before = changes[index - 1];
    const woke = data.delivery === "started" || (before?.data.status === "running" && before.at === at);
    const by = { source: data.source as string, source_execution: data.source_execution as string | null };
    return woke ? [{ at: iso(at), ...by }] : [];
  });
}

export const getTimeline = defineOperation({
  description:
    "List an execution and all that it started, oldest first, each with when it ran and waited and who woke it.",
  input: z.strictObject({ execution_id: ExecutionId, limit: pageSize(300) }),
  route: "GET /executions/:execution_id/timeline",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { execution_id, limit }) {
    await executions.get(tx, execution_id);
    const bars = (await executions.tree(tx, execution_id, limit)).map(async (execution) => {
      const { id, agent_id: agent, status, started_by, ended_at } = execution;
      const changes = await during(tx, execution);
      return {
        ...{ id, agent, status, started_by, ended_at: ended_at === null ? null : iso(ended_at) },
        spans: spansOf(execution, changes),
        wakes: wakesOf(execution, changes),
      };
    });
    return { now: iso(tx.now), executions: await Promise.all(bars) };
  },
});
