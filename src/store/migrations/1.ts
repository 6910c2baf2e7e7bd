import { type Migration, runAll } from "./migration.ts";

export const format1: Migration = (sql, serial) => runAll(sql, tables(serial));

const tables = (serial: string) => `
    create table agents (
      seq ${serial}, id text not null unique, parent_id text not null, ancestors text not null,
      one_shot integer not null, exposed integer not null, idle text not null, status text not null,
      conversation integer not null, file text, has_file integer not null, output_execution text, last_outcome text,
      seen text not null, authors text not null, granted text, created_by text not null,
      created_at bigint not null, defined_at bigint not null, active_at bigint not null,
      spec text not null, files text not null
    );
    create index agents_by_parent on agents (parent_id, seq);
    create index agents_exposed on agents (id) where exposed = 1;
    create index agents_with_file on agents (id) where file is not null;

    create table executions (
      seq ${serial}, id text not null unique, agent_id text not null, status text not null, epoch integer not null,
      conversation text not null, started_by text, origin text not null, attended integer not null,
      opened_by bigint not null, used_model integer not null,
      created_at bigint not null, started_at bigint, ended_at bigint,
      progress text not null, provenance text not null, lineage text not null, payers text not null,
      limits text not null, authors text not null, place text not null, error text not null,
      definition text not null, output text not null
    );
    create index executions_by_agent on executions (agent_id, seq);
    create index executions_open on executions (agent_id, status, seq) where ended_at is null;
    create index executions_by_starter on executions (started_by) where started_by is not null;

    create table follows (
      execution_id text not null, follower text not null, holds integer not null, primary key (execution_id, follower)
    );
    create index follows_by_follower on follows (follower, holds);

    create table messages (
      id ${serial}, agent_id text not null, source text not null, source_execution text, kind text not null,
      type text not null, priority text not null, execution_id text, quiet integer not null, is_read integer not null,
      created_at bigint not null, provenance text not null, content text not null, data text not null
    );
    create index messages_by_agent on messages (agent_id, is_read, id);
    create index messages_by_execution on messages (
      execution_id, is_read, (case priority when 'urgent' then 0 when 'high' then 1 when 'normal' then 2 else 3 end), id
    ) where execution_id is not null;
    create index messages_unread_by_source on messages (source, kind) where is_read = 0;

    create table entries (
      id ${serial}, agent_id text not null, execution_id text not null, conversation text not null,
      kind text not null, created_at bigint not null, body text not null
    );
    create index entries_by_conversation on entries (conversation, id);
    create index entries_by_agent on entries (agent_id, id);
    create index entries_by_execution on entries (execution_id, id);
    create index entries_summaries on entries (conversation, id) where kind = 'summary';

    create table events (
      id ${serial}, type text not null, at bigint not null, agent_id text not null, execution_id text,
      data text not null
    );
    create index events_by_agent on events (agent_id, id);

    create table spend (
      scope text not null, hour bigint not null, provider text not null, model text not null,
      calls bigint not null, input bigint not null, cache_read bigint not null, cache_write bigint not null,
      output bigint not null, usd double precision not null, unpriced bigint not null,
      own_tokens bigint not null, own_usd double precision not null,
      unconfirmed_tokens bigint not null, unconfirmed_usd double precision not null,
      primary key (scope, hour, provider, model)
    );

    create table reservations (
      execution_id text primary key, epoch integer not null, agents text not null, executions text not null,
      provider text not null, model text not null, input bigint not null, cap bigint not null,
      input_usd double precision, usd double precision, created_at bigint not null
    );

    create table timers (kind text not null, subject text not null, due bigint not null, primary key (subject, kind));
    create index timers_by_due on timers (due, subject, kind);

    create table approvals (
      id ${serial}, agent_id text not null, execution_id text not null, run_id text not null, subject text not null,
      tool text not null, status text not null, for_run integer not null, created_at bigint not null,
      hosts text not null, why text not null, reason text not null, input text not null
    );
    create index approvals_by_execution on approvals (execution_id, subject);
    create index approvals_by_run on approvals (run_id);
    create index approvals_pending on approvals (id) where status = 'pending';

    create table sightings (home text not null, agent_id text not null, hash text not null, primary key (home, agent_id));
    create table folders (path text primary key, inode text not null, node text not null);
    create table pauses (provider text primary key, until bigint not null);
    create table counters (name text primary key, value bigint not null);
    create table receipts (name text primary key, result text not null, created_at bigint not null);
    create table chores (id ${serial}, chore text not null)
`;
