import { AtnError } from "../core/errors.ts";
import type { Execution, ExecutionStatus } from "../core/records.ts";
import type { Sql } from "./store.ts";
import { column, exists, table } from "./table.ts";

const COLUMNS: Parameters<typeof table<Execution>>[1] = {
  json: ["definition", "authors", "place", "lineage", "payers", "limits", "provenance", "progress", "output", "error"],
  flags: ["attended", "used_model"],
};
const rows = table<Execution>("executions", COLUMNS);

/** In a list, an execution comes without its output, which can be large. `bytes` is the size of that. */
export type Listed = Execution & { bytes: number };

const listed = table<Listed>(
  `(select seq, id, agent_id, status, epoch, conversation, started_by, origin, attended, opened_by, used_model, created_at,
    started_at, ended_at, progress, provenance, lineage, payers, limits, authors, place, error, definition,
    'null' as output, octet_length(output) as bytes from executions) as listed`,
  COLUMNS,
);

export function findListed(sql: Sql, id: string): Promise<Listed | undefined> {
  return listed.first(sql, "where id = ?", id);
}

const OPEN = "ended_at is null";
/** Not plain `seq`, by which SQLite would walk every execution that there has been, to save itself a sort. */
const OLDEST_FIRST = "order by seq + 0";

export const { find, insert, update, delete: erase } = rows;

export async function get(sql: Sql, id: string): Promise<Execution> {
  const execution = await find(sql, id);
  if (!execution) throw new AtnError("missing", `There is no execution "${id}". It may have been removed or pruned.`);
  return execution;
}

export async function findOpen(sql: Sql, id: string): Promise<Execution | undefined> {
  const execution = await find(sql, id);
  return execution?.ended_at === null ? execution : undefined;
}

/** Oldest first. */
export function openOf(sql: Sql, agentId: string): Promise<Execution[]> {
  return rows.select(sql, `where agent_id = ? and ${OPEN} ${OLDEST_FIRST}`, agentId);
}

export async function nextQueued(sql: Sql, agentId: string): Promise<string | undefined> {
  const text = `select id from executions where agent_id = ? and ${OPEN} and status = 'queued' order by seq limit 1`;
  return (await column<string>(sql, text, agentId))[0];
}

/** The open execution that a new message can be added to. A webhook's delivery keeps to itself. */
export async function joinable(sql: Sql, agentId: string, onlyQueued: boolean): Promise<Execution | undefined> {
  const statuses = onlyQueued ? ["queued"] : (await openStatuses(sql, agentId)).sort().reverse();
  for (const status of statuses) {
    const clause = `where agent_id = ? and ${OPEN} and status = '${status}' and origin <> 'webhook' order by seq`;
    const found = await rows.first(sql, clause, agentId);
    if (found) return found;
  }
  return undefined;
}

export function openStatuses(sql: Sql, agentId: string): Promise<ExecutionStatus[]> {
  return column(sql, `select distinct status from executions where agent_id = ? and ${OPEN}`, agentId);
}

/** Those that have begun and not ended. */
export function startedOf(sql: Sql, agentId: string): Promise<string[]> {
  return column(
    sql,
    `select id from executions where agent_id = ? and ${OPEN} and status in ('running', 'waiting')`,
    agentId,
  );
}

/** Those of an agent and of all beneath it, oldest first. */
export function openBeneath(sql: Sql, agentId: string): Promise<Execution[]> {
  const isBeneath =
    "exists (select 1 from agents where agents.id = agent_id and (agents.id = ? or replace(ancestors, ?, '') <> ancestors))";
  return rows.select(sql, `where ${OPEN} and ${isBeneath} ${OLDEST_FIRST}`, agentId, JSON.stringify(agentId));
}

export function openFromTimer(sql: Sql, agentId: string): Promise<Execution | undefined> {
  return rows.first(sql, `where agent_id = ? and ${OPEN} and origin = 'timer'`, agentId);
}

export function openStartedBy(sql: Sql, id: string): Promise<Execution[]> {
  return rows.select(sql, `where started_by = ? and ${OPEN} order by seq`, id);
}

/** The agents whose executions it had started, and took along when it ended. */
export function endedWith(sql: Sql, { id, ended_at }: Execution): Promise<string[]> {
  const text =
    "select agent_id from executions where started_by = ? and status = 'killed' and ended_at = ? order by seq";
  return column(sql, text, id, ended_at);
}

/** An execution and all that it started, at any depth, oldest first. */
export function tree(sql: Sql, id: string, limit: number): Promise<Listed[]> {
  const ids = `with recursive tree (id) as (
    select id from executions where id = ?
    union all select executions.id from executions join tree on executions.started_by = tree.id
  ) select id from tree`;
  return listed.select(sql, `where id in (${ids}) order by seq limit ?`, id, limit);
}

/** Newest first, from the one before `before`. */
export function history(sql: Sql, agentId: string, limit: number, before = ""): Promise<Listed[]> {
  const older = `seq < coalesce((select seq from executions where id = ?), ${Number.MAX_SAFE_INTEGER})`;
  return listed.select(sql, `where agent_id = ? and ${older} order by seq desc limit ?`, agentId, before, limit);
}

/** Those that need a worker: to go on, or to charge for a call whose end nobody saw. */
export async function unfinished(sql: Sql): Promise<string[]> {
  const due = `select id, seq from executions where ${OPEN} and status <> 'waiting'
    union all select execution_id, 0 from reservations`;
  return [...new Set(await column<string>(sql, `select id from (${due}) as due ${OLDEST_FIRST}`))];
}

export function openIds(sql: Sql): Promise<string[]> {
  return column(sql, `select id from executions where ${OPEN}`);
}

/** Whether one is running, or is queued behind none that waits. */
export function anyRunning(sql: Sql): Promise<boolean> {
  const ahead = `select 1 from executions where agent_id = one.agent_id and ${OPEN} and status = 'waiting'`;
  return exists(
    sql,
    `executions as one where ${OPEN} and (status = 'running' or (status = 'queued' and not exists (${ahead})))`,
  );
}

export async function countOpen(sql: Sql): Promise<Record<string, number>> {
  const text = `select status, count(*) as n from executions where ${OPEN} group by status`;
  return Object.fromEntries((await sql.all<{ status: string; n: number }>(text)).map(({ status, n }) => [status, n]));
}

/** The open executions that nothing else started. */
export function openRoots(sql: Sql, limit: number): Promise<Execution[]> {
  return rows.select(sql, `where ${OPEN} and started_by is null ${OLDEST_FIRST} limit ?`, limit);
}
