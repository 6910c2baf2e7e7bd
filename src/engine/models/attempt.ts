/** One HTTP attempt at a model call, watched for silence, and priced however it ends. */

import { AtnError } from "../../core/errors.ts";
import type { LiveEvent, LiveEventData } from "../../core/events.ts";
import { iso } from "../../core/text.ts";
import { type Model, type ModelReply, type ModelRequest, ProviderError } from "../../providers/model.ts";
import type * as spend from "../../store/spend.ts";
import { stopwatch, timeout } from "../../system/clock.ts";
import type { WorkerContext } from "../context.ts";
import { abortedCharge, replyCharge, reportedCharge } from "./charges.ts";

export type Announce = <Type extends keyof LiveEventData>(type: Type, data: LiveEventData[Type]) => void;

/** Tells whoever listens now. They get the events that have been stored so far first. */
export function announcer({ store, execution }: WorkerContext): Announce {
  const { clock, secrets } = store.settings;
  return (type, data) => {
    const about = { agent_id: execution.agent_id, execution_id: execution.id };
    const event = { id: null, type, at: iso(clock.now()), ...about, data: secrets.mask(data) } as LiveEvent;
    store.signal({ type: "live", event, after: store.lastEventId() });
  };
}

export interface Attempt {
  outcome: ModelReply | Error;
  /** Nothing, if the call cost nothing. */
  charge: spend.Charge | undefined;
  /** The text that had streamed, if the worker was stopped in the middle of it. */
  cutOff?: string;
}

/** Never throws, since even a call that failed must be settled. */
export async function attemptCall(
  worker: WorkerContext,
  model: Model,
  request: ModelRequest,
  reservation: spend.Reservation,
  announce: Announce,
): Promise<Attempt> {
  const { clock } = worker.store.settings;
  const controller = new AbortController();
  const abort = () => controller.abort(worker.signal.reason);
  let isOver = false;
  let bytesSeen = 0;
  let text = "";
  let isSent = true;
  let cancel = () => {};

  function watch(): void {
    cancel();
    if (isOver) return;
    cancel = timeout(clock, model.silenceMs, () => {
      const silence = `${model.provider} sent nothing for ${model.silenceMs / 1000} s (silence_timeout)`;
      controller.abort(new ProviderError("outage", silence, { billable: true }));
    });
  }

  if (worker.signal.aborted) return { outcome: worker.signal.reason, charge: undefined };
  worker.signal.addEventListener("abort", abort);
  const elapsed = stopwatch(clock);
  watch();
  announce("model.started", { provider: model.provider, model: model.id });
  try {
    const reply = await model.call(request, {
      agentId: worker.execution.agent_id,
      signal: controller.signal,
      onSent: (now) => (isSent = now),
      onProgress(delta) {
        watch();
        if (!delta?.text) return;
        bytesSeen += Buffer.byteLength(delta.text);
        if (delta.type === "text") text += delta.text;
        announce("model.delta", delta);
      },
    });
    return { outcome: reply, charge: replyCharge(model, reservation, reply) };
  } catch (thrown) {
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    const isFree = error instanceof ProviderError ? !error.billable : error instanceof AtnError;
    const reported = error instanceof ProviderError ? error.tokens : undefined;
    if (reported) return { outcome: error, charge: reportedCharge(model, reported, bytesSeen) };
    return {
      outcome: error,
      charge: isSent && !isFree ? abortedCharge(reservation, elapsed(), bytesSeen) : undefined,
      cutOff: worker.signal.aborted ? text : "",
    };
  } finally {
    isOver = true;
    cancel();
    worker.signal.removeEventListener("abort", abort);
  }
}
