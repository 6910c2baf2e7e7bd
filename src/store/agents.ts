import { AtnError } from "../core/errors.ts";
import type { Agent, Link } from "../core/records.ts";
import { agentRows as rows } from "./agent-rows.ts";
import { markEmpty } from "./empty.ts";
import { emit } from "./events.ts";
import { forget as forgetSpend } from "./spend.ts";
import type { Sql, Tx, Value } from "./store.ts";
import { column } from "./table.ts";
import { hold, holdAll, treeOf } from "./trees.ts";

export const { find } = rows;

export async function insert(tx: Tx, agent: Agent): Promise<void> {
  if (treeOf(agent) !== tx.tree) holdAll(tx);
  await rows.insert(tx, agent);
  markEmpty(tx, agent.id, "messages of agent", "conversations of agent");
}

export async function update(tx: Tx, id: string, changes: Partial<Agent>): Promise<void> {
  if (changes.ancestors) holdAll(tx);
  await hold(tx, id);
  await rows.update(tx, id, changes);
}

export async function get(sql: Sql, id: string): Promise<Agent> {
  const agent = await find(sql, id);
  if (agent) return agent;
  const some = await column<string>(sql, "select id from agents where parent_id = 'user' order by seq limit 11");
  const known = some.length
    ? ` At the top level there are: ${some.slice(0, 10).join(", ")}${some[10] ? ", …" : "."}`
    : "";
  throw new AtnError("missing", `There is no agent "${id}".${known}`);
}

/** Selects the `seq` of an agent and those beneath it. The walk tests each row as it passes, so none is read twice. */
const beneath = (isWanted = "true") => `with recursive tree (member, member_seq, is_wanted) as (
  select id, seq, ${isWanted} from agents where id = ?
  union all select id, seq, ${isWanted} from agents join tree on parent_id = member
) select member_seq from tree where is_wanted`;

/** An agent and all beneath it, each after its parent. */
export async function subtree(sql: Sql, id: string): Promise<Agent[]> {
  const found = await rows.select(sql, `where seq in (${beneath()}) order by seq`, id);
  return found.sort((a, b) => a.ancestors.length - b.ancestors.length);
}

/** An agent and all beneath it. */
export async function countBeneath(sql: Sql, id: string): Promise<number> {
  return (await column<number>(sql, `select count(*) from (${beneath()}) as tree`, id))[0] ?? 0;
}

/** The oldest of those beneath an agent. */
export function firstBeneath(sql: Sql, id: string, limit: number): Promise<Agent[]> {
  return rows.select(sql, `where seq in (${beneath()}) and id <> ? order by seq limit ?`, id, id, limit);
}

/** Those beneath an agent that are on, and have a schedule. */
export async function scheduledBeneath(sql: Sql, id: string): Promise<Agent[]> {
  const isOn = "one_shot = 0 and idle not in ('stopped', 'registered')";
  const clause = `where seq in (${beneath(isOn)}) and id <> ? order by seq`;
  return (await rows.select(sql, clause, id, id)).filter(({ spec }) => spec.schedule !== undefined);
}

/** The first of an agent and those beneath it that is protected. */
export async function protectedBeneath(sql: Sql, id: string): Promise<Agent | undefined> {
  const mayBe = beneath(`spec like '%"protected":true%'`);
  const found = await rows.select(sql, `where seq in (${mayBe}) order by seq`, id);
  return found.find(({ spec }) => spec.protected);
}

const IS_IDLE = "status = idle and idle <> 'stopped'";
/** As `isFinished` has it. */
const IS_FINISHED = "one_shot = 1 and status in ('completed', 'error')";

/** Stops an agent and those beneath it that have no open execution, but for the finished one-shots beneath it. */
export async function stopIdle(tx: Tx, id: string): Promise<void> {
  await stop(tx, id, beneath(`${IS_IDLE} and (id = ? or not (${IS_FINISHED}))`), id, id, id);
}

