import { AtnError } from "../core/errors.ts";
import { format1 } from "./migrations/1.ts";
import { format2 } from "./migrations/2.ts";
import type { Sql } from "./store.ts";

/** A migration's number is its place here, from 1. One that has been released never changes. */
const MIGRATIONS = [format1, format2];

export const FORMAT = MIGRATIONS.length;

/** Refuses a database that a newer ATN has written to. */
export async function storedVersion(sql: Sql, name: string): Promise<{ version: number; isCurrent: boolean }> {
  const [row] = await sql.all<{ version: number | null }>("select max(version) as version from migrations");
  const version = row?.version ?? 0;
  if (version > MIGRATIONS.length) {
    const formats = `its format is ${version}, and this one reads up to ${MIGRATIONS.length}`;
    throw new AtnError("invalid", `The database ${name} is from a newer ATN: ${formats}. Upgrade ATN.`);
  }
  return { version, isCurrent: version === MIGRATIONS.length };
}

export async function migrate(sql: Sql, name: string, serial: string): Promise<void> {
  await sql.run("create table if not exists migrations (version integer primary key)");
  const { version } = await storedVersion(sql, name);
  for (const [index, migration] of [...MIGRATIONS.entries()].slice(version)) {
    await migration(sql, serial);
    await sql.run("insert into migrations values (?)", index + 1);
  }
}
