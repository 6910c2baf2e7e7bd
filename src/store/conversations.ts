import type { Conversation, ExecutionStatus } from "../core/records.ts";
import { filled, isEmpty, markEmpty } from "./empty.ts";
import type { Sql } from "./store.ts";
import { column, table } from "./table.ts";

const rows = table<Conversation>("conversations", { json: ["title", "chat"], flags: ["is_fresh"] });

export const { update, delete: erase } = rows;

export async function insert(sql: Sql, conversation: Conversation): Promise<void> {
  await rows.insert(sql, conversation);
  filled(sql, "conversations of agent", conversation.agent_id);
  if (!conversation.forked_from) markEmpty(sql, conversation.id, "entries of conversation");
}

export async function find(sql: Sql, id: string): Promise<Conversation | undefined> {
  const found = await rows.find(sql, id);
  return found?.state === "removed" ? undefined : found;
}

export async function isRemoved(sql: Sql, id: string): Promise<boolean> {
  return (await rows.find(sql, id))?.state === "removed";
}

export function byName(sql: Sql, agentId: string, name: string, guest: string | null) {
  return rows.first(sql, "where name = ? and agent_id = ? and coalesce(guest, '') = ?", name, agentId, guest ?? "");
}

/** A few with this name, of any guest, and of any agent unless one is given. */
export function allNamed(sql: Sql, name: string, agentId = ""): Promise<Conversation[]> {
  return rows.select(sql, "where name = ? and ? in ('', agent_id) order by seq limit 10", name, agentId);
}

const IN_USE = "name is null and guest is null and is_fresh = 0 and state = 'current' and last_message is not null";

/** The unnamed one that had a message last: in a folder, in the default workspace for null, or else anywhere. */
export async function latest(sql: Sql, agentId: string, folder?: string | null): Promise<Conversation | undefined> {
  if (isEmpty(sql, "conversations of agent", agentId)) return undefined;
  const newestFirst = "order by last_message desc";
  return folder === undefined
    ? rows.first(sql, `where agent_id = ? and ${IN_USE} ${newestFirst}`, agentId)
    : rows.first(
        sql,
        `where agent_id = ? and ${IN_USE} and coalesce(cwd, '') = ? ${newestFirst}`,
        agentId,
        folder ?? "",
      );
}

export interface Page {
  agent_id?: string | undefined;
  /** The last id of the page before. */
  before?: string | undefined;
  limit: number;
}

const ACTIVITY = "active_at, coalesce(last_message, 0), seq";

/** The most recently active first. Without an agent, those of one-shots are left out. */
export function page(sql: Sql, { agent_id, before, limit }: Page): Promise<Conversation[]> {
  const clause = [
    "where state <> 'removed'",
    agent_id ? "and agent_id = ?" : "and agent_id in (select id from agents where one_shot = 0)",
    before ? `and (${ACTIVITY}) < (select ${ACTIVITY} from conversations where id = ?)` : "",
    "order by active_at desc, coalesce(last_message, 0) desc, seq desc limit ?",
  ];
  return rows.select(sql, clause.join(" "), ...[agent_id, before].filter((value) => value !== undefined), limit);
}

export function openStatuses(sql: Sql, id: string): Promise<ExecutionStatus[]> {
  return column(sql, "select distinct status from executions where conversation = ? and ended_at is null", id);
}

/** A part of a history: the entries of one conversation that have ids below `before`. */
export interface Segment {
  conversation: string;
  before: number;
}

/** What a conversation's history is made of, newest first: its own entries, its source's, and so on. */
export async function segmentsOf(sql: Sql, id: string): Promise<Segment[]> {
  const segments = [{ conversation: id, before: Number.MAX_SAFE_INTEGER }];
  // An array's iterator also visits what is added on the way.
  for (const { conversation, before } of segments) {
    const { forked_from, fork_at } = (await rows.find(sql, conversation)) ?? {};
    if (forked_from && fork_at) segments.push({ conversation: forked_from, before: Math.min(before, fork_at) });
  }
  return segments;
}

/** The id below which a conversation's entries are read by its forks, or 0 if it has none. */
export async function sharedBelow(sql: Sql, id: string): Promise<number> {
  const [below] = await column<number | null>(sql, "select max(fork_at) from conversations where forked_from = ?", id);
  return below ?? 0;
}

/** Forks before their sources. */
export function removed(sql: Sql): Promise<Conversation[]> {
  return rows.select(sql, "where state = 'removed' order by seq desc");
}
