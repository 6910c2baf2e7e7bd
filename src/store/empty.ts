/**
 * Queries that are known to find nothing, and so need not be made: a new execution has no timer, for one. Whatever
 * writes a row that such a query would find must call `filled`. This is kept in `known`, and is forgotten with it.
 */
import type { Sql } from "./store.ts";

/** Each is about one agent, conversation or execution. */
type Query =
  | "messages of agent"
  | "conversations of agent"
  | "entries of conversation"
  | "unread of execution"
  | "timers of execution"
  | "approvals of execution"
  | "started by execution"
  | "followed by execution";

export function isEmpty(sql: Sql, query: Query, id: string): boolean {
  return sql.known?.get(query, id) ?? false;
}

export function markEmpty(sql: Sql, id: string, ...queries: Query[]): void {
  for (const query of queries) sql.known?.set(query, id, true);
}

export function filled(sql: Sql, query: Query, id: string | null | undefined): void {
  sql.known?.delete(query, id);
}
