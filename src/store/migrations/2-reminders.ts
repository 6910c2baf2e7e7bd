import { type Migration, runAll } from "./migration.ts";

export const makeReminders: Migration = (sql, serial) =>
  runAll(
    sql,
    `create table reminders (
      id ${serial}, agent_id text not null, source text not null, conversation text, preview text not null,
      is_fixed integer not null, created_at bigint not null, message text not null
    );
    create index reminders_by_source on reminders (source)`,
  );
