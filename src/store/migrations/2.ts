import { randomInt } from "node:crypto";
import { abridged } from "../entries.ts";
import * as large from "../large.ts";
import type { Sql } from "../store.ts";
import { column } from "../table.ts";
import { addChannels } from "./2-channels.ts";
import { makeConversations } from "./2-conversations.ts";
import { makeMemory } from "./2-memory.ts";
import { makeReminders } from "./2-reminders.ts";
import { makeWorkflows } from "./2-workflows.ts";
import { type Migration, runAll } from "./migration.ts";

export const format2: Migration = async (sql, serial) => {
  await runAll(sql, TABLES);
  await sql.run("insert into counters values ('mask_salt', ?)", randomInt(2 ** 48 - 1));
  await sql.run("update messages set bytes = octet_length(content) + octet_length(data)");
  await nameActivities(sql);
  await markOutputs(sql);
  await moveLargeMessages(sql);
  await moveLargeEntries(sql);
  for (const { id, body } of await sql.all<{ id: number; body: string }>(
    "select id, body from entries where kind = 'summary'",
  )) {
    await sql.run("update entries set keeps_from = ? where id = ?", JSON.parse(body).keeps_from, id);
  }
  await sql.run("update timers set set_at = coalesce((select max(at) from events), 0)");
  await sql.run(`insert into timers (kind, subject, due, set_at)
    select 'check_in', id, started_at, started_at from executions where ended_at is null and status = 'waiting'`);
  await makeConversations(sql, serial);
  await makeWorkflows(sql, serial);
  await makeMemory(sql, serial);
  await addChannels(sql, serial);
  await makeReminders(sql, serial);
};

async function nameActivities(sql: Sql): Promise<void> {
  for (const { id, progress } of await sql.all<{ id: string; progress: string }>(
    "select id, progress from executions where ended_at is null",
  )) {
    const { in_flight, wait, held, restart, ...rest } = JSON.parse(progress);
    const activity =
      (in_flight && { is: "in_flight" }) ||
      (held && { is: "held", ...held }) ||
      (wait && { is: "following", ...wait }) ||
      (restart && { is: "restarting", ...restart });
    await sql.run("update executions set progress = ? where id = ?", JSON.stringify({ ...rest, activity }), id);
  }
}

/** Format 1 knew a step's output by its keys. Now a message has a mark, as does its entry, which an open pipeline reads. */
async function markOutputs(sql: Sql): Promise<void> {
  const hasKey = ["usage", "exit_code", "execution_id"].map((key) => `data like '%"${key}":%'`).join(" or ");
  await sql.run(`update messages set provenance = '{"is_output":true,' || substr(provenance, 2)
    where kind = 'post' and source not in ('user', '(webhook)') and content = '""' and (${hasKey})`);
  const read = `select id, body from entries
    where kind = 'message' and execution_id in (select id from executions where ended_at is null)`;
  for (const { id, body } of await sql.all<{ id: number; body: string }>(read)) {
    const entry = JSON.parse(body);
    const [provenance = "{}"] = await column<string>(
      sql,
      "select provenance from messages where id = ?",
      entry.message.id,
    );
    if (!JSON.parse(provenance).is_output) continue;
    entry.message.is_output = true;
    await sql.run("update entries set body = ? where id = ?", JSON.stringify(entry), id);
  }
}

async function moveLargeMessages(sql: Sql): Promise<void> {
  for (const id of await column<number>(sql, "select id from messages where bytes > ?", large.LARGE_BYTES)) {
    const [row] = await sql.all<Record<string, string>>("select content, data from messages where id = ?", id);
    const json = `{"content":${row?.content},"data":${row?.data}}`;
    const { content, data } = large.abridged(JSON.parse(json));
    await large.put(sql, "large_messages", id, json);
    await sql.run(
      "update messages set content = ?, data = ? where id = ?",
      JSON.stringify(content),
      JSON.stringify(data),
      id,
    );
  }
}

async function moveLargeEntries(sql: Sql): Promise<void> {
  const isLarge = "kind in ('message', 'step', 'prompt') and octet_length(body) > ?";
  for (const id of await column<number>(sql, `select id from entries where ${isLarge}`, large.LARGE_BYTES)) {
    const [json = ""] = await column<string>(sql, "select body from entries where id = ?", id);
    await large.put(sql, "large_entries", id, json);
    const body = JSON.stringify(abridged(JSON.parse(json)));
    await sql.run("update entries set body = ?, bytes = ? where id = ?", body, Buffer.byteLength(json), id);
  }
}

const TABLES = `
  alter table timers add column set_at bigint not null default 0;
  alter table agents add column failures integer not null default 0;
  alter table messages add column bytes integer not null default 0;
  alter table entries add column bytes integer not null default 0;
  alter table entries add column keeps_from bigint;

  create table large_messages (id bigint primary key references messages (id) on delete cascade, whole text not null);
  create table large_entries (id bigint primary key references entries (id) on delete cascade, whole text not null);
  create index messages_backlog on messages (agent_id, bytes) where is_read = 0 and kind = 'post';
  create table hosts (workspace text not null, host text not null, created_at bigint not null, primary key (workspace, host));
  create table links (run_id text not null, hashes text not null);
  create index links_by_run on links (run_id)
`;
