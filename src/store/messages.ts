import { OWNER } from "../core/definition.ts";
import type { Execution, Link, Message } from "../core/records.ts";
import * as attachments from "./attachments.ts";
import { filled, isEmpty, markEmpty } from "./empty.ts";
import * as large from "./large.ts";
import type { Sql, Tx, Value } from "./store.ts";
import { column, exists, table } from "./table.ts";

const rows = table<Message>("messages", {
  json: ["content", "data", "attachments", "provenance"],
  flags: ["quiet", "is_read"],
});

/** As its index has it. */
const RANK = "case priority when 'urgent' then 0 when 'high' then 1 when 'normal' then 2 else 3 end";
const IN_ORDER = `order by ${RANK}, id`;

export function update(sql: Sql, id: number, changes: Partial<Message>): Promise<void> {
  filled(sql, "unread of execution", changes.execution_id);
  return rows.update(sql, id, changes);
}

/** A message's text and data, with the JSON that they are stored as. */
export interface Encoded extends Pick<Message, "content" | "data"> {
  json: string;
  /** Of that JSON. */
  bytes: number;
  /** What counts against the limit: the text's own bytes, and those of the data's JSON. */
  size: number;
}

/** For the largest message this takes as long as storing it, so a sender may do it before the transaction. */
export function encode({ content = "", data = null }: Partial<Pick<Message, "content" | "data">>): Encoded {
  const dataJson = JSON.stringify(data) ?? "null";
  const json = `{"content":${JSON.stringify(content)},"data":${dataJson}}`;
  const size = Buffer.byteLength(content) + Buffer.byteLength(dataJson);
  return { content, data, json, bytes: Buffer.byteLength(json), size };
}

/** Like every query here, it gives a large message abridged. */
export async function append(
  tx: Tx,
  message: Omit<Message, "id" | "bytes">,
  encoded = encode(message),
): Promise<Message> {
  const stored = await insert(
    tx,
    { ...message, attachments: message.attachments.map(attachments.withoutContent) },
    encoded,
  );
  for (const attachment of message.attachments) await attachments.attach(tx, stored.id, attachment);
  return stored;
}

async function insert(sql: Sql, message: Omit<Message, "id" | "bytes">, { json, bytes }: Encoded): Promise<Message> {
  const { content, data, execution_id } = message;
  filled(sql, "unread of execution", execution_id);
  filled(sql, "messages of agent", message.agent_id);
  if (bytes <= large.LARGE_BYTES) return rows.append(sql, { ...message, bytes });
  const stored = await rows.append(sql, { ...message, ...large.abridged({ content, data }), bytes });
  await large.put(sql, "large_messages", stored.id, json);
  return stored;
}

export async function whole(sql: Sql, message: Message): Promise<Message> {
  if (message.bytes <= large.LARGE_BYTES) return message;
  return { ...message, ...(await large.get<Pick<Message, "content" | "data">>(sql, "large_messages", message.id)) };
}

export function find(sql: Sql, id: number): Promise<Message | undefined> {
  return rows.first(sql, "where id = ?", id);
}

/** Not ordered by plain `id`, by which a database may walk every agent's messages to save itself a sort. */
export async function firstTo(sql: Sql, agentId: string): Promise<Message | undefined> {
  const first = await rows.first(sql, "where agent_id = ? order by id + 0", agentId);
  return first && whole(sql, first);
}

/** What an execution has yet to read, by priority and then by age. */
export async function unread(sql: Sql, executionId: string, limit = Number.MAX_SAFE_INTEGER): Promise<Message[]> {
  if (isEmpty(sql, "unread of execution", executionId)) return [];
  const found = await rows.select(
    sql,
    `where execution_id = ? and is_read = 0 ${IN_ORDER} limit ?`,
    executionId,
    limit,
  );
  if (!found.length) markEmpty(sql, executionId, "unread of execution");
  return found;
}

/** Oldest first. They all have a high priority, so the index passes over most other messages. */
export function unreadNotices(sql: Sql, executionId: string, limit = Number.MAX_SAFE_INTEGER): Promise<Message[]> {
  const clause = `where execution_id = ? and is_read = 0 and ${RANK} = 1 and kind = 'notice' order by id limit ?`;
  return rows.select(sql, clause, executionId, limit);
}

/** Whether an execution has something to read that it may not end without. */
export async function demandAttention(sql: Sql, executionId: string): Promise<boolean> {
  if (isEmpty(sql, "unread of execution", executionId)) return false;
  return exists(sql, "messages where execution_id = ? and is_read = 0 and type <> 'info'", executionId);
}

/** An agent's messages that no execution has claimed, oldest first. */
export function unclaimed(sql: Sql, agentId: string): Promise<Message[]> {
  return rows.select(sql, "where agent_id = ? and is_read = 0 and execution_id is null order by id", agentId);
}

const UNNAMED = "select id from conversations where agent_id = messages.agent_id and name is null and guest is null";

/** Hands the pool what waits in the conversations that an agent resumed, since no trigger leads to those any more. */
export async function moveToPool(sql: Sql, agentId: string): Promise<void> {
  const which = `agent_id = ? and is_read = 0 and conversation in (${UNNAMED} and is_fresh = 0)`;
  await sql.write(`update messages set conversation = null where ${which}`, agentId);
}

