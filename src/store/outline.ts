/** The little that a tree shows of each agent, in one query however many there are. */
import type { Agent, ExecutionStatus } from "../core/records.ts";
import type { Sql, Value } from "./store.ts";

interface Counts {
  seq: number;
  activity: number;
  total_tokens: number;
  cost_usd: number;
}
type Plain = Pick<Agent, "id" | "parent_id" | "status" | "file"> & { last_status: ExecutionStatus | null };
export type Outline = Counts & Plain & Pick<Agent, "one_shot" | "has_file" | "ancestors" | "spec">;

const LATEST = "select id from executions where agent_id = agents.id order by seq desc limit 1";
const SELECT = `select seq, id, parent_id, status, one_shot, ancestors, spec, file, has_file,
  (select status from executions where agent_id = agents.id order by seq desc limit 1) as last_status,
  (select count(*) from entries where execution_id = (${LATEST}) and kind in ('reply', 'result', 'step')) as activity,
  (select coalesce(sum(input + output), 0) from spend where scope = agents.id) as total_tokens,
  (select coalesce(sum(usd), 0) from spend where scope = agents.id) as cost_usd
  from agents`;

async function select(sql: Sql, clause: string, ...values: Value[]): Promise<Outline[]> {
  type Raw = Counts & Plain & { one_shot: number; has_file: number; ancestors: string; spec: string };
  return (await sql.all<Raw>(`${SELECT} ${clause}`, ...values)).map((raw) => ({
    ...raw,
    one_shot: raw.one_shot === 1,
    has_file: raw.has_file === 1,
    ancestors: JSON.parse(raw.ancestors),
    spec: JSON.parse(raw.spec),
  }));
}

export function page(sql: Sql, after: number, limit: number): Promise<Outline[]> {
  return select(sql, "where seq > ? order by seq limit ?", after, limit);
}

export async function named(sql: Sql, ids: string[]): Promise<Outline[]> {
  return (await Promise.all(ids.map((id) => select(sql, "where id = ?", id)))).flat();
}
