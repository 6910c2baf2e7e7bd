import { resolve } from "node:path";
import { restoreBackup } from "../../host/backup/restore.ts";
import type { Cli } from "../cli.ts";

const LOAD =
  "The store is in PostgreSQL, and was not in this file. If it is lost too, load your `pg_dump` with `pg_restore` first.";

export default async function restore({ home, out, signal }: Cli, path: string): Promise<void> {
  const { created_at, store, logins } = await restoreBackup(home, resolve(path), signal);
  const note = store === "postgres" ? LOAD : undefined;
  out.print({ home, created_at, store, logins, note }, [
    `Restored ${home} as it was at ${created_at}.`,
    note,
    ...logins.map((id) => `Log in to ${id} again, with \`atn connectors login ${id}\`.`),
    store === "sqlite" && "Stop the original before you run `atn serve` here, or both homes will do the same work.",
  ]);
}
