import type { Approval } from "../core/records.ts";
import { filled, isEmpty } from "./empty.ts";
import type { Sql } from "./store.ts";
import { table } from "./table.ts";

const rows = table<Approval>("approvals", { json: ["input", "hosts", "why", "reason"], flags: ["for_run"] });

export const { update } = rows;

export function append(sql: Sql, approval: Omit<Approval, "id">): Promise<Approval> {
  filled(sql, "approvals of execution", approval.execution_id);
  return rows.append(sql, approval);
}

export function find(sql: Sql, id: number): Promise<Approval | undefined> {
  return rows.first(sql, "where id = ?", id);
}

export function about(sql: Sql, executionId: string, subject: string): Promise<Approval | undefined> {
  return rows.first(sql, "where execution_id = ? and subject = ?", executionId, subject);
}

/** A question that is put once for a whole run, unless it was withdrawn. */
export function aboutInRun(sql: Sql, runId: string, subject: string): Promise<Approval | undefined> {
  return rows.first(sql, "where run_id = ? and subject like ? and status <> 'cancelled'", runId, `${subject}%`);
}

export function pending(sql: Sql): Promise<Approval[]> {
  return rows.select(sql, "where status = 'pending' order by id");
}

export async function pendingFor(sql: Sql, executionId: string): Promise<Approval[]> {
  if (isEmpty(sql, "approvals of execution", executionId)) return [];
  return rows.select(sql, "where execution_id = ? and status = 'pending'", executionId);
}

/** Each yes that holds for a whole run, and each that let a call reach some hosts. */
export function standing(sql: Sql, runId: string): Promise<Approval[]> {
  return rows.select(sql, "where run_id = ? and status = 'approved' and (for_run = 1 or hosts <> 'null')", runId);
}
