/** The notes that agents and the owner keep. */
import { OWNER } from "../core/definition.ts";
import { type Memory, noteShelf } from "../core/memory.ts";
import { fingerprint } from "../core/text.ts";
import { segmentsOf } from "./conversations.ts";
import type { Sql } from "./store.ts";
import { column, exists, table } from "./table.ts";

export type StoredMemory = Memory & { shelf: string; hash: string };
export type NewMemory = Omit<Memory, "id">;

const rows = table<StoredMemory>("memories", { json: ["text"], flags: ["untrusted"] });

const hashOf = (memory: NewMemory) => fingerprint([noteShelf(memory), memory.text]);

export function add(sql: Sql, memory: NewMemory): Promise<StoredMemory> {
  return rows.append(sql, { ...memory, shelf: noteShelf(memory), hash: hashOf(memory) });
}

export function find(sql: Sql, id: number): Promise<StoredMemory | undefined> {
  return rows.first(sql, "where id = ?", id);
}

/** One with the same text and readers. An agent's does not count for the owner, since agents can change it. */
export function sameAs(sql: Sql, memory: NewMemory): Promise<StoredMemory | undefined> {
  return rows.first(
    sql,
    "where hash = ? and (author = ? or ? = 0)",
    hashOf(memory),
    OWNER,
    Number(memory.author === OWNER),
  );
}

export async function erase(sql: Sql, id: number): Promise<void> {
  await sql.write("delete from memories where id = ?", id);
}

export function any(sql: Sql): Promise<boolean> {
  return exists(sql, "memories");
}

/** Newest first. */
export function page(sql: Sql, limit: number, before = Number.MAX_SAFE_INTEGER): Promise<StoredMemory[]> {
  return rows.select(sql, "where id < ? order by id desc limit ?", before, limit);
}

export async function countOn(sql: Sql, shelf: string): Promise<number> {
  return (await column<number>(sql, "select count(*) from memories where shelf = ?", shelf))[0] ?? 0;
}

/** The newest few of the owner's on a shelf, and the newest few of anybody's. */
export async function newestOn(sql: Sql, shelf: string, limit: number): Promise<StoredMemory[]> {
  const owners = "select id from memories where shelf = ? and author = ? order by id desc limit ?";
  const all = "select id from memories where shelf = ? order by id desc limit ?";
  const clause = `where id in (select id from (${owners}) as owners union select id from (${all}) as newest)`;
  return rows.select(sql, clause, shelf, OWNER, limit, shelf, limit);
}

/**
 * The test of provenance is word for word that of the index `executions_untrusted`. It leaves out `pasted` text, or
 * one forwarded article would take a chat's memory away for good.
 */
const FIRST_UNTRUSTED = `select min((select min(id) from entries where execution_id = executions.id))
  from executions where conversation = ? and provenance like '%"untrusted":true%'`;

/** The id of the entry from which a webhook has had a part in a conversation, or infinity if none has. */
export async function untrustedFrom(sql: Sql, conversation: string): Promise<number> {
  for (const segment of (await segmentsOf(sql, conversation)).toReversed()) {
    const [first] = await column<number | null>(sql, FIRST_UNTRUSTED, segment.conversation);
    if (first && first < segment.before) return first;
  }
  return Number.POSITIVE_INFINITY;
}
