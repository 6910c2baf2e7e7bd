import { type Migration, runAll } from "./migration.ts";

export const addChannels: Migration = (sql, serial) =>
  runAll(
    sql,
    `alter table conversations add column chat text not null default 'null';
    create table channels (
      id text primary key, holder text, held_until bigint not null default 0, connected integer not null default 0,
      receive_problem text not null default 'null', send_problem text not null default 'null',
      code_hash text, code_until bigint not null default 0
    );
    create table channel_owners (channel text not null, user_id text not null, primary key (channel, user_id));
    create table outbox (
      id ${serial}, channel text not null, recipient text not null, chat text not null, body text not null,
      approval_id bigint, execution_id text, sent integer not null, refs text not null, created_at bigint not null
    );
    create index outbox_in_order on outbox (channel, recipient, id)`,
  );