/** What waits for an execution. */
function waitingFor({ agent_id, conversation, pooled }: Execution): [string, ...Value[]] {
  const isFor = pooled
    ? "coalesce(conversation, ?) = ?"
    : `conversation = ? or (conversation is null and exists (${UNNAMED} and id = ?))`;
  return [`agent_id = ? and is_read = 0 and execution_id is null and (${isFor})`, agent_id, conversation, conversation];
}

/** The unclaimed messages that an execution may take, oldest first. */
export function claimable(sql: Sql, execution: Execution): Promise<Message[]> {
  const [which, ...values] = waitingFor(execution);
  return rows.select(sql, `where ${which} order by id`, ...values);
}

/** Hands a conversation's unread messages to another. An execution keeps those that it has claimed, while it lasts. */
export async function moveUnread(sql: Sql, { id, agent_id }: Link, to: string): Promise<void> {
  const text = "update messages set conversation = ? where agent_id = ? and is_read = 0 and conversation = ?";
  await sql.write(text, to, agent_id, id);
}

/** All who have ever written to an agent. */
export function sendersTo(sql: Sql, agentId: string): Promise<string[]> {
  return column(sql, "select distinct source from messages where agent_id = ?", agentId);
}

export async function newestFor(sql: Sql, executionId: string): Promise<number> {
  return (await column<number | null>(sql, "select max(id) from messages where execution_id = ?", executionId))[0] ?? 0;
}

export async function countUnread(sql: Sql, agentId: string): Promise<number> {
  return (
    (await column<number>(sql, "select count(*) from messages where agent_id = ? and is_read = 0", agentId))[0] ?? 0
  );
}

/** How many posts are unread, and their size. Notices pile up for an owner who never looks, and must not shut posts out. */
export async function backlog(sql: Sql, agentId: string): Promise<{ count: number; bytes: number }> {
  if (isEmpty(sql, "messages of agent", agentId)) return { count: 0, bytes: 0 };
  const text = `select count(*) as count, coalesce(sum(bytes), 0) as bytes from messages
    where agent_id = ? and is_read = 0 and kind = 'post'`;
  return (await sql.all<{ count: number; bytes: number }>(text, agentId))[0] as { count: number; bytes: number };
}

/** Gives an execution the messages that it may take, up to an id. */
export async function claim(sql: Sql, execution: Execution, upTo: number): Promise<void> {
  const [which, ...values] = waitingFor(execution);
  filled(sql, "unread of execution", execution.id);
  await sql.write(`update messages set execution_id = ? where ${which} and id <= ?`, execution.id, ...values, upTo);
}

export async function markRead(sql: Sql, executionId: string): Promise<void> {
  await sql.write("update messages set is_read = 1 where execution_id = ? and is_read = 0", executionId);
  markEmpty(sql, executionId, "unread of execution");
}

/** Newest first. */
export function inbox(sql: Sql, agentId: string, isRead: boolean, limit: number, before: number): Promise<Message[]> {
  const clause = "where agent_id = ? and is_read = ? and id < ? order by id desc limit ?";
  return rows.select(sql, clause, agentId, Number(isRead), before, limit);
}

export function markAllRead(sql: Sql, agentId: string, upTo: number): Promise<number> {
  return sql.run("update messages set is_read = 1 where agent_id = ? and is_read = 0 and id <= ?", agentId, upTo);
}

/** Marks as read what an execution sent of some kind to a reader who has learnt it another way: an execution, or the owner. */
export async function consume(
  sql: Sql,
  reader: Execution | undefined,
  kind: Message["kind"],
  from: Link,
): Promise<void> {
  const { id = "", agent_id = OWNER, conversation = "" } = reader ?? {};
  // Another conversation of the same agent has yet to learn it.
  const isOwn = "(execution_id = ? or (execution_id is null and coalesce(conversation, ?) = ?))";
  const which = `source = ? and kind = ? and is_read = 0 and source_execution = ? and agent_id = ? and ${isOwn}`;
  const values = [from.agent_id, kind, from.id, agent_id, id, conversation, conversation];
  await sql.write(`update messages set is_read = 1, execution_id = null where ${which}`, ...values);
}

/** Marks as read the owner's notices of an agent's good runs, but for those that the owner or a reminder started. */
export async function clearRoutineNotices(sql: Sql, source: string): Promise<void> {
  const isRoutine = `coalesce((select origin from executions where id = source_execution), '') <> 'owner'
    and provenance not like '%"reminded":true%'`;
  const which = `source = ? and kind = 'notice' and is_read = 0 and agent_id = 'user' and type = 'work' and ${isRoutine}`;
  await sql.write(`update messages set is_read = 1 where ${which}`, source);
}

/** Deletes the notices of a conversation's results, and of its children's, that no execution holds. */
export async function eraseNoticesOf(sql: Sql, { id, agent_id }: Link): Promise<void> {
  const own = "select id from executions where conversation = ?";
  const which = `agent_id in ('user', ?) and kind = 'notice' and execution_id is null
    and source_execution in (${own} union select id from executions where started_by in (${own}))`;
  await sql.run(`delete from messages where ${which}`, agent_id, id, id);
}

export async function dropUnreadHeartbeat(sql: Sql, source: string): Promise<void> {
  await sql.write("delete from messages where source = ? and kind = 'heartbeat' and is_read = 0", source);
}

/** Whether any message that an execution has yet to read is untrusted. */
export function anyUntrusted(sql: Sql, executionId: string): Promise<boolean> {
  return exists(
    sql,
    `messages where execution_id = ? and is_read = 0
      and (provenance like '%"untrusted":true%' or provenance like '%"untrusted":"pasted"%')`,
    executionId,
  );
}
