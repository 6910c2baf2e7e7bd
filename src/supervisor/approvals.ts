/** Asking the owner. A request is a row, so it outlasts a restart, and its execution holds no worker meanwhile. */
import { resolve } from "node:path";
import { OWNER } from "../core/definition.ts";
import { storedPath } from "../core/places.ts";
import { howToAnswer, questionIn } from "../core/questions.ts";
import type { Approval, Execution } from "../core/records.ts";
import * as approvals from "../store/approvals.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { from, post, withLink } from "./post.ts";
import { wake } from "./status.ts";

export type ApprovalRequest = Pick<Approval, "subject" | "tool" | "input" | "hosts" | "why">;

export function runOf({ id, provenance }: Execution): string {
  return provenance.run_id ?? id;
}

/** The workspace that "always" is about: where the run began, or for a worktree, the folder that it was made from. */
export async function workspaceOfRun(tx: Tx, execution: Execution): Promise<string> {
  const [top] = execution.lineage;
  const { base, root } = ((top && (await executions.find(tx, top.id))) || execution).place;
  return storedPath(resolve(tx.settings.home, base ?? root), tx.settings.home);
}

/** The state of a question, which is put to the owner the first time. With nobody to answer, the answer is no. */
export async function ask(
  tx: Tx,
  execution: Execution,
  request: ApprovalRequest,
  canAnswer: boolean,
): Promise<Approval> {
  const earlier = await approvals.about(tx, execution.id, request.subject);
  if (earlier) return earlier;
  const { id: execution_id, agent_id } = execution;
  const approval = await approvals.append(tx, {
    ...tx.settings.secrets.mask(request),
    ...{ agent_id, execution_id, run_id: runOf(execution), for_run: false, created_at: tx.now },
    status: canAnswer ? "pending" : "denied",
    reason: canAnswer ? null : "Nobody can be asked: there is no terminal, and `atn serve` is not running.",
  });
  const { id, tool, input, hosts, why, status, reason } = approval;
  emit(tx, "approval.requested", execution, { approval_id: id, tool, input, hosts, why });
  if (!canAnswer) {
    emit(tx, "approval.answered", execution, { approval_id: id, status, reason });
    return approval;
  }
  const data = { type: "approval_requested", approval_id: id, tool, input, hosts };
  await post(tx, {
    agent_id: OWNER,
    ...from(execution),
    kind: "approval",
    type: "alert",
    priority: "high",
    content: withLink(tx, requestText(approval)),
    data,
  });
  return approval;
}

function requestText(approval: Approval): string {
  const { agent_id, tool, hosts, why } = approval;
  const { question, options = [] } = questionIn(approval) ?? {};
  if (question) {
    const choices = options.length ? ` (${options.join(" / ")})` : "";
    return `${agent_id} asks: ${question}${choices} ${howToAnswer(approval)}.`;
  }
  const wish = hosts ? `reach ${hosts.join(", ")} with` : "use";
  return `${agent_id} asks to ${wish} ${tool}. ${why} ${howToAnswer(approval)}.`;
}

export async function answer(
  tx: Tx,
  { id, agent_id, execution_id }: Approval,
  verdict: Pick<Approval, "status"> & Partial<Pick<Approval, "for_run" | "reason">>,
): Promise<void> {
  const execution = { id: execution_id, agent_id };
  await approvals.update(tx, id, verdict);
  await messages.consume(tx, undefined, "approval", execution);
  emit(tx, "approval.answered", execution, { approval_id: id, ...verdict });
  tx.signal({ type: "approvals" });
  await wake(tx, execution);
}

export async function cancelApprovals(tx: Tx, { id }: Execution): Promise<void> {
  for (const approval of await approvals.pendingFor(tx, id)) await answer(tx, approval, { status: "cancelled" });
}