/** Stops up to `limit` of a tree's finished one-shots, and returns how many. */
export function stopFinishedBeneath(tx: Tx, id: string, limit: number): Promise<number> {
  return stop(tx, id, `${beneath(IS_FINISHED)} limit ?`, id, limit);
}

async function stop(tx: Tx, topId: string, which: string, ...values: Value[]): Promise<number> {
  await hold(tx, topId);
  const text = `update agents set idle = 'stopped', status = 'stopped', active_at = ?
    where seq in (${which}) returning id, seq`;
  const stopped = await tx.all<{ id: string; seq: number }>(text, tx.now, ...values);
  tx.known?.clear();
  for (const { id } of stopped.sort((a, b) => a.seq - b.seq)) emit(tx, "agent.status", id, { status: "stopped" });
  return stopped.length;
}

export interface Page {
  limit: number;
  /** The last id of the page before. */
  after?: string | undefined;
  parent_id?: string | undefined;
}

/** In the order of their creation. */
export function page(sql: Sql, { limit, after = "", parent_id }: Page): Promise<Agent[]> {
  const rest = "seq > coalesce((select seq from agents where id = ?), 0) order by seq limit ?";
  return parent_id === undefined
    ? rows.select(sql, `where ${rest}`, after, limit)
    : rows.select(sql, `where parent_id = ? and ${rest}`, parent_id, after, limit);
}

/** Those at work, then the persistent ones, and no more than `limit` of each. */
export async function notable(sql: Sql, limit: number): Promise<Agent[]> {
  const open = "select agent_id from executions where ended_at is null";
  const busy = await rows.select(sql, `where id in (${open}) order by seq limit ?`, limit);
  const lasting = await rows.select(sql, `where one_shot = 0 and id not in (${open}) order by seq limit ?`, limit);
  return [...busy, ...lasting];
}

export function exposed(sql: Sql): Promise<Agent[]> {
  return rows.select(sql, "where exposed = 1 order by id");
}

/** Their ids. It may name one that only has the word somewhere in its definition. */
export function lastingWithBudgets(sql: Sql): Promise<string[]> {
  return column(sql, `select id from agents where one_shot = 0 and spec like '%"budgets":%' order by id`);
}

export function withFiles(sql: Sql): Promise<Agent[]> {
  return rows.select(sql, "where file is not null order by id");
}

/** The one-shots that a conversation created. */
export function oneShotsOf(sql: Sql, { id, agent_id }: Link, limit: number): Promise<Agent[]> {
  return rows.select(sql, "where parent_id = ? and created_in = ? and one_shot = 1 limit ?", agent_id, id, limit);
}

/** Has the children that report to one conversation report to another. */
export async function moveChildren(sql: Sql, { id, agent_id }: Link, to: string): Promise<void> {
  await sql.write("update agents set created_in = ? where parent_id = ? and created_in = ?", to, agent_id, id);
  sql.known?.clear();
}

export async function countChildren(sql: Sql, id: string): Promise<number> {
  const [count = 0] = await column<number>(sql, "select count(*) from agents where parent_id = ?", id);
  return count;
}

export async function countByStatus(sql: Sql): Promise<Record<string, number>> {
  const counts = await sql.all<{ status: string; n: number }>(
    "select status, count(*) as n from agents group by status",
  );
  return Object.fromEntries(counts.map(({ status, n }) => [status, n]));
}

/** Deletes an agent whose executions are gone. What it spent stays counted against those above it. */
export async function erase(sql: Sql, id: string): Promise<void> {
  await forgetSpend(sql, id);
  await sql.write("delete from timers where subject = ?", id);
  await sql.write("delete from messages where source = ? and kind = 'heartbeat' and is_read = 0", id);
  await sql.write("delete from messages where agent_id = ?", id);
  await sql.write("delete from conversations where agent_id = ?", id);
  sql.known?.clear();
  await sql.write("delete from texts where agent_id = ?", id);
  await rows.delete(sql, id);
}
