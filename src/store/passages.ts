/**
 * The search index. A passage is a note, or a short piece of what was said. ATN makes its terms and ranks the matches,
 * so both databases rank alike: FTS5 and GIN only say which passages have a term.
 */
import type { Sql } from "./store.ts";
import { column, table } from "./table.ts";

export interface Passage {
  id: number;
  shelf: string;
  /** One of these two is set. A note's passage has only terms. */
  memory_id: number | null;
  entry_id: number | null;
  conversation: string;
  /** Where it lies in all that its conversation has said, in characters. */
  starts: number;
  ends: number;
  /** Who said it. */
  source: string;
  created_at: number;
  /** With spaces between them. */
  terms: string;
  text: string;
}

const rows = table<Passage>("passages", { json: ["text"] });

const COLUMNS = [
  "shelf",
  "memory_id",
  "entry_id",
  "conversation",
  "starts",
  "ends",
  "source",
  "created_at",
  "terms",
] as const;
const ROW = `(${COLUMNS.map(() => "?")}, ?)`;

/** FTS5 writes to disk after each statement, so many rows share one. They come in few sizes, as each is prepared. */
export async function add(sql: Sql, passages: Omit<Passage, "id">[]): Promise<void> {
  for (let at = 0; at < passages.length; ) {
    const size = 2 ** Math.min(8, Math.floor(Math.log2(passages.length - at)));
    const values = passages
      .slice(at, at + size)
      .flatMap((passage) => [...COLUMNS.map((name) => passage[name]), JSON.stringify(passage.text)]);
    await sql.write(`insert into passages (${COLUMNS}, text) values ${Array(size).fill(ROW)}`, ...values);
    at += size;
  }
}

export async function endOf(sql: Sql, conversation: string): Promise<number> {
  return (
    (await column<number | null>(sql, "select max(ends) from passages where conversation = ?", conversation))[0] ?? 0
  );
}

/** The subquery hides the terms from the planner, which would read the whole table for those that it thinks common. */
const HAS_TERMS = `string_to_array(terms, ' ') collate "C" @> (select string_to_array(?, ' '))`;

/** Up to `limit` of the passages that have all these terms. SQLite gives the newest, which on PostgreSQL would cost too much. */
export async function matching(sql: Sql, terms: string[], limit: number): Promise<number[]> {
  const found = sql.isPostgres
    ? `select id from passages where ${HAS_TERMS}`
    : "select rowid as id from passage_index where passage_index match ? order by rowid desc";
  // One long text is read much faster than thousands of rows.
  const text = `select string_agg(cast(id as text), ',') from (${found} limit ?) as found`;
  const [ids] = await column<string | null>(sql, text, terms.join(" "), limit);
  return JSON.parse(`[${ids ?? ""}]`);
}

export function withIds(sql: Sql, ids: number[]): Promise<Passage[]> {
  const clause = sql.isPostgres
    ? "where id = any (cast(string_to_array(?, ',') as bigint[]))"
    : "where id in (select value from json_each('[' || ? || ']'))";
  return rows.select(sql, clause, ids.join());
}

/** The passages that end within `chars` of this one, and have the same readers. */
export function around(sql: Sql, { conversation, shelf, starts, ends }: Passage, chars: number): Promise<Passage[]> {
  const clause = "where conversation = ? and ends between ? and ? and shelf = ?";
  return rows.select(sql, clause, conversation, starts - chars, ends + chars, shelf);
}

/** How far an agent's entries are indexed: all before `entry_id`, and so many characters of that one. */
export interface Cursor {
  entry_id: number;
  chars: number;
}

export async function cursorOf(sql: Sql, agentId: string): Promise<Cursor> {
  const [cursor] = await sql.all<Cursor>("select entry_id, chars from index_cursors where agent_id = ?", agentId);
  return cursor ?? { entry_id: 0, chars: 0 };
}

export async function moveCursor(sql: Sql, agentId: string, { entry_id, chars }: Cursor): Promise<void> {
  const text = `insert into index_cursors values (?, ?, ?)
    on conflict (agent_id) do update set entry_id = excluded.entry_id, chars = excluded.chars`;
  await sql.write(text, agentId, entry_id, chars);
}

/** The id below which a removed conversation's entries are still the history of another of its agent's, or 0. */
export async function forkedBelow(sql: Sql, conversation: string, agentId: string): Promise<number> {
  const text = "select id, state, fork_at from conversations where forked_from = ? and agent_id = ?";
  let below = 0;
  for (const fork of await sql.all<{ id: string; state: string; fork_at: number }>(text, conversation, agentId)) {
    const read = fork.state === "removed" ? await forkedBelow(sql, fork.id, agentId) : fork.fork_at;
    below = Math.max(below, Math.min(read, fork.fork_at));
  }
  return below;
}
