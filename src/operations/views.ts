/** Records as callers see them. */

import { resolve } from "node:path";
import { titleOf } from "../core/lifecycle.ts";
import type { Agent, Approval, Execution, Message } from "../core/records.ts";
import { iso } from "../core/text.ts";
import { pipelineTool } from "../core/toolsets.ts";
import type { Entry } from "../core/transcript.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";

const isoOrNull = (time: number | null) => (time === null ? null : iso(time));

export async function agentView(tx: Tx, agent: Agent) {
  const { id, parent_id, spec, status, one_shot } = agent;
  return {
    id,
    parent_id,
    name: spec.name ?? id,
    title: titleOf(agent),
    description: spec.description ?? "",
    mode: spec.steps ? ("pipeline" as const) : ("cognitive" as const),
    status,
    one_shot,
    depth: agent.ancestors.length + 1,
    schedule: spec.schedule ?? null,
    usage: await spend.usage(tx, id),
    created_by: agent.created_by,
    created_at: iso(agent.created_at),
    active_at: iso(agent.active_at),
  };
}

/** An exposed pipeline, as a tool. */
export function pipelineView({ id, spec }: Agent) {
  return {
    agent_id: id,
    name: pipelineTool(id),
    title: spec.name ?? id,
    description: spec.description || `Run the pipeline ${spec.name ?? id}, and get its result.`,
    input_schema: { type: "object", properties: {}, ...spec.tool_input_schema },
  };
}

export async function executionView(tx: Tx, execution: Execution) {
  const { id, agent_id, status, origin, started_by, conversation, output, error } = execution;
  return {
    id,
    agent: agent_id,
    status,
    output,
    error,
    usage: await spend.usage(tx, id),
    origin,
    started_by,
    conversation,
    model: execution.model,
    background: execution.progress.background,
    workspace: resolve(tx.settings.home, execution.place.root),
    created_at: iso(execution.created_at),
    started_at: isoOrNull(execution.started_at),
    ended_at: isoOrNull(execution.ended_at),
  };
}

export function messageView({ id, source, kind, type, priority, content, data, created_at, provenance }: Message) {
  const { is_output } = provenance;
  const untrusted = provenance.untrusted ? true : undefined;
  return { id, source, kind, type, priority, content, data, created_at: iso(created_at), untrusted, is_output };
}

export function entryView({ id, execution_id, conversation, created_at, body }: Entry) {
  // The hashes of the files that were read are of use only to the engine.
  const shown = body.kind === "result" ? { kind: body.kind, result: body.result } : body;
  return { id, execution_id, conversation, at: iso(created_at), ...shown };
}

export function approvalView({ id, agent_id, execution_id, tool, input, hosts, why, created_at }: Approval) {
  return { id, agent: agent_id, execution_id, tool, input, hosts, why, created_at: iso(created_at) };
}
export type ApprovalView = ReturnType<typeof approvalView>;
