/** Waiting for another execution, as `await_agent`, a pipeline tool and a `collect` step do. */

import { activityOf } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { saveProgress, type WorkerContext } from "./context.ts";

/** Waits until `followed` ends, or something else wakes the execution. It returns only once the time is up. */
export async function keepWaiting(
  worker: WorkerContext,
  followed: string | undefined,
  timeoutMs: number | undefined,
): Promise<void> {
  const { tx, execution } = worker;
  const until = activityOf(execution, "following")?.until ?? (timeoutMs && tx.now + timeoutMs);
  if (until && tx.now >= until) return;
  if (until) await timers.set(tx, { kind: "wake", subject: execution.id, due: until });
  if (followed) await follows.add(tx, execution.id, followed, false);
  await worker.wait(followed ?? "message", { activity: { is: "following", execution_id: followed, until } });
}

/** Whether an execution cannot end before another does: it follows that one, or is queued behind it, at any remove. */
export async function waitsFor(tx: Tx, first: Execution, otherId: string): Promise<boolean> {
  const reached = new Map([[first.id, first]]);
  for (const execution of reached.values()) {
    if (execution.id === otherId) return true;
    const ahead = execution.status === "queued" ? await executions.ahead(tx, execution) : [];
    for (const next of ahead.length === 1 ? ahead : await follows.followedBy(tx, execution.id))
      reached.set(next, await executions.get(tx, next));
  }
  return false;
}

/** Forgets all that was kept about the call or step that has just ended. */
export async function clearCall(tx: Tx, execution: Execution): Promise<void> {
  if (activityOf(execution, "following")?.until) await timers.clear(tx, execution.id, "wake");
  if (execution.progress.activity) await saveProgress(tx, execution, { activity: undefined, crashes: undefined });
}
