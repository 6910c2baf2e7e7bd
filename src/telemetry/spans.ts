/** Which spans an execution's events end, and what each says. A span is named by a key, from which its id is made. */

import type { Config } from "../core/config.ts";
import type { ClosedStatus } from "../core/records.ts";
import { glimpse } from "../core/text.ts";
import { type ModelCall, modelAttributes, modelCallIn, TOKEN_NAMES } from "./conventions.ts";
import type { ExecutionEvent, Origin } from "./history.ts";

export interface Span {
  /** An execution's id, or that of one of its events. */
  key: string | number;
  parent: string | number | undefined;
  name: string;
  isClient?: boolean;
  start: number;
  attributes: Record<string, unknown>;
  /** Its message may quote a prompt or an output. */
  error?: { type: string; message?: unknown } | undefined;
}

/** Takes the events of one execution, in order. The last span that it returns is the event's own. */
export type Tracker = (event: ExecutionEvent) => Span[];

type ToolEvent = ExecutionEvent<"tool.started" | "tool.completed">;

const timeOf = ({ at }: ExecutionEvent) => Date.parse(at);
const CUT_OFF = { type: "interrupted" };

export function createTracker(origin: Origin, config: Config): Tracker {
  const tools = new Map<string, ToolEvent>();
  let step: ExecutionEvent<"step.started"> | undefined;
  const parentOf = ({ execution_id }: ExecutionEvent) => step?.id ?? execution_id;

  /** Ends the step, and the calls that it or the execution left open. */
  function endAll(error: Span["error"]): Span[] {
    const spans = [...tools.values()].map((began) => toolSpan(began, parentOf(began), CUT_OFF));
    if (step) spans.push(stepSpan(step, error));
    tools.clear();
    step = undefined;
    return spans;
  }

  return (event) => {
    const { type, data } = event;
    const call = modelCallIn(event);
    if (call) return [modelSpan(event, call, parentOf(event), config)];
    switch (type) {
      case "step.started":
        step = event;
        return [];
      case "step.completed":
        return endAll(undefined);
      case "step.failed":
        return endAll({ type: "failed", message: data.error });
      case "tool.started":
        // A call that is safe to repeat begins again after a crash.
        if (!tools.has(data.call_id)) tools.set(data.call_id, event);
        return [];
      case "tool.completed": {
        // One that the owner refused never began.
        const began = tools.get(data.call_id) ?? event;
        tools.delete(data.call_id);
        const error = data.is_error ? { type: "tool_error", message: data.preview } : undefined;
        return [toolSpan(began, parentOf(event), error)];
      }
      case "execution.completed":
      case "execution.failed":
      case "execution.killed":
        return [...endAll(CUT_OFF), executionSpan(event, origin)];
      default:
        return [];
    }
  };
}

const startOf = (ended: ExecutionEvent) =>
  timeOf(ended) - Math.max(0, ("duration_ms" in ended.data && ended.data.duration_ms) || 0);

function executionSpan(ended: ExecutionEvent<`execution.${ClosedStatus}`>, { run_id, started_by, mode }: Origin): Span {
  const { type, agent_id, execution_id, data } = ended;
  const operation = mode === "pipeline" ? "invoke_workflow" : "invoke_agent";
  const status = type.replace("execution.", "");
  return {
    key: execution_id,
    // Nothing waits for one that a message to a peer started, but it is still part of the run.
    parent: started_by ?? (run_id === execution_id ? undefined : run_id),
    name: `${operation} ${agent_id}`,
    start: startOf(ended),
    attributes: { "gen_ai.operation.name": operation, "atn.run.id": run_id },
    error: type === "execution.completed" ? undefined : { type: status, message: data.error },
  };
}

function stepSpan(began: ExecutionEvent<"step.started">, error: Span["error"]): Span {
  const { index, type, name } = began.data;
  return {
    key: began.id,
    parent: began.execution_id,
    name: `step ${name ?? type}`,
    start: timeOf(began),
    attributes: { "atn.step.index": index, "atn.step.type": type },
    error,
  };
}

function toolSpan(began: ToolEvent, parent: Span["parent"], error: Span["error"]): Span {
  // A model can write anything for a tool's name.
  const name = glimpse(began.data.name, 128);
  return {
    key: began.id,
    parent,
    name: `execute_tool ${name}`,
    start: timeOf(began),
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": began.data.call_id,
    },
    error,
  };
}

function modelSpan(ended: ExecutionEvent, call: ModelCall, parent: Span["parent"], config: Config): Span {
  const { provider, model, stop, tokens, cost_usd, fault, error } = call;
  return {
    key: ended.id,
    parent,
    name: `chat ${model}`,
    isClient: true,
    start: startOf(ended),
    attributes: {
      ...modelAttributes(call, config),
      ...Object.fromEntries(TOKEN_NAMES.map(([kind, name]) => [`gen_ai.usage.${name}`, tokens?.[kind]])),
      "gen_ai.response.finish_reasons": stop && [stop],
      "atn.provider": provider,
      "atn.cost_usd": cost_usd,
    },
    error: fault ? { type: fault, message: error } : undefined,
  };
}
