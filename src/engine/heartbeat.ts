import { heartbeatOf } from "../core/definition.ts";
import { isWorthRepeating } from "../core/endings.ts";
import { howToAnswer } from "../core/questions.ts";
import { type Agent, type Execution, SOURCES, type Timer } from "../core/records.ts";
import { iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as approvals from "../store/approvals.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { runOf } from "../supervisor/approvals.ts";
import { alertOwner, post } from "../supervisor/post.ts";
import { prompt } from "../system/package.ts";
import { saveProgress } from "./context.ts";

/** Tells an agent's parent that it is alive, and gives the agent a turn if its heartbeat asks for one. */
export async function beat(tx: Tx, timer: Timer, daemon: boolean): Promise<void> {
  const agent = await agents.find(tx, timer.subject);
  if (!agent?.spec.heartbeat || !["active", "running", "waiting"].includes(agent.status)) return;
  const { id, status } = agent;
  const { interval, wake } = heartbeatOf(agent.spec.heartbeat);
  await timers.set(tx, { ...timer, due: tx.now + interval });

  const open = await executions.openOf(tx, id);
  const activeAt = Math.max(agent.active_at, ...open.map(({ progress }) => progress.last_turn_at ?? 0));
  const data = { type: "heartbeat", child_id: id, status, last_activity: iso(activeAt) };
  const info = { kind: "heartbeat", type: "info", priority: "low", data, quiet: true } as const;
  await messages.dropUnreadHeartbeat(tx, id);
  await post(tx, {
    agent_id: agent.parent_id,
    source: id,
    source_execution: open[0]?.id ?? null,
    ...info,
    provenance: { origin: "agent", hops: 0 },
  });
  emit(tx, "heartbeat.sent", id, { status });

  if (wake === "always" && daemon && !open.length) await checkIn(tx, agent);
  if (wake !== "always") return;
  for (const execution of open.filter(({ definition, status }) => !definition.steps && status !== "queued")) {
    const isDue = !(await messages.demandAttention(tx, execution.id)) && !(await survey(tx, execution)).waitsForOwner;
    if (isDue) await checkIn(tx, agent, execution);
  }
}

/** Anthropic forgets a thread five minutes after a request for it began. A check-in just later would pay for it all. */
const CACHE = { safe: 4 * 60_000, gone: 5 * 60_000 };
/** Each check-in on children that have done nothing since the last one comes this many times later. */
const BACK_OFF = 4;

function checkInInterval({ spec }: Agent): number | undefined {
  const { interval, wake } = heartbeatOf(spec.heartbeat ?? { wake: "never" });
  if (wake !== "busy") return undefined;
  return interval <= CACHE.gone ? Math.min(interval, CACHE.safe) : interval;
}

/** Called as an execution begins to wait for its children. */
export async function planCheckIn(tx: Tx, { id, agent_id }: Execution): Promise<void> {
  const interval = checkInInterval(await agents.get(tx, agent_id));
  if (interval) await timers.set(tx, { kind: "check_in", subject: id, due: tx.now + interval });
}

/** Gives a parent that still waits a turn, unless there is nothing new for it to see. */
export async function checkInIfDue(tx: Tx, timer: Timer): Promise<void> {
  const execution = await executions.findOpen(tx, timer.subject);
  if (execution?.status !== "waiting") return;
  const agent = await agents.get(tx, execution.agent_id);
  const interval = checkInInterval(agent);
  if (!interval || !(await follows.isHeld(tx, execution.id))) return;
  await timers.set(tx, { ...timer, due: tx.now + interval });

  const { waitsForOwner, activeAt } = await survey(tx, execution);
  if (waitsForOwner || (await messages.demandAttention(tx, execution.id))) return;
  const last = execution.progress.check_ins;
  const isSilent = last !== undefined && activeAt <= last.at;
  if (isSilent && Math.abs(tx.now - last.at) < interval * BACK_OFF ** last.count) return;
  await saveProgress(tx, execution, { check_ins: { at: tx.now, count: isSilent ? last.count + 1 : 1 } });
  await checkIn(tx, agent, execution);
}

/** Called when a schedule skips a run because this one is still open. */
export async function remindOfApproval(tx: Tx, execution: Execution): Promise<void> {
  if (!(await survey(tx, execution)).waitsForOwner) return;
  const skipped = (execution.progress.skipped ?? 0) + 1;
  await saveProgress(tx, execution, { skipped });
  if (!isWorthRepeating(skipped)) return;
  const asked = (await approvals.pending(tx)).find(
    ({ run_id, agent_id }) => run_id === runOf(execution) || agent_id === execution.agent_id,
  );
  const runs = skipped === 1 ? "a run" : `${skipped} runs`;
  const answer = asked ? howToAnswer(asked) : "See `atn approvals`";
  await alertOwner(
    tx,
    `${execution.agent_id} has skipped ${runs} of its schedule, because an earlier one waits for your approval. ${answer}.`,
    execution,
  );
}

/** Whether nothing can move until the owner answers, and when any execution that it waits for last did something. */
async function survey(
  tx: Tx,
  execution: Execution,
  seen = new Set<string>(),
): Promise<{ waitsForOwner: boolean; activeAt: number }> {
  const { id, status } = execution;
  seen.add(id);
  const isAsking = (await approvals.pendingFor(tx, id)).length > 0;
  const ahead = status === "queued" ? await executions.ahead(tx, execution) : await follows.heldBy(tx, id);
  const children = ahead.filter((child) => !seen.has(child));
  let allWait = status !== "running" && children.length > 0;
  let activeAt = 0;
  for (const child of children) {
    const below = await survey(tx, await executions.get(tx, child), seen);
    allWait &&= below.waitsForOwner;
    activeAt = Math.max(activeAt, below.activeAt, await entries.lastAt(tx, child));
  }
  return { waitsForOwner: isAsking || allWait, activeAt };
}

async function checkIn(tx: Tx, { id, spec }: Agent, reader?: Execution): Promise<void> {
  const content = spec.steps ? "" : prompt(reader ? "check-in-busy" : "check-in-idle");
  const message = { kind: "check_in", type: reader ? "work" : "trigger", priority: "normal", content } as const;
  await post(
    tx,
    { agent_id: id, source: SOURCES.timer, ...message, provenance: { origin: "timer", hops: 0 } },
    { reader },
  );
}
