/** In format 1, a conversation was only a string on executions and entries, and each execution had its whole definition. */
import { glimpse } from "../../core/text.ts";
import type { Sql } from "../store.ts";
import { column } from "../table.ts";
import * as texts from "../texts.ts";
import { type Migration, runAll } from "./migration.ts";

interface OldExecution {
  seq: number;
  id: string;
  agent_id: string;
  status: string;
  origin: string;
  conversation: string;
  definition: string;
  provenance: string;
  opened_by: number;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
  /** Its agent's count of resets, and spec. */
  current: number;
  spec: string;
}

export const makeConversations: Migration = async (sql, serial) => {
  await runAll(sql, tables(serial));
  const columns = `executions.seq, executions.id, agent_id, executions.status, origin, executions.conversation, definition,
    provenance, opened_by, executions.created_at, started_at, ended_at, agents.conversation as current, spec`;
  const next = `select ${columns} from executions join agents on agents.id = agent_id
    where executions.seq > ? order by executions.seq limit 200`;
  for (let page = await sql.all<OldExecution>(next, 0); page.length; page = await sql.all(next, page.at(-1)?.seq ?? 0))
    for (const execution of page) await convert(sql, execution);
  await runAll(sql, AFTERWARDS);
};

async function convert(sql: Sql, old: OldExecution): Promise<void> {
  const { mode, conversation: policy } = JSON.parse(old.definition);
  const resumes = mode === "cognitive" && policy === "resume" && old.origin !== "webhook";
  // One was given its conversation only when it began.
  const conversation = resumes && old.status === "queued" ? `${old.agent_id}#${old.current}` : old.conversation;
  const lastReply = "select body from entries where execution_id = ? and kind = 'reply' order by id desc limit 1";
  const [reply] = (await column<string>(sql, lastReply, old.id)).map((body) => JSON.parse(body));
  await sql.run(
    "update executions set conversation = ?, pooled = ?, definition = ?, model = ? where id = ?",
    conversation,
    Number(!resumes),
    await texts.put(sql, old.agent_id, old.definition),
    reply ? `${reply.provider}:${reply.model}` : null,
    old.id,
  );
  if (mode === "cognitive" && (old.started_at !== null || old.ended_at === null))
    await keep(sql, conversation, old, resumes);
}

/** Makes a conversation at its first execution, and moves it to the folder of each later one. */
async function keep(sql: Sql, id: string, old: OldExecution, resumes: boolean): Promise<void> {
  const isArchived = resumes && id !== `${old.agent_id}#${old.current}`;
  // A schedule goes on with the conversation in the default workspace.
  const isScheduled = resumes && !isArchived && JSON.parse(old.spec).schedule !== undefined;
  const [content = '""'] = await column<string>(sql, "select content from messages where id = ?", old.opened_by);
  await sql.run(
    `insert into conversations (id, agent_id, title, cwd, is_fresh, state, last_message, created_at, active_at)
    values (?, ?, ?, ?, ?, ?, ?, ?, ?) on conflict (id) do update
    set cwd = excluded.cwd, last_message = excluded.last_message, active_at = excluded.active_at`,
    id,
    old.agent_id,
    JSON.stringify(glimpse(JSON.parse(content) || (JSON.parse(old.definition).prompt ?? ""), 60)),
    isScheduled ? null : (JSON.parse(old.provenance).cwd ?? null),
    Number(!resumes),
    isArchived ? "archived" : "current",
    old.opened_by,
    old.created_at,
    old.ended_at ?? old.created_at,
  );
}

const tables = (serial: string) => `
  create table conversations (
    seq ${serial}, id text not null unique, agent_id text not null, name text, guest text, cwd text,
    is_fresh integer not null, state text not null, forked_from text, fork_at bigint, last_message bigint,
    created_at bigint not null, active_at bigint not null, title text not null
  );
  create index conversations_by_agent on conversations (agent_id, is_fresh, guest, name, state);
  create index conversations_by_name on conversations (name, agent_id) where name is not null;
  create index conversations_by_source on conversations (forked_from, fork_at) where forked_from is not null;
  create index conversations_removed on conversations (seq) where state = 'removed';

  create table texts (agent_id text not null, hash text not null, json text not null, primary key (agent_id, hash));
  create table setups (
    execution_id text not null, conversation text not null, shared text not null, own text not null,
    created_at bigint not null, primary key (execution_id, conversation, shared, own)
  );
  create table attachments (hash text primary key, content text not null);
  create table attached (
    message_id bigint not null references messages (id) on delete cascade, hash text not null, primary key (message_id, hash)
  );

  alter table agents add column created_in text;
  alter table executions add column pooled integer not null default 0;
  alter table executions add column context text not null default 'null';
  alter table executions add column model text;
  alter table messages add column conversation text;
  alter table messages add column attachments text not null default '[]'
`;

const AFTERWARDS = `
  create index executions_by_conversation on executions (conversation, ended_at, seq);
  insert into counters select 'conversations:' || id, conversation - case
    when exists (select 1 from conversations where conversations.id = agents.id || '#' || conversation) then 0 else 1 end
    from agents;
  update agents set created_in = (
    select conversations.id from agents as parent join conversations on conversations.id = parent.id || '#' || parent.conversation
    where parent.id = agents.parent_id
  ) where created_by = parent_id;
  alter table agents drop column conversation
`;
