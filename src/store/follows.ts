/** Which open executions are woken when another ends. A follow that `holds` also keeps its follower from ending. */

import { agentIdOf } from "../core/lifecycle.ts";
import { filled, isEmpty } from "./empty.ts";
import type { Sql, Tx } from "./store.ts";
import { column, exists } from "./table.ts";
import { hold } from "./trees.ts";

export async function add(tx: Tx, follower: string, executionId: string, holds: boolean): Promise<void> {
  await hold(tx, agentIdOf(follower), agentIdOf(executionId));
  filled(tx, "followed by execution", follower);
  const onRepeat = holds ? "update set holds = 1" : "nothing";
  const text = `insert into follows values (?, ?, ?) on conflict (execution_id, follower) do ${onRepeat}`;
  await tx.write(text, executionId, follower, Number(holds));
}

export async function isHeld(sql: Sql, follower: string): Promise<boolean> {
  if (isEmpty(sql, "followed by execution", follower)) return false;
  return exists(sql, "follows where follower = ? and holds = 1", follower);
}

export function followedBy(sql: Sql, follower: string): Promise<string[]> {
  return column(sql, "select execution_id from follows where follower = ?", follower);
}

export function heldBy(sql: Sql, follower: string): Promise<string[]> {
  return column(sql, "select execution_id from follows where follower = ? and holds = 1", follower);
}

/** Those that follow an execution without being held by it. */
export function watchersOf(sql: Sql, executionId: string): Promise<string[]> {
  return column(sql, "select follower from follows where execution_id = ? and holds = 0", executionId);
}

export interface Follower {
  id: string;
  holds: boolean;
}

/** Forgets an execution that has ended, and returns those that followed it. */
export async function release(tx: Tx, id: string): Promise<Follower[]> {
  const either = "from follows where execution_id = ? or follower = ?";
  const rows = await tx.all<{ execution_id: string; follower: string; holds: number }>(`select * ${either}`, id, id);
  await hold(tx, ...rows.flatMap(({ execution_id, follower }) => [execution_id, follower].map(agentIdOf)));
  if (rows.length) await tx.write(`delete ${either}`, id, id);
  return rows.flatMap(({ follower, holds }) => (follower === id ? [] : [{ id: follower, holds: holds === 1 }]));
}
