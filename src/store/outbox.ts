/** What waits to be sent on a channel, and the requests that were sent and still show their buttons. */
import type { Outgoing } from "../core/channels.ts";
import type { Sql } from "./store.ts";
import { column, table } from "./table.ts";

const rows = table<Outgoing>("outbox", { json: ["chat", "body", "refs"] });

const UNSENT = "refs = '[]'";
const WAITS = "coalesce(approval_id, 0) in (select id from approvals where status = 'pending')";

export const { append, update } = rows;

export function find(sql: Sql, id: number): Promise<Outgoing | undefined> {
  return rows.first(sql, "where id = ?", id);
}

export async function erase(sql: Sql, id: number): Promise<void> {
  await sql.write("delete from outbox where id = ?", id);
}

/** The unsent answers of a conversation, and of the work that it started. */
export async function eraseAnswersOf(sql: Sql, conversation: string): Promise<void> {
  const own = "select id from executions where conversation = ?";
  const all = `${own} union select id from executions where started_by in (${own})`;
  await sql.write(`delete from outbox where execution_id in (${all})`, conversation, conversation);
}

/** For each owner, the oldest that is unsent, or that has an outcome to show. */
export function next(sql: Sql, channel: string): Promise<Outgoing[]> {
  const firsts = `select min(id) from outbox where channel = ? and (${UNSENT} or not ${WAITS}) group by recipient`;
  return rows.select(sql, `where id in (${firsts}) order by id`, channel);
}

/** The requests that still wait for their answers. */
export function waiting(sql: Sql, channel: string): Promise<Outgoing[]> {
  return rows.select(sql, `where channel = ? and ${WAITS} order by id`, channel);
}

export async function countUnsent(sql: Sql, channel: string): Promise<number> {
  return (await column<number>(sql, `select count(*) from outbox where channel = ? and ${UNSENT}`, channel))[0] ?? 0;
}

/** Gives up on what no daemon has sent since `time`, as when its channel has left the config. */
export function expire(sql: Sql, time: number, limit: number): Promise<number> {
  const old = `select id from outbox where created_at < ? and not ${WAITS} limit ?`;
  return sql.run(`delete from outbox where id in (${old})`, time, limit);
}
