/** What a `code` step has been told so far, and the calls that it waits for. Both go when the step ends. */
import type { Link } from "../core/records.ts";
import type { ScriptTurn } from "../core/workflow.ts";
import type { Sql, Tx } from "./store.ts";
import { column, table } from "./table.ts";
import { hold } from "./trees.ts";

const PAGE = { turns: 500, bytes: 4 * 1024 * 1024 };

/** A call waits for a child, or else for a time. One that was refused is due at once. */
export interface OpenCall {
  execution_id: string;
  number: number;
  child: string | null;
  due: number | null;
  /** Why it was refused, or what a hook had to say once its child had started. */
  complaint: string | null;
}

const calls = table<OpenCall>("script_calls", { json: ["complaint"] });

export async function addTurn(tx: Tx, { id, agent_id }: Link, number: number, turn: ScriptTurn): Promise<void> {
  await hold(tx, agent_id);
  await tx.write("insert into script_turns values (?, ?, ?, ?, ?)", id, number, turn.at, turn.given.length, turn.given);
}

/** A page of turns, in order. */
export async function turnsFrom(sql: Sql, executionId: string, first: number): Promise<ScriptTurn[]> {
  const page = "from script_turns where execution_id = ? and turn >= ? order by turn limit ?";
  let [count, bytes] = [0, 0];
  for (const size of await column<number>(sql, `select bytes ${page}`, executionId, first, PAGE.turns)) {
    bytes += size;
    if (count && bytes > PAGE.bytes) break;
    count++;
  }
  return sql.all<ScriptTurn>(`select at, given ${page}`, executionId, first, count);
}

export async function openCall(
  tx: Tx,
  { id, agent_id }: Link,
  call: Pick<OpenCall, "number"> & Partial<OpenCall>,
): Promise<void> {
  await hold(tx, agent_id);
  await calls.insert(tx, { execution_id: id, child: null, due: null, complaint: null, ...call });
}

export async function addComplaint(sql: Sql, executionId: string, number: number, complaint: string): Promise<void> {
  const text = "update script_calls set complaint = ? where execution_id = ? and number = ?";
  await sql.write(text, JSON.stringify(complaint), executionId, number);
}

export async function closeCall(sql: Sql, { execution_id, number }: OpenCall): Promise<void> {
  await sql.write("delete from script_calls where execution_id = ? and number = ?", execution_id, number);
}

export function callOfChild(sql: Sql, executionId: string, child: string): Promise<OpenCall | undefined> {
  return calls.first(sql, "where execution_id = ? and child = ?", executionId, child);
}

/** The earliest first. */
export function callsDueBy(sql: Sql, executionId: string, time: number, limit: number): Promise<OpenCall[]> {
  return calls.select(
    sql,
    "where execution_id = ? and due <= ? order by due, number limit ?",
    executionId,
    time,
    limit,
  );
}

export async function bringForward(sql: Sql, executionId: string, ms: number): Promise<void> {
  await sql.write("update script_calls set due = due - ? where execution_id = ? and due is not null", ms, executionId);
}

export function openChildren(sql: Sql, executionId: string): Promise<string[]> {
  return column(sql, "select child from script_calls where execution_id = ? and child is not null", executionId);
}

export async function closeCalls(sql: Sql, executionId: string): Promise<void> {
  await sql.write("delete from script_calls where execution_id = ?", executionId);
}

export async function erase(sql: Sql, executionId: string): Promise<void> {
  await sql.write("delete from script_turns where execution_id = ?", executionId);
  await closeCalls(sql, executionId);
}
