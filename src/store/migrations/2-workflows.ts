import { type Migration, runAll } from "./migration.ts";

export const makeWorkflows: Migration = (sql) =>
  runAll(
    sql,
    `create table script_turns (
      execution_id text not null references executions (id) on delete cascade,
      turn integer not null, at bigint not null, bytes integer not null, given text not null,
      primary key (execution_id, turn)
    );
    create table script_calls (
      execution_id text not null references executions (id) on delete cascade,
      number integer not null, child text, due bigint, complaint text not null,
      primary key (execution_id, number)
    );
    create index script_calls_by_child on script_calls (execution_id, child) where child is not null;
    create index script_calls_by_due on script_calls (execution_id, due, number) where due is not null`,
  );
