import { resolve } from "node:path";
import { OWNER } from "../core/definition.ts";
import type { Listener } from "../core/endings.ts";
import { worktreeOf } from "../core/places.ts";
import type { Agent, Execution, Notice } from "../core/records.ts";
import { cutReport, fingerprint, head, outputText, withoutMiddle } from "../core/text.ts";
import type { WorktreeReport } from "../core/worktree-report.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { from, post, withLink } from "./post.ts";

const REPORT_CHARS = 16_000;
const ALERT_CHARS = 2000;
/** Times, durations, counts of attempts and long ids. */
const VARYING = /\b(?=[\w:.-]{0,40}\d)[\w:.-]{5,}|\b\d+ ?(ms|attempts)\b/g;

/** Equal for two executions that ended alike, whatever they cost and whenever they ran. */
export function outcomeOf({ status, output, error }: Execution): string {
  // An error that differs only in a time or an id is the same error.
  return fingerprint([status, error?.replace(VARYING, "") ?? null, outputText(output), output?.stderr]);
}

/** Where the work is, and what of it is committed, for an execution in a git worktree. */
export function worktreeReport(tx: Tx, { agent_id, place, output }: Execution): WorktreeReport | undefined {
  if (!place.base) return undefined;
  return { branch: worktreeOf(agent_id).branch, path: resolve(tx.settings.home, place.root), ...output?.worktree };
}

/** Tells of an execution's outcome. `failures` is how many of its agent's have now failed in a row. */
export async function notify(
  tx: Tx,
  { agent_id, reader }: Listener,
  execution: Execution,
  failures: number,
): Promise<void> {
  const { status, output, error } = execution;
  const succeeded = status === "completed";
  const result = output ? cutReport(outputText(output), REPORT_CHARS) : "[It ended early, with nothing to report.]";
  const data: Notice = {
    type: succeeded ? "child_completed" : "child_error",
    child_id: execution.agent_id,
    status,
    ...(succeeded ? { result_preview: result } : { error: head(error ?? "", REPORT_CHARS) }),
    ...worktreeReport(tx, execution),
  };
  const isForOwner = agent_id === OWNER;
  if (isForOwner && succeeded) await messages.clearRoutineNotices(tx, execution.agent_id);
  const notice = {
    kind: "notice",
    type: succeeded ? "work" : "alert",
    priority: "high",
    content: isForOwner && !succeeded ? alertText(tx, execution, failures) : "",
    data,
    // The owner who watches a run needs no copy on their phone.
    quiet: Boolean(reader) || (execution.attended && isForOwner),
  } as const;
  await post(tx, { agent_id, ...from(execution), ...notice }, { reader });
}

/** It may be all that reaches a phone, so it stands alone. */
function alertText(tx: Tx, { id, agent_id, status, origin, error }: Execution, failures: number): string {
  const what = status === "killed" ? "was stopped" : failures > 1 ? `has failed ${failures} times in a row` : "failed";
  const look = `\`atn transcript ${agent_id} ${id.slice(agent_id.length + 1)}\` shows the run`;
  const next = origin === "timer" ? "It runs again on its schedule" : `\`atn run ${agent_id}\` tries again`;
  return withLink(tx, `${agent_id} ${what}: ${withoutMiddle(error ?? "", ALERT_CHARS)}\n${look}. ${next}.`, agent_id);
}

export async function announceRecovery(
  tx: Tx,
  { id, parent_id, failures }: Agent,
  execution: Execution,
): Promise<void> {
  const content = `${id} works again, after ${failures === 1 ? "a failure" : `${failures} failures in a row`}.`;
  const data = { type: "child_recovered", child_id: id };
  // A parent that was woken for the failure learns of this when it next runs.
  await post(tx, {
    agent_id: parent_id,
    ...from(execution),
    kind: "alarm",
    type: "info",
    priority: "normal",
    content,
    data,
  });
}
