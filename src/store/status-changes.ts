/** The events that a timeline is drawn from. */
import type { Execution } from "../core/records.ts";
import { TIMED, type TimedEvent } from "../core/spans.ts";
import type { Sql } from "./store.ts";

// No index is by time, so the ends are sought from the newest event back: a recent run costs little.
const FIRST =
  "select coalesce((select id from events where agent_id = ? and at < ? order by id desc limit 1), 0) as id";
const LAST = "select id from events where agent_id = ? and id > ? and at > ? order by id limit 1";
const BETWEEN = `select type, at, data from events
  where agent_id = ? and id > ? and id < ?
  and (execution_id = ? or type = 'agent.status') and type in (${TIMED.map((type) => `'${type}'`)}) order by id`;

/** An execution's own events, and its agent's changes of status for as long as it was open. */
export async function during(sql: Sql, { id, agent_id, created_at, ended_at }: Execution): Promise<TimedEvent[]> {
  const never = Number.MAX_SAFE_INTEGER;
  const [first] = await sql.all<{ id: number }>(FIRST, agent_id, created_at);
  const [last] = await sql.all<{ id: number }>(LAST, agent_id, first?.id ?? 0, ended_at ?? never);
  const rows = await sql.all<Omit<TimedEvent, "data"> & { data: string }>(
    BETWEEN,
    agent_id,
    first?.id ?? 0,
    last?.id ?? never,
    id,
  );
  return rows.map((row) => ({ ...row, data: JSON.parse(row.data) }));
}
