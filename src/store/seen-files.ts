/** The agent files that each home has last seen. A home changes a definition only when its own file has changed. */
import type { Sql } from "./store.ts";
import { column } from "./table.ts";

/** Hashes by agent id. */
export async function of(sql: Sql, home: string): Promise<Map<string, string>> {
  const rows = await sql.all<{ agent_id: string; hash: string }>(
    "select agent_id, hash from sightings where home = ?",
    home,
  );
  return new Map(rows.map(({ agent_id, hash }) => [agent_id, hash]));
}

export async function find(sql: Sql, home: string, agentId: string): Promise<string | undefined> {
  return (await column<string>(sql, "select hash from sightings where home = ? and agent_id = ?", home, agentId))[0];
}

export async function set(sql: Sql, home: string, agentId: string, hash: string): Promise<void> {
  const text = "insert into sightings values (?, ?, ?) on conflict (home, agent_id) do update set hash = excluded.hash";
  await sql.run(text, home, agentId, hash);
}

export async function clear(sql: Sql, home: string, agentId: string): Promise<void> {
  await sql.run("delete from sightings where home = ? and agent_id = ?", home, agentId);
}
