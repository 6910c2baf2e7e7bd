import type { Sql } from "../store.ts";

/** `serial` is the database's own words for a primary key that counts up and is never reused. */
export type Migration = (sql: Sql, serial: string) => Promise<void>;

/** Runs statements that have semicolons between them, and nowhere else. */
export async function runAll(sql: Sql, statements: string): Promise<void> {
  for (const statement of statements.split(";")) await sql.run(statement);
}
