/**
 * What many executions have in common, stored once by its hash: a definition, a system text, a list of tools. It keeps
 * their rows narrow. An agent's own texts are deleted with it.
 */
import { hash as sha } from "node:crypto";
import type { Sql } from "./store.ts";
import { column } from "./table.ts";

/** In place of an agent's id, for what is ATN's own. */
export const SHARED = "";

const MOST_CACHED_CHARS = 8_000_000;
/** By hash, so it is never stale. The values are shared, and must not be changed. */
const cache = new Map<string, unknown>();
let cachedChars = 0;

export const hashOf = (json: string) => sha("sha256", json, "base64url").slice(0, 22);

export async function put(sql: Sql, agentId: string, json: string): Promise<string> {
  const hash = hashOf(json);
  await sql.write("insert into texts values (?, ?, ?) on conflict do nothing", agentId, hash, json);
  if (!cache.has(hash)) remember(hash, json);
  return hash;
}

function remember(hash: string, json: string): void {
  if (cachedChars > MOST_CACHED_CHARS) {
    cache.clear();
    cachedChars = 0;
  }
  cachedChars += json.length;
  cache.set(hash, JSON.parse(json));
}

export async function get<Value>(sql: Sql, agentId: string, hash: string): Promise<Value> {
  if (!cache.has(hash)) {
    const [json] = await column<string>(sql, "select json from texts where agent_id = ? and hash = ?", agentId, hash);
    remember(hash, json as string);
  }
  return cache.get(hash) as Value;
}

/** Deletes the texts of an agent that none of its executions has any more. */
export async function dropUnused(sql: Sql, agentId: string): Promise<void> {
  const used = `select definition from executions where agent_id = ?
    union select own from setups join executions on executions.id = execution_id where agent_id = ?`;
  await sql.write(`delete from texts where agent_id = ? and hash not in (${used})`, agentId, agentId, agentId);
}
