import type { Link } from "../core/records.ts";
import type { Entry, EntryBody } from "../core/transcript.ts";
import type { Sql, Tx } from "./store.ts";
import { column, table } from "./table.ts";

const rows = table<Entry & { kind: EntryBody["kind"] }>("entries", { json: ["body"] });

export function append(tx: Tx, { id, agent_id }: Link, conversation: string, body: EntryBody): Promise<Entry> {
  return rows.append(tx, { agent_id, execution_id: id, conversation, kind: body.kind, body, created_at: tx.now });
}

/** The part of a conversation that a model still sees: its last summary, and what that kept or came after it. */
export async function current(sql: Sql, conversation: string): Promise<Entry[]> {
  const summary = await rows.first(sql, "where conversation = ? and kind = 'summary' order by id desc", conversation);
  const from = summary?.body.kind === "summary" ? summary.body.keeps_from : 0;
  const clause = "where conversation = ? and id >= ? and kind <> 'summary' order by id";
  const rest = await rows.select(sql, clause, conversation, from);
  return summary ? [summary, ...rest] : rest;
}

export async function ofKind<Kind extends EntryBody["kind"]>(sql: Sql, executionId: string, kind: Kind) {
  const found = await rows.select(sql, "where execution_id = ? and kind = ? order by id", executionId, kind);
  return found as Entry[] as Entry<Extract<EntryBody, { kind: Kind }>>[];
}

/** When an execution last wrote an entry, or 0. */
export async function lastAt(sql: Sql, executionId: string): Promise<number> {
  const text = "select created_at from entries where execution_id = ? order by id desc limit 1";
  return (await column<number>(sql, text, executionId))[0] ?? 0;
}

export interface Page {
  limit: number;
  /** With this, the page is the first entries after that id. Without it, the last ones. */
  after?: number | undefined;
  before?: number | undefined;
}

/** Oldest first. */
export async function page(
  sql: Sql,
  by: "agent_id" | "execution_id" | "conversation",
  value: string,
  { limit, after, before = Number.MAX_SAFE_INTEGER }: Page,
): Promise<Entry[]> {
  const clause = `where ${by} = ? and id > ? and id < ? order by id ${after === undefined ? "desc" : ""} limit ?`;
  const found = await rows.select(sql, clause, value, after ?? 0, before, limit);
  return after === undefined ? found.reverse() : found;
}
