import { type Migration, runAll } from "./migration.ts";

export const format2: Migration = (sql) =>
  runAll(
    sql,
    "create table quirks (provider text not null, model text not null, quirks text not null, learnt_at bigint not null, primary key (provider, model))",
  );
