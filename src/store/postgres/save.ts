import pg from "pg";
import { messageOf, StoreError } from "../../core/errors.ts";
import { storedVersion } from "../migrations.ts";
import type { Sql } from "../store.ts";
import { column } from "../table.ts";

const TABLES = "select tablename from pg_tables where schemaname = 'atn'";
const SERIALS = `select table_name as owner, column_name as name from information_schema.columns
  where table_schema = 'atn' and is_identity = 'YES'`;

/** Copies a store that is about to be migrated into a schema beside it, and returns that schema's name. */
export async function saveBeforeMigration(sql: Sql, database: string): Promise<string | undefined> {
  const tables = await column<string>(sql, TABLES);
  if (!tables.includes("migrations")) return undefined;
  const { version, isCurrent } = await storedVersion(sql, database);
  if (isCurrent) return undefined;
  const schema = `atn_format_${version}`;
  try {
    await sql.run(`drop schema if exists ${schema} cascade`);
    await sql.run(`create schema ${schema}`);
    for (const table of tables.map(pg.escapeIdentifier)) {
      await sql.run(`create table ${schema}.${table} (like atn.${table} including all)`);
      await sql.run(`insert into ${schema}.${table} select * from atn.${table}`);
    }
    for (const { owner, name } of await sql.all<{ owner: string; name: string }>(SERIALS)) {
      const text = "select setval(pg_get_serial_sequence(?, ?), nextval(pg_get_serial_sequence(?, ?)), false)";
      await sql.all(text, `${schema}.${owner}`, name, `atn.${owner}`, name);
    }
    return schema;
  } catch (cause) {
    const what = `The store in ${database} must be upgraded, and cannot first be saved in the schema ${schema}`;
    const why = messageOf((cause as Error).cause ?? cause);
    const advice = "Nothing has changed. Check that there is room for a copy, and that this user may create schemas.";
    throw new StoreError(`${what}: ${why}. ${advice}`, { cause });
  }
}
