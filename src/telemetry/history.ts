/** What a span needs to know from before, or after, the event that ends it. */
import type { StoredEvent } from "../core/events.ts";
import type { Execution } from "../core/records.ts";
import { iso } from "../core/text.ts";
import type { Entry, EntryBody } from "../core/transcript.ts";
import * as executions from "../store/executions.ts";
import type { Sql } from "../store/store.ts";
import { table } from "../store/table.ts";
import { runOf } from "../supervisor/approvals.ts";

export type ExecutionEvent<Type = StoredEvent["type"]> = Extract<StoredEvent, { type: Type }> & {
  execution_id: string;
};

/** An execution's place in its run. The event that ends it has these too. */
export interface Origin {
  run_id: string;
  started_by: string | null;
  mode: Execution["definition"]["mode"];
}

const MOST_ENTRIES = 50;
const ENDINGS: StoredEvent["type"][] = ["execution.completed", "execution.failed", "execution.killed"];
const STEPS: StoredEvent["type"][] = ["step.started", "step.completed", "step.failed"];

const eventRows = table<Omit<ExecutionEvent, "at"> & { at: number }>("events", { json: ["data"] });
const entryRows = table<Entry>("entries", { json: ["body"] });

/** Other events of the same execution. */
async function beside(sql: Sql, event: ExecutionEvent, types: StoredEvent["type"][], rest: string, ...ids: number[]) {
  const clause = `where agent_id = ? and execution_id = ? and type in (${types.map(() => "?")}) and ${rest}`;
  const rows = await eventRows.select(sql, clause, event.agent_id, event.execution_id, ...types, ...ids);
  return rows.map((row) => ({ ...row, at: iso(row.at) }) as ExecutionEvent);
}

export async function originOf(sql: Sql, event: ExecutionEvent): Promise<Origin | undefined> {
  const row = await executions.find(sql, event.execution_id);
  if (row) return { run_id: runOf(row), started_by: row.started_by, mode: row.definition.mode };
  const [ending] = await beside(sql, event, ENDINGS, "id >= ? order by id limit 1", event.id);
  return ending && Object(ending.data);
}

/** The earlier events that say which step and which tool calls are open. No search goes back past a step or a turn. */
export async function leadUpTo(sql: Sql, event: ExecutionEvent, { mode }: Origin): Promise<ExecutionEvent[]> {
  // One that was killed in the queue has no start at which a search would stop.
  if (event.type === "execution.killed" && event.data.duration_ms === null) return [];
  const last = (types: StoredEvent["type"][]) =>
    beside(sql, event, ["execution.started", ...types], "id < ? order by id desc limit 1", event.id);
  const step = mode === "pipeline" ? await last(STEPS) : [];
  const [turn] = await last(["model.completed", ...STEPS]);
  const between = "id > ? and id < ? order by id";
  const tools = turn ? await beside(sql, event, ["tool.started", "tool.completed"], between, turn.id, event.id) : [];
  return [...step, ...tools];
}

export async function entryAt(sql: Sql, id: number): Promise<Entry | undefined> {
  return entryRows.first(sql, "where id = ?", id);
}

export function replyBefore(sql: Sql, { execution_id, id }: Entry): Promise<Entry | undefined> {
  return entryRows.first(
    sql,
    "where execution_id = ? and id < ? and kind = 'reply' order by id desc",
    execution_id,
    id,
  );
}

/** What a model was told between its last reply and this one. */
export async function toldBefore(sql: Sql, reply: Entry): Promise<EntryBody[]> {
  const { execution_id, conversation, id } = reply;
  const since = (await replyBefore(sql, reply))?.id ?? 0;
  const clause = "where execution_id = ? and conversation = ? and id > ? and id < ? order by id limit ?";
  return (await entryRows.select(sql, clause, execution_id, conversation, since, id, MOST_ENTRIES)).map(
    ({ body }) => body,
  );
}
