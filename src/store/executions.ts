import { AtnError } from "../core/errors.ts";
import { agentIdOf } from "../core/lifecycle.ts";
import type { Execution, ExecutionStatus } from "../core/records.ts";
import { filled, isEmpty, markEmpty } from "./empty.ts";
import type { Sql, Tx, Value } from "./store.ts";
import { type Columns, column, exists, type Table, table } from "./table.ts";
import * as texts from "./texts.ts";
import { hold } from "./trees.ts";

/** A row has only the hash of its definition. */
type Row<Whole extends Execution> = Omit<Whole, "definition"> & { definition: string };

const COLUMNS: Columns<Row<Execution>> = {
  keeps: ({ output }) => !output,
  json: ["authors", "place", "lineage", "payers", "limits", "provenance", "progress", "context", "output", "error"],
  flags: ["attended", "used_model", "pooled"],
};
const stored = table<Row<Execution>>("executions", COLUMNS);

/** Reads rows, and gives each its definition. */
function reader<Whole extends Execution>(from: Table<Row<Whole>>) {
  const whole = async (sql: Sql, row: Row<Whole>) =>
    ({ ...row, definition: await texts.get(sql, row.agent_id, row.definition) }) as unknown as Whole;
  async function select(sql: Sql, clause: string, ...values: Value[]): Promise<Whole[]> {
    return Promise.all((await from.select(sql, clause, ...values)).map((row) => whole(sql, row)));
  }
  const first = async (sql: Sql, clause: string, ...values: Value[]) =>
    (await select(sql, `${clause} limit 1`, ...values))[0];
  return { whole, select, first };
}

const rows = reader<Execution>(stored);

/** In a list, an execution comes without its output, which can be large. `bytes` is the size of that. */
export type Listed = Execution & { bytes: number };

const listed = reader<Listed>(
  table<Row<Listed>>(
    `(select seq, id, agent_id, status, epoch, conversation, pooled, started_by, origin, attended, opened_by, used_model,
      model, created_at, started_at, ended_at, progress, provenance, lineage, payers, limits, authors, place, error,
      definition, context, 'null' as output, octet_length(output) as bytes from executions) as listed`,
    COLUMNS,
  ),
);

export function findListed(sql: Sql, id: string): Promise<Listed | undefined> {
  return listed.first(sql, "where id = ?", id);
}

const OPEN = "ended_at is null";
/** Not plain `seq`, by which SQLite would walk every execution that there has been, to save itself a sort. */
const OLDEST_FIRST = "order by seq + 0";

export const erase = stored.delete;

export async function find(sql: Sql, id: string): Promise<Execution | undefined> {
  const row = await stored.find(sql, id);
  return row && rows.whole(sql, row);
}

export async function insert(tx: Tx, execution: Execution): Promise<void> {
  await hold(tx, execution.agent_id);
  const definition = await texts.put(tx, execution.agent_id, JSON.stringify(execution.definition));
  await stored.insert(tx, { ...execution, definition });
  const { id, started_by } = execution;
  markEmpty(tx, id, "timers of execution", "approvals of execution", "started by execution", "followed by execution");
  filled(tx, "started by execution", started_by);
}

export async function update(tx: Tx, id: string, changes: Partial<Omit<Execution, "definition">>): Promise<void> {
  await hold(tx, agentIdOf(id));
  await stored.update(tx, id, changes);
}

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

/** Oldest first, so one that has begun comes first. */
export function openIn(sql: Sql, conversation: string, limit: number): Promise<Execution[]> {
  return rows.select(sql, `where conversation = ? and ${OPEN} order by seq limit ?`, conversation, limit);
}

export async function firstOpenIn(sql: Sql, conversation: string): Promise<string | undefined> {
  const text = `select id from executions where conversation = ? and ${OPEN} order by seq limit 1`;
  return (await column<string>(sql, text, conversation))[0];
}

const POOL = `agent_id = ? and ${OPEN} and pooled = 1`;

export async function nextInPool(sql: Sql, agentId: string): Promise<string | undefined> {
  const text = `select id from executions where ${POOL} and status = 'queued' order by seq limit 1`;
  return (await column<string>(sql, text, agentId))[0];
}

/** Of an agent's pooled executions, the oldest with each of these statuses. */
export async function openInPool(sql: Sql, agentId: string, statuses: ExecutionStatus[]): Promise<Execution[]> {
  const clause = `where ${POOL} and status = ? and origin <> 'webhook' order by seq`;
  const found = await Promise.all(statuses.map((status) => rows.first(sql, clause, agentId, status)));
  return found.filter((each) => each !== undefined);
}

/** The executions that a queued one must wait for. With none, it is its turn. */
export async function ahead(
  sql: Sql,
  { id, agent_id, conversation, pooled, definition }: Execution,
): Promise<string[]> {
  if (id === `${agent_id}@1`) return [];
  if (pooled) {
    const text = `select id from executions where ${POOL} and status in ('running', 'waiting')`;
    const started = await column<string>(sql, text, agent_id);
    if (started.length >= definition.concurrency) return started;
  }
  const next = await (pooled ? nextInPool(sql, agent_id) : firstOpenIn(sql, conversation));
  return next && next !== id ? [next] : [];
}

/** Of an agent's executions that another started or follows, the newest. */
export async function newestFor(sql: Sql, agentId: string, starter: string): Promise<Execution | undefined> {
  const followed = "select execution_id from follows where follower = ?";
  return (
    (await rows.first(
      sql,
      `where agent_id = ? and ${OPEN} and id in (${followed}) order by seq + 0 desc`,
      agentId,
      starter,
    )) ?? rows.first(sql, "where agent_id = ? and started_by = ? order by seq desc", agentId, starter)
  );
}

export function openStatuses(sql: Sql, agentId: string): Promise<ExecutionStatus[]> {
  return column(sql, `select distinct status from executions where agent_id = ? and ${OPEN}`, agentId);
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

export async function openStartedBy(sql: Sql, id: string): Promise<Execution[]> {
  if (isEmpty(sql, "started by execution", id)) return [];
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
  const due = `select id, seq from executions where ${OPEN} and (status <> 'waiting' or progress like '%"background":[%')
    union all select execution_id, 0 from reservations`;
  return [...new Set(await column<string>(sql, `select id from (${due}) as due ${OLDEST_FIRST}`))];
}

export function openIds(sql: Sql): Promise<string[]> {
  return column(sql, `select id from executions where ${OPEN}`);
}

export async function openPlaces(sql: Sql): Promise<Pick<Execution, "id" | "agent_id" | "place">[]> {
  const text = `select id, agent_id, place from executions where ${OPEN} ${OLDEST_FIRST}`;
  const found = await sql.all<{ id: string; agent_id: string; place: string }>(text);
  return found.map((row) => ({ ...row, place: JSON.parse(row.place) }));
}

/** Whether one is running, or is queued behind none that waits. */
export function anyRunning(sql: Sql): Promise<boolean> {
  const waiting = `select 1 from executions where agent_id = one.agent_id and ${OPEN} and status = 'waiting'
    and (conversation = one.conversation or (pooled = 1 and one.pooled = 1))`;
  return exists(
    sql,
    `executions as one where ${OPEN} and (status = 'running' or (status = 'queued' and not exists (${waiting})))`,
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
