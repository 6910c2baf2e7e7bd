/** What a model call waits for: the end of its provider's pause, a free slot, and room in its budgets. */
import { type Limit, nameOf } from "../../core/budget.ts";
import { msBetween } from "../../core/duration.ts";
import type { Delay } from "../../core/events.ts";
import { iso } from "../../core/text.ts";
import type { Model } from "../../providers/model.ts";
import type { Reservation } from "../../store/spend.ts";
import { sleep } from "../../system/clock.ts";
import type { WorkerContext } from "../context.ts";
import { type Announce, announcer } from "./attempt.ts";
import type { ModelCall, NextRequest } from "./caller.ts";
import type { Attempts } from "./fallback.ts";
import { budgetStatusesOf, confirm, reserve } from "./reserve.ts";
import type { Ticket } from "./traffic.ts";

/** By then another model of the chain may be free. */
const LONGEST_SLEEP_MS = 30_000;

export interface Admitted {
  model: Model;
  call: ModelCall;
  reservation: Reservation;
  /** Whether the reservation may be used. It is known once the transaction has committed. */
  confirmed: { holds: boolean };
  announce: Announce;
  delay: Delay | undefined;
  /** Gives up the slot. */
  release(): void;
}

const lineOf = ({ scope, key, period }: Limit) => `${scope} ${key} ${period}`;

function delayOf(waits: Map<Delay["reason"], number>): Delay | undefined {
  const [longest] = [...waits].sort(([, a], [, b]) => b - a);
  return longest?.[1] ? { reason: longest[0], ms: [...waits.values()].reduce((a, b) => a + b) } : undefined;
}

/** After each wait it looks at everything again, since another model may by then be the one to try. */
export async function admitCall(
  worker: WorkerContext,
  attempts: Attempts,
  nextRequest: NextRequest,
  backOffMs: number,
): Promise<Admitted> {
  const { traffic, signal } = worker;
  const { clock } = worker.store.settings;
  const announce = announcer(worker);
  let slot: Ticket | undefined;
  let room: Ticket | undefined;
  const waits = new Map<Delay["reason"], number>();

  /** The execution may go on, as it does after a search that no budget has room for. */
  function giveUp(error: unknown): never {
    slot?.leave();
    room?.leave();
    throw error;
  }

  for (let leastDelay = backOffMs; ; leastDelay = 0) {
    await worker.checkpoint();
    const { tx, execution } = worker;
    const waitFor = (kind: Delay["reason"], until: Promise<unknown>, reason: string, end?: string) =>
      worker.outside(async () => {
        announce("model.paused", { reason, until: end });
        await until;
        waits.set(kind, (waits.get(kind) ?? 0) + msBetween(tx.now, clock.now()));
      });
    const model = attempts.model();
    const { provider } = model;

    const paused = traffic.pausedFor(provider);
    // A little more than the pause, so that those who share it do not all come back in the same instant.
    const delay = Math.max(leastDelay, paused && paused + Math.ceil(clock.random() * 250));
    if (delay > 0) {
      slot?.leave();
      room?.leave();
      slot = room = undefined;
      const reason = paused ? `${provider} asked for a pause` : `${provider} failed; trying again`;
      await waitFor(
        "provider",
        sleep(clock, Math.min(delay, LONGEST_SLEEP_MS), signal).catch(() => {}),
        reason,
        iso(tx.now + delay),
      );
      continue;
    }

    if (slot?.name !== provider) {
      slot?.leave();
      slot = traffic.slot(model, execution.lineage[0]?.agent_id ?? execution.agent_id, signal);
    }
    if (!slot.isCalled) {
      await waitFor("slot", slot.called(), `waiting for a free slot at ${provider}`);
      continue;
    }

    const changes = traffic.changes();
    const statuses = await budgetStatusesOf(tx, execution, model);
    let crowded = room ? undefined : statuses.find(({ limit }) => traffic.hasLine(lineOf(limit)))?.limit;
    if (!crowded) {
      const call = await nextRequest(tx, execution, model, statuses).catch(giveUp);
      const reserved = await reserve(tx, execution, model, statuses, {
        input: call.input,
        cap: call.request.maxTokens,
      }).catch(giveUp);
      if (!("scope" in reserved)) {
        room?.leave();
        return {
          model,
          call,
          reservation: reserved,
          confirmed: confirm(tx, reserved, statuses),
          announce,
          delay: delayOf(waits),
          release: slot.leave,
        };
      }
      crowded = reserved;
    }
    slot.leave();
    slot = undefined;
    if (room?.name !== lineOf(crowded)) {
      room?.leave();
      room = traffic.room(lineOf(crowded), signal);
    }
    // Another tree may have made room since the budgets were read.
    await waitFor(
      "budget",
      traffic.changes() === changes ? room.called() : Promise.resolve(),
      `waiting for room in ${nameOf(crowded)}`,
    );
  }
}
