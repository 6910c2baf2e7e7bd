/** One model call, with all that wraps it: the wait for its turn, retries, repairs and the fallback chain. */
import type { BudgetStatus } from "../../core/budget.ts";
import { msBetween } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import type { Execution } from "../../core/records.ts";
import type { Entry, Reply } from "../../core/transcript.ts";
import { type Model, type ModelRequest, ProviderError } from "../../providers/model.ts";
import { emit } from "../../store/events.ts";
import * as pauses from "../../store/pauses.ts";
import * as spend from "../../store/spend.ts";
import type { Tx } from "../../store/store.ts";
import type { WorkerContext } from "../context.ts";
import { type Admitted, admitCall } from "./admission.ts";
import { type Attempt, attemptCall } from "./attempt.ts";
import { keepCutOff } from "./cut-off.ts";
import { type Attempts, attemptsOn } from "./fallback.ts";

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

/** Asked only once a slot is free, so that the request holds every message that has come by then. */
export type NextRequest = (tx: Tx, execution: Execution, model: Model, statuses: BudgetStatus[]) => Promise<ModelCall>;

/** Returns once a reply is stored. */
export async function callModel(worker: WorkerContext, chain: Model[], nextRequest: NextRequest): Promise<void> {
  const attempts = attemptsOn(chain, worker.traffic, worker.store.settings.clock);
  for (let backOffMs = 0; ; ) {
    const admitted = await admitCall(worker, attempts, nextRequest, backOffMs);
    const { model, call, reservation } = admitted;
    const { outcome, charge } = await worker.outside(
      () => send(worker, admitted),
      async (tx, { charge, cutOff }) => {
        // The call is paid for even if its execution has ended meanwhile.
        await spend.settle(tx, reservation, charge);
        if (cutOff && !call.aside) await keepCutOff(tx, worker.execution.id, cutOff);
      },
    );
    if (!outcome) continue;
    if (outcome instanceof ProviderError) {
      backOffMs = await recordFailure(worker, attempts, admitted, outcome);
      continue;
    }
    if (outcome instanceof Error || !charge) {
      await worker.checkpoint();
      throw outcome;
    }

    const { tx, execution } = worker;
    const about = {
      provider: model.provider,
      model: model.id,
      stop: outcome.stop,
      tokens: charge.tokens,
      cost_usd: charge.usd,
    };
    const entry = await call.onReply(
      tx,
      execution,
      { kind: "reply", ...about, parts: outcome.parts },
      Boolean(outcome.tokens?.input),
    );
    emit(tx, "model.completed", execution, {
      ...about,
      entry_id: entry?.id,
      context_window: model.contextWindow,
      duration_ms: msBetween(reservation.created_at, tx.now),
      delay: admitted.delay,
    });
    return;
  }
}

/** It has no outcome if another tree took the room in a budget first. */
async function send(worker: WorkerContext, admitted: Admitted): Promise<Partial<Attempt>> {
  const { model, call, reservation, confirmed, announce, release } = admitted;
  if (!confirmed.holds) {
    release();
    return {};
  }
  const request = { ...call.request, maxTokens: reservation.cap };
  const attempt = await attemptCall(worker, model, request, reservation, call.aside ? () => {} : announce);
  // Before the slot is handed on, and the commit tells other nodes.
  const { outcome } = attempt;
  if (outcome instanceof ProviderError)
    worker.traffic.pause(model.provider, pauseEnd(outcome, worker.store.settings.clock.now()));
  release();
  return attempt;
}

function pauseEnd({ retryAfterMs = 0 }: ProviderError, now: number): number {
  return now + Math.ceil(Math.min(retryAfterMs, pauses.LONGEST_PAUSE_MS));
}

/** Returns how long to wait before the next attempt, or throws if there is none to make. */
async function recordFailure(
  { tx, execution }: WorkerContext,
  attempts: Attempts,
  { model, call, reservation, delay }: Admitted,
  error: ProviderError,
): Promise<number> {
  const about = {
    provider: model.provider,
    model: model.id,
    fault: error.fault,
    error: tx.settings.secrets.mask(error.message),
    duration_ms: msBetween(reservation.created_at, tx.now),
    delay,
  };
  if (error.retryAfterMs) pauses.set(tx, model.provider, pauseEnd(error, tx.now));
  const repair = await call.onFailure(tx, execution, error, reservation.cap);
  const next = repair ?? attempts.failed(model, error);
  if (next instanceof AtnError) {
    emit(tx, "model.failed", execution, about);
    throw next;
  }
  const isRepair = typeof next === "string";
  emit(tx, "model.retried", execution, {
    ...about,
    repair: isRepair ? next : undefined,
    next_provider: attempts.model().provider,
  });
  return isRepair ? 0 : next;
}
