/** A script that would pass `agents_per_run` is more likely a big job than a runaway, so the owner is asked, once in a run. */
import { amountOf } from "../../core/budget.ts";
import { agentIdOf } from "../../core/lifecycle.ts";
import type { Approval } from "../../core/records.ts";
import type { ScriptProgress } from "../../core/workflow.ts";
import * as approvals from "../../store/approvals.ts";
import * as counters from "../../store/counters.ts";
import * as follows from "../../store/follows.ts";
import * as spend from "../../store/spend.ts";
import { hold } from "../../store/trees.ts";
import { ask, runOf } from "../../supervisor/approvals.ts";
import { wake } from "../../supervisor/status.ts";
import type { WorkerContext } from "../context.ts";
import { progressOf, saveScript } from "./progress.ts";

const SUBJECT = "agents_per_run";

/** Waits for the owner's answer. Returns nothing while the run is within its limit. */
export async function askIfAtLimit(worker: WorkerContext): Promise<ScriptProgress["beyond_limit"]> {
  const known = progressOf(worker).beyond_limit;
  if (known) return known;
  const { tx, execution } = worker;
  const run = runOf(execution);
  const isAtLimit = (await counters.get(tx, `spawned:${run}`)) >= tx.settings.config.limits.agents_per_run;
  if (!isAtLimit && !(await approvals.aboutInRun(tx, run, SUBJECT))) return undefined;

  const { status, reason } = await worker.anywhere(() => question(worker));
  if (status === "pending") await worker.wait("approval");
  const refusal = status === "approved" ? undefined : `It was denied. ${reason ?? "The owner gave no reason."}`;
  await saveScript(worker, { beyond_limit: { refusal } });
  return { refusal };
}

/** An answer wakes only the script that asked. Any other follows that one, which passes the wake on. */
async function question(worker: WorkerContext): Promise<Approval> {
  const { tx, execution } = worker;
  const run = runOf(execution);
  await hold(tx, agentIdOf(run));
  const approval = (await approvals.aboutInRun(tx, run, SUBJECT)) ?? (await askOwner(worker));
  const isOwn = approval.execution_id === execution.id;
  if (approval.status === "pending" && !isOwn) await follows.add(tx, execution.id, approval.execution_id, false);
  if (approval.status !== "pending" && isOwn) await wakeWatchers(worker);
  // Scripts' children are not counted from here on, which leaves the run's models room for their own.
  if (approval.status === "approved" && isOwn) await counters.set(tx, `spawned:${run}`, 0);
  return approval;
}

export async function wakeWatchers({ tx, execution }: WorkerContext): Promise<void> {
  for (const id of await follows.watchersOf(tx, execution.id)) await wake(tx, { id, agent_id: agentIdOf(id) });
}

async function askOwner(worker: WorkerContext): Promise<Approval> {
  const { tx, execution, canAsk } = worker;
  const { agents_per_run: limit } = tx.settings.config.limits;
  const { total_tokens, cost_usd } = await spend.usage(tx, execution.lineage[0]?.id ?? execution.id);
  const cost = `${amountOf({ key: "usd" }, cost_usd)} and ${amountOf({ key: "tokens" }, total_tokens)}`;
  const why =
    `This run has created its ${limit} agents (limits.agents_per_run), and has cost ${cost} so far. ` +
    "If you approve, its scripts can start any number of agents, within the budgets.";
  const input = { agents_per_run: limit, cost_usd: Number(cost_usd.toFixed(6)), total_tokens };
  // After a restart, the question that the last try withdrew is put again.
  const subject = `${SUBJECT} ${progressOf(worker).seed}`;
  return ask(tx, execution, { subject, tool: "more agents", input, hosts: null, why }, canAsk());
}
