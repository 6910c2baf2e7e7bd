import { resolve } from "node:path";
import { OWNER } from "../../core/definition.ts";
import { isNews } from "../../core/lifecycle.ts";
import { worktreeOf } from "../../core/places.ts";
import type { Agent, Execution } from "../../core/records.ts";
import { cutReport, fingerprint, head, outputText } from "../../core/text.ts";
import type { Tx } from "../../store/store.ts";
import { from, post } from "./post.ts";

const REPORT_CHARS = 16_000;

/** Equal for two executions that ended alike, whatever they cost and whenever they ran. */
export function outcomeOf({ status, output, error }: Execution): string {
  return fingerprint([status, error, outputText(output), output?.stderr]);
}

/** Where the work is, for an execution in a git worktree. */
export function branchOf(tx: Tx, { agent_id, place }: Execution): { branch?: string; path?: string } {
  return place.base ? { branch: worktreeOf(agent_id).branch, path: resolve(tx.settings.home, place.root) } : {};
}

/** Tells a parent how its child's execution ended. `reader` is the parent's execution that waits for it, if one does. */
export async function notify(
  tx: Tx,
  agent: Agent,
  execution: Execution,
  reader: Execution | undefined,
  sameAsLast: boolean,
): Promise<void> {
  if (!reader && !isNews(execution, sameAsLast)) return;
  const { status, output, error } = execution;
  const succeeded = status === "completed";
  const data = {
    type: succeeded ? "child_completed" : "child_error",
    child_id: agent.id,
    status,
    ...(succeeded
      ? { result_preview: cutReport(outputText(output), REPORT_CHARS) }
      : { error: head(error ?? "", REPORT_CHARS) }),
    ...branchOf(tx, execution),
  };
  // The owner who watches a run needs no copy on their phone.
  const quiet = Boolean(reader) || (execution.attended && agent.parent_id === OWNER);
  const notice = { kind: "notice", type: succeeded ? "work" : "alert", priority: "high", data, quiet } as const;
  await post(tx, { agent_id: agent.parent_id, ...from(execution), ...notice }, { reader });
}
