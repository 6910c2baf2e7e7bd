/** Which open executions are woken when another ends. A follow that `holds` also keeps its follower from ending. */
import type { Sql } from "./store.ts";
import { column, exists } from "./table.ts";

export async function add(sql: Sql, follower: string, executionId: string, holds: boolean): Promise<void> {
  const onRepeat = holds ? "update set holds = 1" : "nothing";
  const text = `insert into follows values (?, ?, ?) on conflict (execution_id, follower) do ${onRepeat}`;
  await sql.run(text, executionId, follower, Number(holds));
}

export function isHeld(sql: Sql, follower: string): Promise<boolean> {
  return exists(sql, "follows where follower = ? and holds = 1", follower);
}

export function followedBy(sql: Sql, follower: string): Promise<string[]> {
  return column(sql, "select execution_id from follows where follower = ?", follower);
}

export function heldBy(sql: Sql, follower: string): Promise<string[]> {
  return column(sql, "select execution_id from follows where follower = ? and holds = 1", follower);
}

export interface Follower {
  id: string;
  holds: boolean;
}

/** Forgets an execution that has ended, and returns those that followed it. */
export async function release(sql: Sql, executionId: string): Promise<Follower[]> {
  await sql.run("delete from follows where follower = ?", executionId);
  const text = "delete from follows where execution_id = ? returning follower, holds";
  const rows = await sql.all<{ follower: string; holds: number }>(text, executionId);
  return rows.map(({ follower, holds }) => ({ id: follower, holds: holds === 1 }));
}
