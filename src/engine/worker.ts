/** Takes an execution on, and drives it until it ends or waits. Recovery is this same function, called again. */

import { type AtnError, isRefusal, messageOf, StoreError } from "../core/errors.ts";
import { backOff, restartAfter } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { admit } from "../supervisor/admit.ts";
import { close } from "../supervisor/close.ts";
import { wait } from "../supervisor/status.ts";
import { sleep } from "../system/clock.ts";
import { cognitive } from "./cognitive.ts";
import { ENDED, Final, type InTransaction, type Move, saveProgress, type WorkerContext } from "./context.ts";
import { unseenCharge } from "./models/charges.ts";
import { pipeline } from "./pipeline.ts";

const MOST_CRASHES = 3;

/** Makes this worker the only one that may commit. Returns nothing if the execution has nothing to do now. */
export async function claim(tx: Tx, id: string): Promise<Execution | undefined> {
  // The provider may have billed a call that we never saw end.
  const reservation = await spend.reservationOf(tx, id);
  if (reservation) await spend.settle(tx, reservation, unseenCharge(reservation));

  const found = await executions.findOpen(tx, id);
  const execution = found?.status === "queued" ? await admit(tx, found) : found;
  if (execution?.status !== "running") return undefined;

  const { suspended, in_flight, restart, woken_at, crashes: before = 0 } = execution.progress;
  if (restart && restart.at > tx.now) return void (await wait(tx, execution, "restart"));
  if (woken_at) await emit(tx, "execution.woken", execution, { delay_ms: tx.now - woken_at });
  const isCrash = !suspended && Boolean(reservation || in_flight);
  const crashes = before + Number(isCrash);
  if (isCrash || suspended) await emit(tx, "execution.recovered", execution, { after: isCrash ? "crash" : "stop" });
  if (crashes >= MOST_CRASHES) {
    const error = new Final(`ATN crashed ${crashes} times in a row during the same call, whose outcome is unknown.`);
    return void (await fail(tx, execution, error));
  }
  const progress = { ...execution.progress, crashes, suspended: undefined, woken_at: undefined };
  const changes = { epoch: execution.epoch + 1, progress };
  await executions.update(tx, id, changes);
  return { ...execution, ...changes };
}

/** Throws only a fault of the store. `onFault` hears of those that it waits out instead. */
export async function drive(run: WorkerContext, onFault: (error: AtnError) => void): Promise<void> {
  const machine = run.execution.definition.mode === "pipeline" ? pipeline(run) : cognitive(run);

  async function advance(tx: Tx, execution: Execution, record?: InTransaction): Promise<Move> {
    try {
      await record?.(tx, execution);
      if (run.signal.aborted) return void (await saveProgress(tx, execution, { suspended: true }));
      // A tool can end its own caller, by killing the agent that it works for.
      while (await executions.findOpen(tx, execution.id)) {
        const move = await machine(tx, execution);
        if (move) return move;
      }
      return ENDED;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return fail(tx, execution, error);
    }
  }

  /** An error outside a transaction is thrown again inside the next, unless the abort caused it. */
  const failure = (error: unknown) => (run.signal.aborted ? undefined : () => Promise.reject(error));

  let record: InTransaction | undefined;
  try {
    for (;;) {
      const move = await commit(run, (tx, execution) => advance(tx, execution, record), onFault);
      if (typeof move !== "function") return;
      record = await move().catch(failure);
    }
  } catch (error) {
    if (error instanceof StoreError) throw error;
    await commit(run, (tx, execution) => fail(tx, execution, error), onFault);
  }
}

/** Runs `work` if the execution is still open and still this worker's. */
async function commit(
  run: WorkerContext,
  work: InTransaction<Move>,
  onFault: (error: AtnError) => void,
): Promise<Move> {
  const { store, signal } = run;
  const { clock } = store.settings;
  for (let attempt = 0; ; attempt++) {
    let hasBegun = false;
    try {
      return await store.transact(async (tx) => {
        hasBegun = true;
        const { pay } = run;
        await pay?.(tx);
        tx.afterCommit(() => (run.pay = undefined));
        const execution = await executions.findOpen(tx, run.execution.id);
        return execution?.epoch === run.execution.epoch ? work(tx, execution) : ENDED;
      });
    } catch (error) {
      // While the database is only locked or out of reach, the result in hand can still be stored.
      if (!(error instanceof StoreError) || hasBegun || signal.aborted) throw error;
      onFault(error);
      await sleep(clock, backOff(attempt, 500, 5000, clock.random()), signal).catch(() => {});
    }
  }
}

async function fail(tx: Tx, execution: Execution, cause: unknown): Promise<Move> {
  const { definition, progress } = execution;
  const { clock, secrets } = tx.settings;
  const step = progress.step === undefined ? undefined : definition.steps?.[progress.step];
  const where = step ? `Step ${step.name ?? progress.step} (${step.type}): ` : "";
  const error = secrets.mask(where + messageOf(cause));
  if (step) await emit(tx, "step.failed", execution, { index: progress.step, type: step.type, name: step.name, error });

  const policy = cause instanceof Final ? undefined : definition.restart;
  const again = restartAfter(policy, progress.failures ?? [], tx.now, clock.random());
  if (!again) {
    await close(tx, [execution], { status: "failed", error });
    return ENDED;
  }
  const at = tx.now + again.delay;
  await timers.set(tx, { kind: "wake", subject: execution.id, due: at });
  await emit(tx, "execution.restarted", execution, { error, delay_ms: again.delay });
  const kept = { failures: again.failures, restart: { at, error }, changed: progress.changed };
  return wait(tx, { ...execution, progress: {} }, "restart", kept);
}
