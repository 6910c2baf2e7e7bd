/** What the events so far say of some executions and all that they started. */
import type { AtnEvent, EventOf } from "../../core/events.ts";
import { agentIdOf, isOpen } from "../../core/lifecycle.ts";
import type { ExecutionStatus } from "../../core/records.ts";
import type { ResultOf } from "../../runtime/client.ts";
import { stepText } from "../events.ts";
import { callText } from "../terminal/format.ts";

export interface Row {
  agent: string;
  /** The task of a one-shot. */
  title: string;
  status: ExecutionStatus;
  /** What it is doing, or how it ended. */
  doing: string;
  /** Why it cannot go on, if that is not the ordinary wait for other agents. */
  paused?: { why: string; until?: number } | undefined;
  /** With all beneath it. */
  total_tokens: number;
  cost_usd: number;
  parent: Row | undefined;
  children: Row[];
  depth: number;
  /** For a `code` step: its children so far, and the last lines that it has logged. */
  script?: EventOf<"script.progress">["data"] | undefined;
  logs?: string[];
  /** How many rows beneath it have ended and been taken out, by how they ended. */
  folded?: Partial<Record<ExecutionStatus, number>>;
}

const LOG_LINES = 3;
/** A row keeps about this many of its children that have ended, so that thousands cost no more to draw. */
const KEPT = { ended: 200, failed: 10 };

export interface Tree {
  roots: Row[];
  /** The row of an execution, if it is one of those that are watched. */
  rowOf(executionId: string | null): Row | undefined;
  add(executionId: string, agent: string, startedBy?: string | null): Row;
  /** For work that began before the first event. */
  seed(executions: ResultOf<"get_execution_tree">): void;
  /** Returns the row that the event is about, if there is one. */
  apply(event: AtnEvent): Row | undefined;
  clear(): void;
}

/** With `everything`, each execution that starts is watched. */
export function createTree({ everything = false } = {}): Tree {
  const roots: Row[] = [];
  const rows = new Map<string, Row>();
  const latest = new Map<string, Row>();
  const titles = new Map<string, string>();
  const foldedRows = new WeakSet<Row>();
  const foldAt = new WeakMap<Row, number>();
  const rowOf = (id: string | null | undefined) => rows.get(id ?? "");

  function add(id: string, agent: string, startedBy?: string | null): Row {
    const known = rows.get(id);
    if (known) return known;
    const parent = rowOf(startedBy);
    let row = latest.get(agent);
    // A follow-up takes the row of the execution before it.
    if (!row || row.parent !== parent || isOpen(row.status) || foldedRows.has(row)) {
      const place = { parent, children: [], depth: parent ? parent.depth + 1 : 0 };
      row = {
        agent,
        title: titles.get(agent) ?? "",
        status: "queued",
        doing: "",
        total_tokens: 0,
        cost_usd: 0,
        ...place,
      };
      (parent?.children ?? roots).push(row);
    }
    rows.set(id, row);
    latest.set(agent, row);
    return row;
  }

  function apply(event: AtnEvent): Row | undefined {
    const { type, agent_id, execution_id, data } = event;
    if (type === "agent.created" && data.title !== agent_id && rows.size) titles.set(agent_id, data.title);
    if (type === "execution.started" && execution_id && (everything || rowOf(data.started_by))) {
      add(execution_id, agent_id, data.started_by);
    }
    const row = rowOf(execution_id);
    if (row) Object.assign(row, stateAfter(row, event));
    if (row && type === "model.completed") charge(row, data);
    if (row && type === "step.started") row.script = undefined;
    if (row && type === "script.progress") row.script = data;
    if (row && type === "script.logged") row.logs = [...(row.logs ?? []), data.text].slice(-LOG_LINES);
    if (row?.parent && !isOpen(row.status)) foldIfCrowded(row.parent);
    return row;
  }

  /** Keeps the children at work, the latest that ended, and the first few that failed. */
  function foldIfCrowded(parent: Row): void {
    if (parent.children.length < (foldAt.get(parent) ?? 2 * KEPT.ended)) return;
    const ended = parent.children.filter(({ status }) => !isOpen(status));
    const failures = new Set(ended.filter(({ status }) => status === "failed").slice(0, KEPT.failed));
    const counts = { ...parent.folded };
    const gone = ended.slice(0, -KEPT.ended).filter((row) => !failures.has(row));
    // An array's iterator also visits what is added on the way.
    for (const row of gone) {
      foldedRows.add(row);
      for (const child of row.children) gone.push(child);
      for (const [status, count] of [[row.status, 1], ...Object.entries(row.folded ?? {})] as [
        ExecutionStatus,
        number,
      ][])
        counts[status] = (counts[status] ?? 0) + count;
    }
    parent.folded = counts;
    parent.children = parent.children.filter((row) => !foldedRows.has(row));
    foldAt.set(parent, parent.children.length + KEPT.ended);
  }

  return {
    ...{ roots, rowOf, add, apply },
    seed(executions) {
      for (const { id, agent, started_by, status, error, usage } of executions) {
        const { total_tokens, cost_usd } = usage;
        Object.assign(add(id, agent, started_by), { status, doing: error ?? "", total_tokens, cost_usd });
      }
    },
    clear() {
      roots.length = 0;
      for (const map of [rows, latest, titles]) map.clear();
    },
  };
}

const WAITS: Record<string, string> = { children: "", message: "waiting for a message", sleep: "sleeping" };

function charge(row: Row, { tokens, cost_usd }: EventOf<"model.completed">["data"]): void {
  for (let payer: Row | undefined = row; payer; payer = payer.parent) {
    payer.total_tokens += tokens.input + tokens.output;
    payer.cost_usd += cost_usd ?? 0;
  }
}

type State = Pick<Row, "status" | "doing" | "paused">;

const state = (status: Row["status"], doing = "", paused?: Row["paused"]): State => ({ status, doing, paused });

function stateAfter({ status }: Row, { type, at, data }: AtnEvent): State | undefined {
  switch (type) {
    case "execution.started":
    case "execution.recovered":
    case "execution.woken":
      return state("running");
    case "execution.completed":
      return state("completed", data.preview);
    case "execution.failed":
      return state("failed", data.error);
    case "execution.killed":
      return state("killed", data.error);
    case "execution.restarted":
      return state("waiting", "", { why: `failed: ${data.error}`, until: Date.parse(at) + data.delay_ms });
    case "execution.waiting":
      if (data.reason === "restart") return undefined;
      if (data.reason === "approval") return state("waiting", "", { why: "needs your approval" });
      return state("waiting", WAITS[data.reason] ?? `waiting for ${agentIdOf(data.reason)}`);
    case "step.started":
      return state("running", stepText(data));
    case "tool.started":
      return state("running", callText(data.name, data.input));
    case "model.started":
    case "model.delta":
      // A live event can come late, after the end of an execution that was killed.
      return isOpen(status)
        ? state("running", type === "model.delta" && data.type === "text" ? "writing" : "thinking")
        : undefined;
    case "model.paused":
      if (!isOpen(status)) return undefined;
      return state("running", "", { why: data.reason, ...(data.until && { until: Date.parse(data.until) }) });
    default:
      return undefined;
  }
}
