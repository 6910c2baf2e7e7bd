import type { EventOf, StoredEvent, StoredEventData } from "../core/events.ts";
import type { Link } from "../core/records.ts";
import { iso } from "../core/text.ts";
import * as counters from "./counters.ts";
import type { Sql, Tx } from "./store.ts";
import { column, table } from "./table.ts";

type Row = Omit<StoredEvent, "at"> & { at: number };

const rows = table<Row>("events", { json: ["data"] });
const dated = (row: Row): StoredEvent => ({ ...row, at: iso(row.at) }) as StoredEvent;

/** Records an event of an execution, or of the agent with that id. */
export function emit<Type extends keyof StoredEventData>(
  tx: Tx,
  type: Type,
  of: Link | string,
  data: StoredEventData[Type],
): void {
  const [agentId, executionId] = typeof of === "string" ? [of, null] : [of.agent_id, of.id];
  tx.addEvent(type, tx.now, agentId, executionId, JSON.stringify(data));
}

export interface Page {
  limit: number;
  /** With this, the page is the first events after that id. Without it, the last ones. */
  after?: number | undefined;
  agent_id?: string | undefined;
}

/** Oldest first. */
export async function page(sql: Sql, { limit, after, agent_id }: Page): Promise<StoredEvent[]> {
  const rest = `id > ? order by id ${after === undefined ? "desc" : ""} limit ?`;
  const found = await (agent_id === undefined
    ? rows.select(sql, `where ${rest}`, after ?? 0, limit)
    : rows.select(sql, `where agent_id = ? and ${rest}`, agent_id, after ?? 0, limit));
  return (after === undefined ? found.reverse() : found).map(dated);
}

/** An execution's events between two ids. */
export interface Stretch extends Link {
  after: number;
  before: number;
}

/** Oldest first. */
export async function lastOfType<Type extends keyof StoredEventData>(
  sql: Sql,
  { id, agent_id, after, before }: Stretch,
  type: Type,
  limit: number,
): Promise<(StoredEvent & EventOf<Type>)[]> {
  const text = "where agent_id = ? and id > ? and id < ? and execution_id = ? and type = ? order by id desc limit ?";
  const found = await rows.select(sql, text, agent_id, after, before, id, type, limit);
  return found.reverse().map(dated) as (StoredEvent & EventOf<Type>)[];
}

const EXPIRED = "events_expired";

export async function newest(sql: Sql): Promise<number> {
  return (await column<number | null>(sql, "select max(id) from events"))[0] ?? counters.get(sql, EXPIRED);
}

/** A cursor from `oldest` to `newest` has missed nothing. */
export async function range(sql: Sql): Promise<{ oldest: number; newest: number }> {
  return { oldest: await counters.get(sql, EXPIRED), newest: await newest(sql) };
}

/**
 * Deletes up to `limit` of the oldest events, if they are from before `time`. It stops at the first recent one, since
 * a clock that was wrong may have dated a later event earlier. One that is dated in the future does not stop it.
 */
export async function expire(tx: Tx, time: number, limit: number): Promise<number> {
  const oldest = await tx.all<{ id: number; at: number }>("select id, at from events order by id limit ?", limit);
  const recent = oldest.findIndex(({ at }) => at >= time && at <= tx.now);
  const last = (recent < 0 ? oldest : oldest.slice(0, recent)).findLast(({ at }) => at < time)?.id;
  if (!last) return 0;
  await counters.set(tx, EXPIRED, last);
  return tx.run("delete from events where id <= ?", last);
}
