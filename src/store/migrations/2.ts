import { type Migration, runAll } from "./migration.ts";

export const format2: Migration = (sql) =>
  runAll(
    sql,
    "insert into timers select 'check_in', id, started_at from executions where ended_at is null and status = 'waiting'",
  );
