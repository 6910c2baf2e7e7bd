/** Timers are rows. One timer of the system's is set, for the earliest of them. */

import { HOUR } from "../core/budget.ts";
import type { AtnError } from "../core/errors.ts";
import { agentIdOf, isOff } from "../core/lifecycle.ts";
import { SOURCES, type Timer } from "../core/records.ts";
import { nextFire } from "../core/schedule.ts";
import * as agents from "../store/agents.ts";
import * as events from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as expiry from "../store/expiry.ts";
import type { Store, Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { close } from "../supervisor/close.ts";
import { post } from "../supervisor/post.ts";
import { postReminder } from "../supervisor/reminders.ts";
import { removeShare, sweepConversations } from "../supervisor/remove.ts";
import { wake } from "../supervisor/status.ts";
import { stopShare } from "../supervisor/stop-finished.ts";
import { serially } from "../system/serially.ts";
import { extendLimits, LEAST_JUMP_MS, rewindTimers } from "./clock-jumps.ts";
import { beat, checkInIfDue, remindOfApproval } from "./heartbeat.ts";

const AT_ONCE = 100;
const RETRY_MS = 5000;
/** The system's timers stand still while a laptop sleeps, so a long wait looks at the clock this often. */
const LONGEST_MS = 60_000;
/** A timer that is later than this was held up by a pause of the whole process. */
const LATE_MS = 5000;

interface Options {
  daemon: boolean;
  onFired(): void;
  onFault(error: AtnError): void;
}

/** Returns the function that stops it. */
export function startTimers(store: Store, { daemon, onFired, onFault }: Options): () => Promise<void> {
  const { clock } = store.settings;
  let cancel = () => {};
  let isStopped = false;
  /** The clock's last reading. At the start, it may have been anything. */
  let lastSeen = Number.POSITIVE_INFINITY;
  const wasPutBack = () => clock.now() < lastSeen - LEAST_JUMP_MS;
  /** When the system's timer should next fire. */
  let expected = Number.POSITIVE_INFINITY;
  const hasSlept = () => clock.now() > expected + LATE_MS;

  function setFor(due: number | undefined): void {
    cancel();
    if (isStopped || due === undefined) return;
    const left = due - clock.now();
    if (wasPutBack() || hasSlept()) return void check();
    lastSeen = clock.now();
    expected = lastSeen + Math.max(0, Math.min(left, LONGEST_MS));
    if (left <= 0) void check();
    else cancel = clock.after(expected - lastSeen, () => setFor(due));
  }

  async function followClock(): Promise<void> {
    const now = clock.now();
    if (wasPutBack()) await store.transact(rewindTimers);
    // In a cluster, the other nodes were at work meanwhile.
    else if (hasSlept() && !store.cluster) await store.transact((tx) => extendLimits(tx, lastSeen));
    lastSeen = now;
    expected = Number.POSITIVE_INFINITY;
  }

  async function fire(tx: Tx, { subject, kind }: Timer): Promise<void> {
    const timer = await timers.find(tx, subject, kind);
    if (!timer || timer.due > tx.now) return;
    await timers.clear(tx, subject, kind);
    await FIRE[kind](tx, timer, daemon);
    tx.afterCommit(onFired);
  }

  /** Returns when to look again. */
  async function fireDue(): Promise<number | undefined> {
    await followClock();
    const { due, next } = await store.read((tx) => timers.dueNow(tx, daemon, AT_ONCE));
    const agentOf = ({ kind, subject }: Timer) =>
      kind === "expiry" || kind === "reminder" ? undefined : agentIdOf(subject);
    await Promise.all(due.map((timer) => store.transact((tx) => fire(tx, timer), agentOf(timer))));
    return due[0]?.due ?? next;
  }

  const check = serially(async () => {
    if (isStopped) return;
    try {
      setFor(await fireDue());
    } catch (error) {
      onFault(error as AtnError);
      cancel();
      if (!isStopped) cancel = clock.after(RETRY_MS, check);
    }
  });

  const unwatch = store.watch(({ type }) => (type === "timers" || type === "missed") && check());
  store.transact((tx) => timers.ensure(tx, { kind: "expiry", subject: "", due: tx.now + HOUR })).then(check, onFault);

  return async () => {
    isStopped = true;
    unwatch();
    cancel();
    await check();
  };
}

/** What each kind of timer does. One that repeats sets itself again. */
const FIRE: Record<Timer["kind"], (tx: Tx, timer: Timer, daemon: boolean) => Promise<void>> = {
  heartbeat: beat,
  check_in: checkInIfDue,
  reminder: postReminder,
  kill: async (tx, { subject }) => void (await stopShare(tx, subject)),
  removal: async (tx, { subject }) => void (await removeShare(tx, subject)),

  async schedule(tx, { subject, due }) {
    const agent = await agents.find(tx, subject);
    const schedule = agent?.spec.schedule;
    if (!agent || schedule === undefined || isOff(agent)) return;
    // An interval keeps its beat, and the runs that were missed become this one.
    const next = [nextFire(schedule, due), nextFire(schedule, tx.now)].find((time) => time && time > tx.now);
    if (next) await timers.set(tx, { kind: "schedule", subject, due: next });
    const open = await executions.openFromTimer(tx, subject);
    events.emit(tx, "schedule.triggered", subject, { skipped: Boolean(open) });
    if (open) return remindOfApproval(tx, open);
    const trigger = { kind: "tick", type: "trigger", priority: "normal" } as const;
    await post(tx, { agent_id: subject, source: SOURCES.timer, ...trigger, provenance: { origin: "timer", hops: 0 } });
  },

  async timeout(tx, { subject }) {
    const execution = await executions.findOpen(tx, subject);
    if (!execution) return;
    const { timeout } = execution.definition;
    const error = `Timed out: it did not end within its timeout of ${timeout}${typeof timeout === "number" ? "s" : ""}.`;
    await close(tx, [execution], { status: "failed", error });
  },

  async wake(tx, { subject }) {
    const execution = await executions.findOpen(tx, subject);
    if (execution) await wake(tx, execution);
  },

  async expiry(tx, timer) {
    const time = await expiry.horizon(tx, tx.now - expiry.KEPT_MS);
    const deleted =
      (await sweepConversations(tx)) ||
      (await events.expire(tx, time, 10 * expiry.SHARE)) ||
      (await expiry.expireExecutions(tx, time)) ||
      (await expiry.expireLeftovers(tx, time));
    if (!deleted) await expiry.reached(tx, time);
    // A millisecond on, so that each share has a transaction of its own.
    await timers.set(tx, { ...timer, due: tx.now + (deleted ? 1 : 6 * HOUR) });
  },
};
