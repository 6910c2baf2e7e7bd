/** Takes an execution on, and runs it until it ends or waits. Recovery is the same function, called again. */
import { OWNER } from "../core/definition.ts";
import { msBetween } from "../core/duration.ts";
import { isRefusal, messageOf, StoreError } from "../core/errors.ts";
import { activityOf, restartAfter } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as spend from "../store/spend.ts";
import type { Lease, Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { hold } from "../store/trees.ts";
import { admit } from "../supervisor/admit.ts";
import { close } from "../supervisor/close.ts";
import { wait } from "../supervisor/status.ts";
import type { Background } from "./background.ts";
import { runCognitive } from "./cognitive.ts";
import { Final, type WorkerContext } from "./context.ts";
import { unseenCharge } from "./models/charges.ts";
import { runPipeline } from "./pipeline.ts";
import { stepFailure } from "./step-failure.ts";
import { inTransactions, type WorkerParts } from "./transactions.ts";

const MOST_CRASHES = 3;

/** Makes this worker the only one that may commit. Returns nothing if the execution has nothing to do now. */
async function claim(tx: Tx, id: string, background: Background): Promise<Execution | undefined> {
  let execution = await executions.findOpen(tx, id);
  if (execution?.status === "queued") return admit(tx, execution);
  // The end of a command wakes an execution that waits.
  if (execution && (await background.report(tx, execution))) execution = await executions.findOpen(tx, id);
  // The provider may have billed a call that we never saw end.
  const reservation = await spend.reservationOf(tx, id);
  if (reservation) await spend.settle(tx, reservation, unseenCharge(reservation));
  if (execution?.status !== "running") return undefined;

  const { suspended, woken_at, crashes: before = 0 } = execution.progress;
  const restart = activityOf(execution, "restarting");
  // If its timer has fired, nothing else would wake it, though this clock may be a little behind the timer's.
  const isEarly = restart && restart.at > tx.now && (await timers.find(tx, id, "wake"));
  if (isEarly) return void (await wait(tx, execution, "restart"));
  if (woken_at) emit(tx, "execution.woken", execution, { delay_ms: msBetween(woken_at, tx.now) });
  const isCrash = !suspended && Boolean(reservation || activityOf(execution, "in_flight"));
  const crashes = before + Number(isCrash);
  if (isCrash || suspended) emit(tx, "execution.recovered", execution, { after: isCrash ? "crash" : "stop" });
  if (crashes >= MOST_CRASHES) {
    const error = new Final(`ATN crashed ${crashes} times in a row during the same call, whose outcome is unknown.`);
    return void (await fail(tx, execution, error));
  }
  const progress = { ...execution.progress, crashes, suspended: undefined, woken_at: undefined };
  // The delay is over, even if the clock is put back later.
  if (restart) progress.activity = { ...restart, at: 0 };
  const changes = { epoch: execution.epoch + 1, progress };
  await executions.update(tx, id, changes);
  return { ...execution, ...changes };
}

/** Throws only a fault of the store. */
export async function drive(parts: WorkerParts, id: string, lease?: Lease): Promise<void> {
  let claimed: Execution | undefined;

  async function take(tx: Tx): Promise<Execution | undefined> {
    if (claimed) {
      const [found] = await Promise.all([executions.findOpen(tx, id), holdPayers(tx, claimed)]);
      // It may have ended, or another worker may have taken it on.
      if (found?.epoch !== claimed.epoch) return undefined;
      await parts.background.report(tx, found);
      return found;
    }
    const found = !lease || (await lease.isHeld(tx)) ? await claim(tx, id, parts.background) : undefined;
    if (found) await holdPayers(tx, found);
    tx.afterCommit(() => (claimed = found));
    return found;
  }

  const failWith = (error: unknown) => (worker: WorkerContext) =>
    worker.anywhere(() => fail(worker.tx, worker.execution, error));

  async function run(worker: WorkerContext): Promise<void> {
    const work = worker.execution.definition.mode === "pipeline" ? runPipeline : runCognitive;
    // A refusal fails the execution, and keeps what was written before it.
    await work(worker).catch((error) => (isRefusal(error) ? failWith(error)(worker) : Promise.reject(error)));
  }

  try {
    await inTransactions(parts, id, take, run);
  } catch (error) {
    if (error instanceof StoreError) throw error;
    // Any other error has undone its transaction.
    await inTransactions(parts, id, take, failWith(error));
  }
}

const holdPayers = (tx: Tx, { payers }: Execution) => hold(tx, ...payers.filter((payer) => payer !== OWNER));

async function fail(tx: Tx, execution: Execution, cause: unknown): Promise<void> {
  const { definition, progress } = execution;
  const { clock, secrets } = tx.settings;
  const { step: index = -1 } = progress;
  const step = definition.steps?.[index];
  const error = secrets.mask(step ? stepFailure(step, index, messageOf(cause)) : messageOf(cause));
  if (step) emit(tx, "step.failed", execution, { index, type: step.type, name: step.name, error });

  const policy = cause instanceof Final ? undefined : definition.restart;
  const again = restartAfter(policy, progress.failures ?? [], tx.now, clock.random());
  if (!again) return close(tx, [execution], { status: "failed", error });
  const at = tx.now + again.delay;
  await timers.set(tx, { kind: "wake", subject: execution.id, due: at });
  emit(tx, "execution.restarted", execution, { error, delay_ms: again.delay });
  const { changed, background, last_background } = progress;
  const kept = { failures: again.failures, changed, background, last_background };
  await wait(tx, { ...execution, progress: kept }, "restart", { activity: { is: "restarting", at, error } });
}
