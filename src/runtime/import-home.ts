import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import type { Config } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { storePath } from "../core/places.ts";
import { copyStore } from "../store/postgres/import.ts";
import { openSqlite } from "../store/sqlite.ts";
import { forgetStore } from "../store/sqlite-file.ts";
import { openBackend } from "./backend.ts";

/** Moves a home's SQLite store into the PostgreSQL database of its config. The caller holds the home's lock. */
export async function importHome(
  home: string,
  config: Config,
): Promise<{ rows: Record<string, number>; kept: string }> {
  const path = storePath(home);
  const kept = `${path}.imported`;
  if (!config.database) throw new AtnError("invalid", "Set `database: postgres://…` in config.yaml first.");
  if (!existsSync(path)) throw new AtnError("missing", `There is no ${path} to import.`);

  const source = await openSqlite(path);
  let rows: Record<string, number>;
  try {
    const { database, cluster } = await openBackend(home, config);
    try {
      if ((await cluster?.nodes())?.length)
        throw new AtnError("refused", "Stop the cluster's nodes before you import.");
      rows = await copyStore(source, database, cluster?.node ?? "");
    } finally {
      await database.close();
    }
  } finally {
    await source.close();
  }
  // Left under its name, it would run the same work again if `database` were ever taken out of the config.
  await rename(path, kept);
  forgetStore(path);
  return { rows, kept };
}
