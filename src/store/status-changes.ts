/** The events that a timeline is drawn from. */
import type { EventOf } from "../core/events.ts";
import type { Execution } from "../core/records.ts";
import type { Sql } from "./store.ts";

type Kind = "agent.status" | "execution.waiting" | "execution.woken" | "message.posted";
export type StatusChange = {
  [Type in Kind]: Pick<EventOf<Type>, "type" | "execution_id" | "data"> & { at: number };
}[Kind];

// No index is by time, so the ends are sought from the newest event back: a recent run costs little.
const FIRST =
  "select coalesce((select id from events where agent_id = ? and at < ? order by id desc limit 1), 0) as id";
const LAST = "select id from events where agent_id = ? and id > ? and at > ? order by id limit 1";
const BETWEEN = `select type, at, execution_id, data from events
  where agent_id = ? and id > ? and id < ?
  and type in ('agent.status', 'execution.waiting', 'execution.woken', 'message.posted') order by id`;

/** Its agent's changes of status, and the messages to it, for as long as an execution was open. */
export async function during(sql: Sql, { agent_id, created_at, ended_at }: Execution): Promise<StatusChange[]> {
  const never = Number.MAX_SAFE_INTEGER;
  const [first] = await sql.all<{ id: number }>(FIRST, agent_id, created_at);
  const [last] = await sql.all<{ id: number }>(LAST, agent_id, first?.id ?? 0, ended_at ?? never);
  const rows = await sql.all<Omit<StatusChange, "data"> & { data: string }>(
    BETWEEN,
    agent_id,
    first?.id ?? 0,
    last?.id ?? never,
  );
  return rows.map((row) => ({ ...row, data: JSON.parse(row.data) }));
}
