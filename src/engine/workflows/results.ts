/** Gathers what a script has been waiting for: its children's notices, its sleeps that are over, and its refusals. */
import { absorb } from "../../core/lifecycle.ts";
import type { Message, Notice } from "../../core/records.ts";
import { outputText } from "../../core/text.ts";
import type { CallResult } from "../../core/workflow.ts";
import * as executions from "../../store/executions.ts";
import * as messages from "../../store/messages.ts";
import * as scripts from "../../store/scripts.ts";
import type { Tx } from "../../store/store.ts";
import * as timers from "../../store/timers.ts";
import type { WorkerContext } from "../context.ts";
import { progressOf, saveScript } from "./progress.ts";

/** So that no transaction is long. */
const A_TURN = { results: 100, chars: 4 * 1024 * 1024 };

export interface Taken {
  json: string;
  /** Why its call was refused, if it was. */
  refusal: string | undefined;
}

/** Takes the next results, in the order in which they came. */
export async function takeResults(worker: WorkerContext): Promise<Taken[]> {
  const { tx, execution } = worker;
  if (progressOf(worker).checking) return [];
  await followClock(worker);
  const notices = await messages.unreadNotices(tx, execution.id, A_TURN.results);
  const due = await scripts.callsDueBy(tx, execution.id, tx.now, A_TURN.results);
  // After a stop, a race between a child and a sleep must still go to the one that ended first.
  const arrivals = [
    ...notices.map((notice) => ({ at: notice.created_at, take: () => takeNotice(worker, notice) })),
    ...due.map((call) => ({ at: call.due ?? 0, take: () => takeDue(tx, call) })),
  ].sort((a, b) => a.at - b.at);

  const results: Taken[] = [];
  let chars = 0;
  for (const { take } of arrivals.slice(0, A_TURN.results)) {
    if (chars > A_TURN.chars) break;
    const result = await take();
    if (!result) continue;
    const json = JSON.stringify(result);
    results.push({ json, refusal: result.agent_id ? undefined : result.error });
    chars += json.length;
  }
  return results.length || !arrivals.length ? results : takeResults(worker);
}

async function takeDue(tx: Tx, call: scripts.OpenCall): Promise<CallResult> {
  await scripts.closeCall(tx, call);
  return { call: call.number, error: call.complaint ?? undefined };
}

/** Gives nothing for a notice that no call waits for, such as that of a child's follow-up. */
async function takeNotice(worker: WorkerContext, notice: Message): Promise<CallResult | undefined> {
  const { tx, execution } = worker;
  await messages.update(tx, notice.id, { is_read: true });
  const call = await scripts.callOfChild(tx, execution.id, notice.source);
  if (!call) return undefined;
  await scripts.closeCall(tx, call);
  const { untrusted } = absorb(execution.provenance, [notice]);
  if (untrusted && untrusted !== execution.provenance.untrusted) {
    execution.provenance = { ...execution.provenance, untrusted };
    await executions.update(tx, execution.id, { provenance: execution.provenance });
  }

  const result = { call: call.number, ...(await outcomeIn(tx, notice, call)) };
  const { running, completed, failed } = progressOf(worker);
  const counted = result.error === undefined ? { completed: completed + 1 } : { failed: failed + 1 };
  await saveScript(worker, { running: running - 1, ...counted });
  return result;
}

/** A notice has only the start of a long result. */
async function outcomeIn(
  tx: Tx,
  { source, source_execution, data }: Message,
  { complaint }: scripts.OpenCall,
): Promise<Omit<CallResult, "call">> {
  const { status, error } = data as Notice;
  const failure = (how: string) => ({ error: `${source} ${how}`, agent_id: source });
  if (status !== "completed") return failure(`${status === "failed" ? "failed" : "was stopped"}: ${error}`);
  const child = await executions.find(tx, source_execution ?? "");
  if (!child) return failure("was removed before its result was read.");
  const { output, definition } = child;
  if (!definition.output_schema) return { value: outputText(output) + (complaint ? `\n\n${complaint}` : "") };
  return { value: output && "value" in output ? output.value : output };
}

/** If the clock is put back, a timer keeps what was left of its time. The sleeps that it stands for must do so too. */
async function followClock(worker: WorkerContext): Promise<void> {
  const { tx, execution } = worker;
  const { wake_at } = progressOf(worker);
  if (wake_at === undefined) return;
  const due = (await timers.find(tx, execution.id, "wake"))?.due;
  if (due === wake_at) return;
  const jump = wake_at - (due ?? tx.now);
  if (jump > 0) await scripts.bringForward(tx, execution.id, jump);
  await saveScript(worker, { wake_at: due });
}

/** Has the execution woken when its next sleep is over. Says whether there is one. */
export async function setTimer(worker: WorkerContext): Promise<boolean> {
  const { tx, execution } = worker;
  const [next] = await scripts.callsDueBy(tx, execution.id, Number.MAX_SAFE_INTEGER, 1);
  const due = next?.due ?? undefined;
  if (due === progressOf(worker).wake_at) return due !== undefined;
  if (due === undefined) await timers.clear(tx, execution.id, "wake");
  else await timers.set(tx, { kind: "wake", subject: execution.id, due });
  await saveScript(worker, { wake_at: due });
  return due !== undefined;
}
