/** Each channel's connection, health and paired owners. */
import type { ChannelState, Chat } from "../core/channels.ts";
import type { Sql } from "./store.ts";
import { column, table } from "./table.ts";

const rows = table<ChannelState>("channels", { json: ["receive_problem", "send_problem"], flags: ["connected"] });

export function find(sql: Sql, name: string): Promise<ChannelState | undefined> {
  return rows.first(sql, "where id = ?", name);
}

export async function update(sql: Sql, name: string, changes: Partial<ChannelState>): Promise<void> {
  await sql.write("insert into channels (id) values (?) on conflict do nothing", name);
  await rows.update(sql, name, changes);
}

export function paired(sql: Sql, name: string): Promise<string[]> {
  return column(sql, "select user_id from channel_owners where channel = ? order by user_id", name);
}

export async function pair(sql: Sql, name: string, user: string): Promise<void> {
  await sql.write("insert into channel_owners values (?, ?) on conflict do nothing", name, user);
}

export async function unpair(sql: Sql, name: string, user: string): Promise<void> {
  await sql.write("delete from channel_owners where channel = ? and user_id = ?", name, user);
}

/** The private chats that are in use. A thread counts only if it was active after `since`. */
export async function privateChats(sql: Sql, name: string, since: number): Promise<Chat[]> {
  const text = "select chat, active_at from conversations where chat <> 'null' and state = 'current'";
  return (await sql.all<{ chat: string; active_at: number }>(text)).flatMap((row) => {
    const chat: Chat = JSON.parse(row.chat);
    return chat.channel === name && !chat.isGroup && (!chat.thread || row.active_at > since) ? [chat] : [];
  });
}

/** The chats whose conversations are at work, and do not wait for the owner. */
export async function atWork(sql: Sql): Promise<Chat[]> {
  const asking = "select run_id from approvals where status = 'pending'";
  const open = `select conversation from executions where ended_at is null and id not in (${asking})`;
  const chats = await column<string>(sql, `select chat from conversations where chat <> 'null' and id in (${open})`);
  return chats.map((chat) => JSON.parse(chat));
}
