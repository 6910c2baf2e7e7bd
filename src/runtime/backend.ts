/** Which database and dispatcher a home uses. */
import { hostname } from "node:os";
import type { Config } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { storePath } from "../core/places.ts";
import { unsetVariable } from "../core/variables.ts";
import { localDispatcher } from "../store/dispatcher.ts";
import { openSqlite, type SqliteOptions } from "../store/sqlite.ts";
import type { Backend } from "../store/store.ts";

export async function sqliteBackend(path: string, options?: SqliteOptions): Promise<Backend> {
  return { database: await openSqlite(path, options), dispatcher: localDispatcher() };
}

export async function openBackend(
  home: string,
  { database: url }: Config,
  onNotice?: (text: string) => void,
): Promise<Backend> {
  if (url === undefined) return sqliteBackend(storePath(home), { onNotice });
  const unset = unsetVariable(url);
  if (unset) throw new AtnError("invalid", `config.yaml: database needs the variable ${unset}, which is not set.`);
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw new AtnError("invalid", "config.yaml: database must be an address that begins with postgres://");
  }
  const { postgresBackend } = await import("../store/postgres/backend.ts");
  return postgresBackend(url, `${hostname()}:${home}`, onNotice);
}
