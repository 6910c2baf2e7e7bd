import type { Timer } from "../core/records.ts";
import { filled, isEmpty } from "./empty.ts";
import type { Sql, Tx } from "./store.ts";
import { exists, table } from "./table.ts";

const rows = table<Timer & { set_at: number }>("timers");

async function put(tx: Tx, { kind, subject, due }: Timer, ifSet: string): Promise<void> {
  filled(tx, "timers of execution", subject);
  const text = `insert into timers values (?, ?, ?, ?) on conflict (subject, kind) do ${ifSet}`;
  if (await tx.run(text, kind, subject, Math.ceil(due), tx.now)) tx.signal({ type: "timers" });
}

export function set(tx: Tx, timer: Timer): Promise<void> {
  return put(tx, timer, "update set due = excluded.due, set_at = excluded.set_at");
}

/** Sets a timer unless it is set already. */
export function ensure(tx: Tx, timer: Timer): Promise<void> {
  return put(tx, timer, "nothing");
}

/** Whoever asked for work that goes in shares usually sees it through. This timer is for when they do not. */
export function goOnSoon(tx: Tx, kind: "kill" | "removal", subject: string): Promise<void> {
  return set(tx, { kind, subject, due: tx.now + 250 });
}

export async function clear(sql: Sql, subject: string, kind?: Timer["kind"]): Promise<void> {
  if (isEmpty(sql, "timers of execution", subject)) return;
  if (kind) await sql.write("delete from timers where subject = ? and kind = ?", subject, kind);
  else await sql.write("delete from timers where subject = ?", subject);
}

export function find(sql: Sql, subject: string, kind: Timer["kind"]): Promise<Timer | undefined> {
  return rows.first(sql, "where subject = ? and kind = ?", subject, kind);
}

/** The first few that are due, or else when the next will be. */
export async function dueNow(
  tx: Tx,
  isDaemon: boolean,
  limit: number,
): Promise<{ due: Timer[]; next?: number | undefined }> {
  const which = isDaemon ? "true" : "kind not in ('schedule', 'reminder')";
  const first = await rows.first(tx, `where ${which} order by due, subject, kind`);
  if (!first || first.due > tx.now) return { due: [], next: first?.due };
  return {
    due: await rows.select(tx, `where ${which} and due <= ? order by due, subject, kind limit ?`, tx.now, limit),
  };
}

/** Those that were set at a time that has not yet come, so by a clock that has since been put back. */
export function setAfter(sql: Sql, time: number): Promise<(Timer & { set_at: number })[]> {
  return rows.select(sql, "where set_at > ?", time);
}

export function ofExecutions(sql: Sql, setBy: number): Promise<Timer[]> {
  return rows.select(sql, "where kind in ('timeout', 'wake') and set_at <= ?", setBy);
}

export function nextSchedules(sql: Sql, limit: number): Promise<Timer[]> {
  return rows.select(sql, "where kind = 'schedule' order by due limit ?", limit);
}

/** Whether some execution will go on by itself, given time. */
export function anyWake(sql: Sql): Promise<boolean> {
  return exists(sql, "timers where kind = 'wake'");
}
