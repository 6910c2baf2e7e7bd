import type { Sql } from "./store.ts";
import { column } from "./table.ts";

export async function get(sql: Sql, name: string): Promise<number> {
  return (await column<number>(sql, "select value from counters where name = ?", name))[0] ?? 0;
}

export async function set(sql: Sql, name: string, value: number): Promise<void> {
  await sql.write(
    "insert into counters values (?, ?) on conflict (name) do update set value = excluded.value",
    name,
    value,
  );
}

/** Counts one more, and returns the count. */
export async function next(sql: Sql, name: string): Promise<number> {
  const text = "insert into counters values (?, 1) on conflict (name) do update set value = counters.value + 1";
  return (await column<number>(sql, `${text} returning value`, name))[0] ?? 1;
}
