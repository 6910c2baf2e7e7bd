import type { Reminder, Timer } from "../core/records.ts";
import type { Sql, Tx } from "./store.ts";
import { column, table } from "./table.ts";
import * as timers from "./timers.ts";

const rows = table<Reminder>("reminders", { json: ["preview", "message"], flags: ["is_fixed"] });

/** No agent's id has a colon. */
const PREFIX = "reminder:";

export type Pending = Omit<Reminder, "message" | "is_fixed"> & { due: number };

export async function add(tx: Tx, reminder: Omit<Reminder, "id">, due: number): Promise<number> {
  const { id } = await rows.append(tx, reminder);
  await timers.set(tx, { kind: "reminder", subject: PREFIX + id, due });
  return id;
}

export function find(sql: Sql, id: number): Promise<Reminder | undefined> {
  return rows.first(sql, "where id = ?", id);
}

export function ofTimer(sql: Sql, { subject }: Timer): Promise<Reminder | undefined> {
  return find(sql, Number(subject.slice(PREFIX.length)));
}

export async function erase(sql: Sql, id: number): Promise<void> {
  await sql.write("delete from reminders where id = ?", id);
  await timers.clear(sql, PREFIX + id);
}

/** The soonest first: all of them, or those of one sender. */
export async function pending(sql: Sql, source?: string): Promise<Pending[]> {
  const text = `select id, agent_id, source, conversation, preview, created_at, due from reminders
    join timers on kind = 'reminder' and subject = '${PREFIX}' || id ${source ? "where source = ?" : ""} order by due, id`;
  const found = await sql.all<Pending>(text, ...(source ? [source] : []));
  return found.map((row) => ({ ...row, preview: JSON.parse(row.preview) }));
}

export async function countFrom(sql: Sql, source: string): Promise<number> {
  return (await column<number>(sql, "select count(*) from reminders where source = ?", source))[0] ?? 0;
}

export async function move(sql: Sql, from: string, to: string): Promise<void> {
  await sql.write("update reminders set conversation = ? where conversation = ?", to, from);
}

export async function eraseIn(sql: Sql, conversation: string): Promise<void> {
  for (const id of await column<number>(sql, "select id from reminders where conversation = ?", conversation))
    await erase(sql, id);
}

/** Those whose reader has been deleted. */
export async function eraseOrphans(sql: Sql): Promise<void> {
  const text = `select id from reminders
    where agent_id <> 'user' and not exists (select 1 from agents where agents.id = agent_id)`;
  for (const id of await column<number>(sql, text)) await erase(sql, id);
}
