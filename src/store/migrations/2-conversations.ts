/** In format 1, a conversation was only a string on executions and entries, and each execution had its whole definition. */
import { glimpse } from "../../core/text.ts";
import type { Sql, Value } from "../store.ts";
import { hashOf } from "../texts.ts";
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
  /** The text of the message that opened it, and the body of its last reply. */
  content: string | null;
  reply: string | null;
}

const NEXT_PAGE = `select executions.seq, executions.id, agent_id, executions.status, origin, executions.conversation,
    definition, provenance, opened_by, executions.created_at, started_at, ended_at, agents.conversation as current, spec,
    (select content from messages where id = opened_by) as content,
    (select body from entries where execution_id = executions.id and kind = 'reply' order by id desc limit 1) as reply
  from executions join agents on agents.id = agent_id where executions.seq > ? order by executions.seq limit 200`;

export const makeConversations: Migration = async (sql, serial) => {
  await runAll(sql, tables(serial));
  const pageAfter = (seq = 0) => sql.all<OldExecution>(NEXT_PAGE, seq);
  for (let page = await pageAfter(); page.length; page = await pageAfter(page.at(-1)?.seq)) await convert(sql, page);
  await runAll(sql, AFTERWARDS);
  await addressUnread(sql);
  await sql.run("alter table agents drop column conversation");
};

/** A page takes three statements, since on PostgreSQL each is a round trip. */
async function convert(sql: Sql, page: OldExecution[]): Promise<void> {
  const definitions: Value[][] = [];
  const executions: Value[][] = [];
  const conversations = new Map<string, ReturnType<typeof conversationOf>>();
  for (const old of page) {
    const { mode, conversation: policy } = JSON.parse(old.definition);
    const resumes = mode === "cognitive" && policy === "resume" && old.origin !== "webhook";
    // One was given its conversation only when it began.
    const id = resumes && old.status === "queued" ? `${old.agent_id}#${old.current}` : old.conversation;
    const hash = hashOf(old.definition);
    const reply = old.reply && JSON.parse(old.reply);
    definitions.push([old.agent_id, hash, old.definition]);
    executions.push([old.id, id, Number(!resumes), hash, reply ? `${reply.provider}:${reply.model}` : null]);
    if (mode !== "cognitive" || (old.started_at === null && old.ended_at !== null)) continue;
    const made = conversationOf(id, old, resumes);
    const { title, created_at } = conversations.get(id) ?? made;
    conversations.set(id, { ...made, title, created_at });
  }

  await runWithRows(sql, definitions, (values) => `insert into texts ${values} on conflict do nothing`);
  await runWithRows(
    sql,
    executions,
    (values) => `update executions
      set conversation = column2, pooled = cast(column3 as integer), definition = column4, model = column5
      from (${values}) as changed where id = column1`,
  );
  await runWithRows(
    sql,
    [...conversations.values()].map((each) => Object.values(each)),
    (
      values,
    ) => `insert into conversations (id, agent_id, title, cwd, is_fresh, state, last_message, created_at, active_at)
      ${values} on conflict (id) do update
      set cwd = excluded.cwd, last_message = excluded.last_message, active_at = excluded.active_at`,
  );
}

async function runWithRows(sql: Sql, rows: Value[][], statement: (values: string) => string): Promise<void> {
  const marks = rows.map((row) => `(${row.map(() => "?").join(", ")})`);
  if (rows.length) await sql.run(statement(`values ${marks.join(", ")}`), ...rows.flat());
}

/** A conversation as one execution leaves it. The first gives it its title, and the last its folder. */
function conversationOf(id: string, old: OldExecution, resumes: boolean) {
  const isArchived = resumes && id !== `${old.agent_id}#${old.current}`;
  // A schedule goes on with the conversation in the default workspace.
  const isScheduled = resumes && !isArchived && JSON.parse(old.spec).schedule !== undefined;
  return {
    id,
    agent_id: old.agent_id,
    title: JSON.stringify(glimpse(JSON.parse(old.content ?? '""') || (JSON.parse(old.definition).prompt ?? ""), 60)),
    cwd: isScheduled ? null : (JSON.parse(old.provenance).cwd ?? null),
    is_fresh: Number(!resumes),
    state: isArchived ? "archived" : "current",
    last_message: old.opened_by,
    created_at: old.created_at,
    active_at: old.ended_at ?? old.created_at,
  };
}

/** What waited for an agent's next execution waited for its current thread, unless that was to begin a fresh one. */
async function addressUnread(sql: Sql): Promise<void> {
  const waits = "is_read = 0 and execution_id is null and source <> '(webhook)'";
  const threads = `select conversations.id, agent_id, spec from agents
    join conversations on conversations.id = agents.id || '#' || conversation
    where exists (select 1 from messages where agent_id = agents.id and ${waits})`;
  for (const { id, agent_id, spec } of await sql.all<{ id: string; agent_id: string; spec: string }>(threads)) {
    const { steps, conversation, concurrency = 1 } = JSON.parse(spec);
    if (steps || conversation === "fresh" || concurrency > 1) continue;
    await sql.run(`update messages set conversation = ? where agent_id = ? and ${waits}`, id, agent_id);
  }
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

/** A child reports to the fresh conversation that first started it, or else to the current one, as after any reset. */
const CREATED_IN = `coalesce(
  (select conversations.id from executions as first_run
    join executions as starter on starter.id = first_run.started_by
    join conversations on conversations.id = starter.conversation
    where first_run.id = agents.id || '@1' and starter.agent_id = agents.parent_id and is_fresh = 1),
  (select conversations.id from agents as parent
    join conversations on conversations.id = parent.id || '#' || parent.conversation
    where parent.id = agents.parent_id)
)`;

const AFTERWARDS = `
  create index executions_by_conversation on executions (conversation, ended_at, seq);
  insert into counters select 'conversations:' || id, conversation - case
    when exists (select 1 from conversations where conversations.id = agents.id || '#' || conversation) then 0 else 1 end
    from agents;
  update agents set created_in = ${CREATED_IN} where created_by = parent_id
`;
