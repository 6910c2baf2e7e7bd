/** One HTTP attempt at a model call, watched for silence, and paid for however it ends. */

import { AtnError } from "../../core/errors.ts";
import type { LiveEvent } from "../../core/events.ts";
import { iso } from "../../core/text.ts";
import { type Model, type ModelReply, type ModelRequest, ProviderError } from "../../providers/model.ts";
import * as spend from "../../store/spend.ts";
import { timeout } from "../../system/clock.ts";
import type { WorkerContext } from "../context.ts";
import { abortedCharge, replyCharge, reportedCharge } from "./charges.ts";

export type Announce = (type: LiveEvent["type"], data: LiveEvent["data"]) => void;

/** Tells whoever listens now. `after` is the last stored event, which they are to get first. */
export function announcer({ store, execution }: WorkerContext, after: number): Announce {
  const { clock, secrets } = store.settings;
  return (type, data) => {
    const about = { agent_id: execution.agent_id, execution_id: execution.id };
    const event = { id: null, type, at: iso(clock.now()), ...about, data: secrets.mask(data) };
    store.signal({ type: "live", event, after });
  };
}

export async function attemptCall(
  run: WorkerContext,
  model: Model,
  request: ModelRequest,
  reservation: spend.Reservation,
  announce: Announce,
): Promise<{ reply: ModelReply; charge: spend.Charge } | ProviderError> {
  const { clock } = run.store.settings;
  const controller = new AbortController();
  const abort = () => controller.abort(run.signal.reason);
  const owe = (charge?: spend.Charge) => {
    run.pay = (tx) => spend.settle(tx, reservation, charge);
  };
  let isOver = false;
  let bytesSeen = 0;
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

  owe();
  run.signal.throwIfAborted();
  run.signal.addEventListener("abort", abort);
  watch();
  announce("model.started", { provider: model.provider, model: model.id });
  try {
    const reply = await model.call(request, {
      agentId: run.execution.agent_id,
      signal: controller.signal,
      onSent: (now) => (isSent = now),
      onProgress(delta) {
        watch();
        if (!delta?.text) return;
        bytesSeen += Buffer.byteLength(delta.text);
        announce("model.delta", delta);
      },
    });
    const charge = replyCharge(model, reservation, reply);
    owe(charge);
    return { reply, charge };
  } catch (error) {
    const isFree = error instanceof ProviderError ? !error.billable : error instanceof AtnError;
    const reported = error instanceof ProviderError ? error.tokens : undefined;
    if (reported) owe(reportedCharge(model, reported, bytesSeen));
    else if (isSent && !isFree) owe(abortedCharge(reservation, clock.now(), bytesSeen));
    if (error instanceof ProviderError) return error;
    throw error;
  } finally {
    isOver = true;
    cancel();
    run.signal.removeEventListener("abort", abort);
  }
}
