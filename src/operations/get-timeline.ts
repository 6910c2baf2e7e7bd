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

function spansOf({ id, created_at, started_at }: Execution, changes: StatusChange[]): Span[] {
  const spans: Span[] = [{ state: "queued", from: iso(created_at) }];
  if (started_at === null) return spans;
  spans.push({ state: "running", from: iso(started_at) });
  // Format 1 recorded only the status of the agent, which had one conversation.
  const isByAgent = !changes.some(({ type }) => type === "execution.waiting");
  for (const { type, at, execution_id, data } of changes) {
    let state: string | undefined;
    let from = at;
    if (type === "agent.status" && isByAgent && at >= started_at) state = data.status;
    if (type === "execution.waiting" && execution_id === id) state = "waiting";
    if (type === "execution.woken" && execution_id === id) [state, from] = ["running", at - data.delay_ms];
    if ((state === "running" || state === "waiting") && state !== spans.at(-1)?.state)
      spans.push({ state, from: iso(from) });
  }
  return spans;
}

/** A message that ends a wait does so in its own transaction, so at the very time when a span of running begins. */
function wakesOf({ id }: Execution, changes: StatusChange[], spans: Span[]) {
  const resumed = new Set(spans.slice(2).flatMap(({ state, from }) => (state === "running" ? [from] : [])));
  return changes.flatMap(({ type, at, execution_id, data }) => {
    if (type !== "message.posted" || execution_id !== id) return [];
    const woke = data.delivery === "started" || (data.message_type !== "info" && resumed.delete(iso(at)));
    return woke ? [{ at: iso(at), source: data.source, source_execution: data.source_execution }] : [];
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
      const spans = spansOf(execution, changes);
      const wakes = wakesOf(execution, changes, spans);
      return { id, agent, status, started_by, ended_at: ended_at === null ? null : iso(ended_at), spans, wakes };
    });
    return { now: iso(tx.now), executions: await Promise.all(bars) };
  },
});
