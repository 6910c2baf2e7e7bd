/** What becomes of timers when the clock is put back, or the machine has slept. */

import { isDuration } from "../core/duration.ts";
import { activityOf } from "../core/lifecycle.ts";
import type { Timer } from "../core/records.ts";
import { nextFire } from "../core/schedule.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as pauses from "../store/pauses.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { saveProgress } from "./context.ts";

/** Smaller steps are made by time servers, or are the difference between two nodes. */
export const LEAST_JUMP_MS = 2000;

/** Time in which nothing could work does not count against a limit on how long work may take. */
export async function extendLimits(tx: Tx, asleepSince: number): Promise<void> {
  const gap = tx.now - asleepSince;
  for (const timer of await timers.ofExecutions(tx, asleepSince)) {
    const isLimit = timer.kind === "timeout" || activityOf(await executions.get(tx, timer.subject), "following");
    if (!isLimit) continue;
    await timers.set(tx, { ...timer, due: timer.due + gap });
    if (timer.kind === "wake") await moveWaits(tx, timer.subject, gap);
  }
}

/** What was set by the old clock would otherwise wait until that time came again. */
export async function rewindTimers(tx: Tx): Promise<void> {
  await pauses.clearImpossible(tx);
  for (const timer of await timers.setAfter(tx, tx.now + LEAST_JUMP_MS)) {
    const jump = timer.set_at - tx.now;
    const isFixed = timer.kind === "reminder" && (await reminders.ofTimer(tx, timer))?.is_fixed;
    const due = (timer.kind === "schedule" && (await cronDue(tx, timer, jump))) || timer.due - (isFixed ? 0 : jump);
    await timers.set(tx, { ...timer, due });
    if (timer.kind === "wake") await moveWaits(tx, timer.subject, -jump);
  }
}

async function cronDue(
  tx: Tx,
  { subject, due, set_at }: Timer & { set_at: number },
  jump: number,
): Promise<number | undefined> {
  const schedule = (await agents.find(tx, subject))?.spec.schedule;
  if (schedule === undefined || (typeof schedule !== "object" && isDuration(schedule))) return undefined;
  // The daily run at nine does not come twice because nine o'clock does.
  return jump < due - set_at ? due : nextFire(schedule, tx.now);
}

async function moveWaits(tx: Tx, executionId: string, ms: number): Promise<void> {
  const execution = await executions.findOpen(tx, executionId);
  if (!execution) return;
  const { activity } = execution.progress;
  if (activity?.is === "restarting")
    await saveProgress(tx, execution, { activity: { ...activity, at: activity.at + ms } });
  if (activity?.is === "following" && activity.until) {
    await saveProgress(tx, execution, { activity: { ...activity, until: activity.until + ms } });
  }
}
