import { z } from "zod";
import { type Span, spansOf, type TimedEvent } from "../core/spans.ts";
import { iso } from "../core/text.ts";
import * as executions from "../store/executions.ts";
import { reservationOf } from "../store/spend.ts";
import { during } from "../store/status-changes.ts";
import { defineOperation, ExecutionId, ownerOnly, pageSize } from "./operation.ts";

/** A message that ends a wait does so in its own transaction, so at the very time when the execution is woken. */
function wakesOf(events: TimedEvent[], spans: Span[]) {
  const resumed = new Set([
    ...events.flatMap(({ type, at, data }) => (type === "execution.woken" ? [at - data.delay_ms] : [])),
    // Format 1 has no such event.
    ...spans.filter((_, index) => spans[index - 1]?.reason === "agents").map(({ from }) => from),
  ]);
  return events.flatMap(({ type, at, data }) => {
    if (type !== "message.posted") return [];
    const woke = data.delivery === "started" || (data.message_type !== "info" && resumed.delete(at));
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
      const events = await during(tx, execution);
      const call = status === "running" ? await reservationOf(tx, id) : undefined;
      const spans = spansOf(execution, events, tx.now, call?.created_at);
      return {
        id,
        agent,
        status,
        started_by,
        ended_at: ended_at === null ? null : iso(ended_at),
        spans: spans.map((span) => ({ ...span, from: iso(span.from) })),
        wakes: wakesOf(events, spans),
      };
    });
    return { now: iso(tx.now), executions: await Promise.all(bars) };
  },
});
