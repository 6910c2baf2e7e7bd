import type { Link } from "../core/records.ts";
import type { Entry, EntryBody, InboxMessage, Note } from "../core/transcript.ts";
import { segmentsOf } from "./conversations.ts";
import { filled, isEmpty } from "./empty.ts";
import * as large from "./large.ts";
import type { Sql, Tx } from "./store.ts";
import { column, exists, table } from "./table.ts";

/** `bytes` is the size of a body that is stored apart, and otherwise 0. */
export type Row = Entry & { kind: EntryBody["kind"]; bytes: number; keeps_from?: number };

const rows = table<Row>("entries", { json: ["body"] });

export async function append(tx: Tx, { id, agent_id }: Link, conversation: string, body: EntryBody): Promise<Entry> {
  filled(tx, "entries of conversation", conversation);
  const row = { agent_id, execution_id: id, conversation, kind: body.kind, body, bytes: 0, created_at: tx.now };
  if (body.kind === "summary") return rows.append(tx, { ...row, keeps_from: body.keeps_from });
  const json = mayBeLarge(body) ? JSON.stringify(body) : "";
  if (json.length <= large.LARGE_BYTES) return rows.append(tx, row);
  const stored = await rows.append(tx, { ...row, body: abridged(body), bytes: Buffer.byteLength(json) });
  await large.put(tx, "large_entries", stored.id, json);
  return { ...stored, body };
}

/** Several notes in one statement. */
export function appendNotes(tx: Tx, { id, agent_id }: Link, conversation: string, bodies: Note[]): Promise<Entry[]> {
  filled(tx, "entries of conversation", conversation);
  const row = { agent_id, execution_id: id, conversation, kind: "note", bytes: 0, created_at: tx.now } as const;
  return rows.appendAll(
    tx,
    bodies.map((body) => ({ ...row, body })),
  );
}

/**
 * Adds a message that a pipeline has read, as its row has it. The entry shares the whole of a large one with that row,
 * which is safe as the two are deleted together.
 */
export async function appendRead(tx: Tx, { id, agent_id }: Link, message: InboxMessage, size: number): Promise<void> {
  const bytes = size > large.LARGE_BYTES ? size : 0;
  const row = { agent_id, execution_id: id, conversation: id, bytes, created_at: tx.now };
  await rows.append(tx, { ...row, kind: "message", body: { kind: "message", message } });
}

const mayBeLarge = ({ kind }: EntryBody) => kind === "message" || kind === "step" || kind === "prompt";

export function abridged(body: EntryBody): EntryBody {
  if (body.kind === "message") return { ...body, message: large.abridged(body.message) };
  return body.kind === "step" ? { ...body, output: large.abridged(body.output) } : large.abridged(body);
}

export async function whole(sql: Sql, found: Row[]): Promise<Entry[]> {
  for (const row of found) {
    if (row.bytes) row.body = (await large.get(sql, "large_entries", row.id)) ?? (await fromMessage(sql, row.body));
  }
  return found;
}

async function fromMessage(sql: Sql, body: EntryBody): Promise<EntryBody> {
  if (body.kind !== "message") return body;
  const shared = await large.get<Pick<InboxMessage, "content" | "data">>(sql, "large_messages", body.message.id);
  // A trigger with no text has its agent's prompt in the entry.
  return { ...body, message: { ...body.message, ...shared, content: shared?.content || body.message.content } };
}

/** The part of a conversation that a model still sees: its last summary, and what that kept or came after it. */
export async function current(sql: Sql, conversation: string): Promise<Entry[]> {
  if (isEmpty(sql, "entries of conversation", conversation)) return [];
  const found: Row[][] = [];
  let summary: Row | undefined;
  const kept = `select keeps_from from entries where ${IN_SEGMENT} and kind = 'summary' order by id desc limit 1`;
  const clause = `where ${IN_SEGMENT} and id >= coalesce(?, (${kept}), 0) order by id`;
  for (const segment of await segmentsOf(sql, conversation)) {
    const within = [segment.conversation, segment.before];
    const own = await rows.select(sql, clause, ...within, summary?.keeps_from ?? null, ...within);
    summary ??= own.findLast(({ kind }) => kind === "summary");
    found.unshift(own.filter(({ kind }) => kind !== "summary"));
  }
  const rest = await whole(sql, found.flat());
  return summary ? [summary, ...rest] : rest;
}

