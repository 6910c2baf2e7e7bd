import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readConfig } from "../../definitions/config.ts";
import { statOf } from "../../definitions/disk.ts";
import { requireWholeHome } from "../../definitions/home.ts";
import { saveBackup } from "../../host/backup/save.ts";
import type { Cli } from "../cli.ts";

const DUMP =
  "The store is in PostgreSQL, and is not in this file. Save it with `pg_dump --format=custom DATABASE_URL`.";

export default async function backup({ home, env, out, signal }: Cli, given: string): Promise<void> {
  requireWholeHome(home);
  const { config } = await readConfig(home, env);
  const isFolder = given.endsWith("/") || statOf(given)?.isDirectory();
  const path = resolve(isFolder ? join(given, datedName()) : given);
  const { store, logins } = await saveBackup(home, config, path, signal);
  const note = store === "postgres" ? DUMP : undefined;
  out.print({ path, bytes: statSync(path).size, store, logins, note }, [
    `Saved ${home} as ${path}. \`atn restore\` restores it to an empty home.`,
    note,
    logins.length > 0 && `Connectors' logins are left out: ${logins.join(", ")}.`,
  ]);
}

function datedName(): string {
  return `atn-${new Date().toISOString().replace(/:|\.\d+/g, "")}.tar.gz`;
}
