/** All that wraps a model call: the provider's pause, a slot, the budgets, retries and the fallback chain. */

import { type BudgetStatus, type Limit, nameOf } from "../../core/budget.ts";
import { AtnError } from "../../core/errors.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import type { Entry, Reply } from "../../core/transcript.ts";
import { type Model, type ModelRequest, ProviderError } from "../../providers/model.ts";
import * as events from "../../store/events.ts";
import * as pauses from "../../store/pauses.ts";
import type { Reservation } from "../../store/spend.ts";
import type { Tx } from "../../store/store.ts";
import { sleep } from "../../system/clock.ts";
import type { Slow, WorkerContext } from "../context.ts";
import { type Announce, announcer, attemptCall } from "./attempt.ts";
import { attemptsOn } from "./fallback.ts";
import { budgetStatusesOf, reserve } from "./reserve.ts";
import type { Ticket } from "./traffic.ts";

export interface ModelCall {
  /** Its `maxTokens` is a wish, which a budget may shrink. */
  request: ModelRequest;
  /** No fewer than the tokens of its input. */
  input: number;
  /** Its text is not the agent's own, and is not streamed. */
  aside?: boolean;
  /** Returns the entry that it stored the reply as, if it did. */
  onReply(tx: Tx, execution: Execution, reply: Reply, isCounted: boolean): Promise<Entry | undefined>;
  /** For a request that was refused as it stood: how the next will differ, or the error to end with if none can. */
  onFailure(tx: Tx, execution: Execution, error: ProviderError, cap: number): Promise<string | AtnError | undefined>;
}

/** Asked only once a slot is free, so that the question holds every message that has come by then. */
export type Ask = (model: Model, statuses: BudgetStatus[]) => Promise<ModelCall>;

export type Caller = (tx: Tx, execution: Execution, ask: Ask) => Promise<Slow>;

/** By then another model of the chain may be free. */
const LONGEST_SLEEP_MS = 30_000;

const lineOf = ({ scope, key, period }: Limit) => `${scope} ${key} ${period}`;

const treeOf = ({ lineage, agent_id }: Execution) => lineage[0]?.agent_id ?? agent_id;

const pauseEnd = ({ retryAfterMs = 0 }: ProviderError, now: number) =>
  now + Math.ceil(Math.min(retryAfterMs, pauses.LONGEST_PAUSE_MS));

export function createCaller(run: WorkerContext, chain: Model[]): Caller {
  const { traffic, signal, store } = run;
  const { clock, secrets } = store.settings;
  let attempts = attemptsOn(chain, traffic, clock);
  let backOffMs = 0;
  let slot: Ticket | undefined;
  let room: Ticket | undefined;

  function leaveLines(): void {
    slot?.leave();
    room?.leave();
    slot = room = undefined;
  }

  function pause(announce: Announce, reason: string, until: Promise<unknown>, more = {}): Slow {
    return async () => {
      announce("model.paused", { reason, ...more });
      return void (await until);
    };
  }

  function waitForRoom(announce: Announce, limit: Limit): Slow {
    slot?.leave();
    slot = undefined;
    if (room?.name !== lineOf(limit)) {
      room?.leave();
      room = traffic.room(lineOf(limit), signal);
    }
    return pause(announce, `waiting for room in ${nameOf(limit)}`, room.called());
  }

  async function failed(
    tx: Tx,
    execution: Execution,
    model: Model,
    question: ModelCall,
    error: ProviderError,
    { created_at: began, cap }: Reservation,
  ): Promise<void> {
    const about = {
      provider: model.provider,
      model: model.id,
      fault: error.fault,
      error: secrets.mask(error.message),
      duration_ms: tx.now - began,
    };
    if (error.retryAfterMs) await pauses.set(tx, model.provider, pauseEnd(error, tx.now));
    const repair = await question.onFailure(tx, execution, error, cap);
    try {
      if (repair instanceof AtnError) throw repair;
      if (!repair) backOffMs = attempts.failed(model, error);
    } catch (final) {
      await events.emit(tx, "model.failed", execution, about);
      throw final;
    }
    await events.emit(tx, "model.retried", execution, { ...about, repair, next_provider: attempts.model().provider });
  }

  function call(model: Model, question: ModelCall, reservation: Reservation, announce: Announce): Slow {
    const { provider } = model;
    return async () => {
      const request = { ...question.request, maxTokens: reservation.cap };
      const outcome = await attemptCall(run, model, request, reservation, question.aside ? () => {} : announce);
      // Before the slot is handed on, and the commit tells other nodes.
      if (outcome instanceof ProviderError) traffic.pause(provider, pauseEnd(outcome, clock.now()));
      leaveLines();
      if (outcome instanceof ProviderError) {
        return (tx, execution) => failed(tx, execution, model, question, outcome, reservation);
      }
      attempts = attemptsOn(chain, traffic, clock);
      const { reply, charge } = outcome;
      const about = { provider, model: model.id, stop: reply.stop, tokens: charge.tokens, cost_usd: charge.usd };
      return async (tx, execution) => {
        const body = { kind: "reply", ...about, parts: reply.parts } as const;
        const entry_id = (await question.onReply(tx, execution, body, Boolean(reply.tokens?.input)))?.id;
        const duration_ms = tx.now - reservation.created_at;
        await events.emit(tx, "model.completed", execution, { ...about, entry_id, duration_ms });
      };
    };
  }

  return async (tx, execution, ask) => {
    const announce = announcer(run, await events.newest(tx));
    const model = attempts.model();
    const { provider } = model;

    const paused = traffic.pausedFor(provider);
    // A little more than the pause, so that those who share it do not all come back in the same instant.
    const delay = Math.max(backOffMs, paused && paused + Math.ceil(clock.random() * 250));
    backOffMs = 0;
    if (delay > 0) {
      leaveLines();
      const reason = paused ? `${provider} asked for a pause` : `${provider} failed; trying again`;
      return pause(
        announce,
        reason,
        sleep(clock, Math.min(delay, LONGEST_SLEEP_MS), signal).catch(() => {}),
        { until: iso(tx.now + delay) },
      );
    }

    if (slot?.name !== provider) {
      slot?.leave();
      slot = traffic.slot(model, treeOf(execution), signal);
    }
    if (!slot.isCalled) return pause(announce, `waiting for a free slot at ${provider}`, slot.called());

    const statuses = await budgetStatusesOf(tx, execution, model);
    const ahead = room ? undefined : statuses.find(({ limit }) => traffic.hasLine(lineOf(limit)));
    if (ahead) return waitForRoom(announce, ahead.limit);

    const question = await ask(model, statuses);
    const size = { input: question.input, cap: question.request.maxTokens };
    const reservation = await reserve(tx, execution, model, statuses, size);
    if ("scope" in reservation) return waitForRoom(announce, reservation);
    room?.leave();
    return call(model, question, reservation, announce);
  };
}