const IN_SEGMENT = "conversation = ? and id < ?";

/** Whether an execution has an entry whose body is stored apart. */
export function hasLarge(sql: Sql, executionId: string): Promise<boolean> {
  return exists(sql, "entries where execution_id = ? and bytes > 0", executionId);
}

export async function ofKind<Kind extends EntryBody["kind"]>(sql: Sql, executionId: string, kind: Kind) {
  const found = await rows.select(sql, "where execution_id = ? and kind = ? order by id", executionId, kind);
  return (await whole(sql, found)) as Entry<Extract<EntryBody, { kind: Kind }>>[];
}

/** The messages of a conversation that have this field, whether or not they have been compacted since. */
export async function messagesWith(sql: Sql, conversation: string, field: "hosts" | "piped"): Promise<InboxMessage[]> {
  const found: Row[] = [];
  const clause = `where ${IN_SEGMENT} and kind = 'message' and body like ?`;
  for (const segment of await segmentsOf(sql, conversation))
    found.push(...(await rows.select(sql, clause, segment.conversation, segment.before, `%"${field}":%`)));
  return found.flatMap(({ body }) => (body.kind === "message" && body.message[field] ? [body.message] : []));
}

/** When an execution last wrote an entry, or 0. */
export async function lastAt(sql: Sql, executionId: string): Promise<number> {
  const text = "select created_at from entries where execution_id = ? order by id desc limit 1";
  return (await column<number>(sql, text, executionId))[0] ?? 0;
}

const SPOKEN = "agent_id = ? and kind in ('message', 'prompt', 'reply')";

/** An agent's messages, prompts and replies from an id on: as many as fit, and at least one. Large ones are cut. */
export async function spokenFrom(
  sql: Sql,
  agentId: string,
  from: number,
  most: { entries: number; bytes: number },
): Promise<Row[]> {
  const clause = `where ${SPOKEN} and id >= ? order by id limit ?`;
  const sizes = await column<number>(
    sql,
    `select octet_length(body) from entries ${clause}`,
    agentId,
    from,
    most.entries,
  );
  let room = most.bytes;
  const fitting = sizes.filter((size) => {
    room -= size;
    return room >= 0;
  });
  return rows.select(sql, clause, agentId, from, Math.max(1, fitting.length));
}

export async function lastSpoken(sql: Sql, agentId: string): Promise<number | undefined> {
  return (await column<number>(sql, `select id from entries where ${SPOKEN} order by id desc limit 1`, agentId))[0];
}

/** The id of the first entry of an execution's that no summary stands for. */
export async function inViewFrom(
  sql: Sql,
  { id, conversation }: Link & { conversation: string },
): Promise<number | undefined> {
  const kept = "select keeps_from from entries where conversation = ? and kind = 'summary' order by id desc limit 1";
  const text = `select id from entries where execution_id = ? and id >= coalesce((${kept}), 0) order by id limit 1`;
  return (await column<number>(sql, text, id, conversation))[0];
}

export interface Page {
  limit: number;
  /** With this, the page is the first entries after that id. Without it, the last ones. */
  after?: number | undefined;
  before?: number | undefined;
  /** Large entries are cut. Otherwise they are whole, and the page ends early if they would make it huge. */
  isAbridged?: boolean;
}

/** Oldest first. A fork's entries begin with those that it has from its source. */
export async function page(
  sql: Sql,
  by: "agent_id" | "execution_id" | "conversation",
  value: string,
  { limit, after, isAbridged, before = Number.MAX_SAFE_INTEGER }: Page,
): Promise<Entry[]> {
  const isBackwards = after === undefined;
  const segments = by === "conversation" ? await segmentsOf(sql, value) : [{ conversation: value, before }];
  const clause = `where ${by} = ? and id > ? and id < ? order by id ${isBackwards ? "desc" : ""} limit ?`;
  const listed: Row[] = [];
  for (const segment of isBackwards ? segments : segments.toReversed()) {
    const end = Math.min(before, segment.before);
    listed.push(...(await rows.select(sql, clause, segment.conversation, after ?? 0, end, limit - listed.length)));
  }
  const found = isAbridged ? listed : await whole(sql, large.oneBatch(listed));
  return isBackwards ? found.reverse() : found;
}
