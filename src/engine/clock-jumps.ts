/** When the clock is put back, what was set by the old one would otherwise wait until that time came again. */
import { isDuration } from "../core/duration.ts";
import type { Timer } from "../core/records.ts";
import { nextFire } from "../core/schedule.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as pauses from "../store/pauses.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { saveProgress } from "./context.ts";

/** Smaller steps are made by time servers, or are the difference between two nodes. */
export const LEAST_JUMP_MS = 2000;

export async function rewindTimers(tx: Tx): Promise<void> {
  await pauses.clearImpossible(tx);
  for (const timer of await timers.setAfter(tx, tx.now + LEAST_JUMP_MS)) {
    const jump = timer.set_at - tx.now;
    const due = (timer.kind === "schedule" && (await cronDue(tx, timer, jump))) || timer.due - jump;
    await timers.set(tx, { ...timer, due });
    if (timer.kind === "wake") await rewindWaits(tx, timer.subject, jump);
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

async function rewindWaits(tx: Tx, executionId: string, jump: number): Promise<void> {
  const execution = await executions.findOpen(tx, executionId);
  if (!execution) return;
  const { activity } = execution.progress;
  if (activity?.is === "restarting")
    await saveProgress(tx, execution, { activity: { ...activity, at: activity.at - jump } });
  if (activity?.is === "following" && activity.until) {
    await saveProgress(tx, execution, { activity: { ...activity, until: activity.until - jump } });
  }
}
