/**
 * The loop of a `code` step: store what has come as a turn, have the script run that turn, make the calls that it
 * asks for, and wait. A script sees only turns that are committed, so it can always be brought back to where it was.
 */
import { AtnError, isRefusal } from "../../core/errors.ts";
import type { Output } from "../../core/records.ts";
import { withoutMiddle } from "../../core/text.ts";
import type { ScriptTurn } from "../../core/workflow.ts";
import { emit } from "../../store/events.ts";
import * as executions from "../../store/executions.ts";
import * as messages from "../../store/messages.ts";
import * as scripts from "../../store/scripts.ts";
import * as timers from "../../store/timers.ts";
import { cancelApprovals } from "../../supervisor/approvals.ts";
import { close } from "../../supervisor/close.ts";
import { saveProgress, type WorkerContext } from "../context.ts";
import { makeCall } from "./calls.ts";
import { wakeWatchers } from "./limit.ts";
import { liveScripts, type ScriptState, TOTAL_MS, TURN_MS } from "./live-scripts.ts";
import { progressOf, saveScript } from "./progress.ts";
import { setTimer, takeResults } from "./results.ts";

/** A script that tries a refused call again without end never waits, and its turns are each too short to be stopped. */
const MOST_REFUSED_TURNS = 2000;
const MOST_ERROR_CHARS = 4000;

const failure = (message: string) => new AtnError("refused", withoutMiddle(message, MOST_ERROR_CHARS));

export async function beginScript(worker: WorkerContext, globals: object): Promise<void> {
  const { tx, execution } = worker;
  // A try that ended in a fault of ATN's own has left its rows.
  await scripts.erase(tx, execution.id);
  const seed = 1 + Math.floor(tx.settings.clock.random() * 2 ** 52);
  const script = { seed, turns: 0, served: 0, calls: 0, running: 0, completed: 0, failed: 0, cpu_ms: 0 };
  await saveProgress(tx, execution, { script });
  await addTurn(worker, JSON.stringify(globals));
}

/** Goes on from wherever the script stands, and returns once it has returned and its children have ended. */
export async function runScript(worker: WorkerContext, source: string): Promise<Output> {
  try {
    return await serve(worker, source);
  } catch (error) {
    if (isRefusal(error)) await stopChildren(worker).then(() => endScript(worker));
    throw error;
  }
}

export async function endScript(worker: WorkerContext): Promise<void> {
  const { tx, execution } = worker;
  await scripts.erase(tx, execution.id);
  await timers.clear(tx, execution.id, "wake");
  await saveProgress(tx, execution, { script: undefined });
  tx.afterCommit(() => liveScripts(worker).drop(execution.id));
}

async function serve(worker: WorkerContext, source: string): Promise<Output> {
  for (let refusedTurns = 0; ; ) {
    await worker.checkpoint();
    const results = await takeResults(worker);
    const turn = results.length ? await addTurn(worker, `[${results.map(({ json }) => json)}]`) : undefined;
    if (turn) refusedTurns = results.every(({ refusal }) => refusal) ? refusedTurns + 1 : 0;
    if (refusedTurns > MOST_REFUSED_TURNS) throw failure(`It was refused 2,000 times in a row. ${results[0]?.refusal}`);

    if (turn) report(worker);

    const { turns, served, running } = progressOf(worker);
    const isServed = served === turns;
    if (isServed && ((await setTimer(worker)) || running)) await worker.wait(running ? "children" : "sleep");

    const state = await catchUp(worker, source, turn);
    for (const json of state.calls) await makeCall(worker, JSON.parse(json));
    const returned = returnedBy(state);
    if (isServed && returned === undefined) throw failure("It waits for a promise that nothing can ever settle.");
    await saveScript(worker, { served: state.hasMore ? served : turns, cpu_ms: Math.round(state.cpuMs) });
    if (state.calls.length) report(worker);
    if (returned === undefined || state.hasMore || progressOf(worker).running) continue;
    await scripts.closeCalls(worker.tx, worker.execution.id);
    return outputOf(returned);
  }
}

async function addTurn(worker: WorkerContext, given: string): Promise<ScriptTurn> {
  const { turns } = progressOf(worker);
  const turn = { at: worker.tx.now, given };
  await scripts.addTurn(worker.tx, worker.execution, turns, turn);
  await saveScript(worker, { turns: turns + 1 });
  return turn;
}

/** `newest` is the last turn, if it is at hand. Usually it is the only one that the script has not run. */
function catchUp(worker: WorkerContext, source: string, newest: ScriptTurn | undefined): Promise<ScriptState> {
  const { seed, turns, calls: made } = progressOf(worker);
  const executionId = worker.execution.id;
  const turnsFrom = async (first: number) =>
    newest && first === turns - 1 ? [newest] : worker.store.read((tx) => scripts.turnsFrom(tx, executionId, first));
  const wanted = { executionId, source, seed, turns, made, turnsFrom };
  return worker.outside(() => liveScripts(worker).run(wanted, worker.signal));
}

/** Throws if the script has failed, and gives nothing if it is still at work. */
function returnedBy({ ending, cpuMs }: ScriptState): string | undefined {
  if (!ending && cpuMs > TOTAL_MS) throw failure(`It has used up its ${TOTAL_MS / 1000} s of processor time.`);
  if (!ending || "returned" in ending) return ending?.returned;
  if ("error" in ending) throw failure(ending.error);
  throw failure(`It used more than ${TURN_MS / 1000} s of processor time without waiting for anything.`);
}

function report(worker: WorkerContext): void {
  const { running, completed, failed, cpu_ms } = progressOf(worker);
  emit(worker.tx, "script.progress", worker.execution, { running, completed, failed, cpu_ms });
}

function outputOf(json: string): Output {
  if (!json) return { value: null, text: "" };
  const value: unknown = JSON.parse(json);
  return { value, text: typeof value === "string" ? value : json };
}

/** The step may be tried again, by `restart`, and must then find nothing left of this try. */
async function stopChildren(worker: WorkerContext): Promise<void> {
  await worker.anywhere(async () => {
    const { tx, execution } = worker;
    const { id, agent_id } = execution;
    const children = new Set(await scripts.openChildren(tx, id));
    const open = (await executions.openStartedBy(tx, id)).filter((child) => children.has(child.agent_id));
    const error = `Interrupted, as the script of ${id} failed.`;
    await close(tx, open, { status: "killed", error, by: { id: agent_id, execution: id } });
    for (const notice of await messages.unreadNotices(tx, id)) await messages.update(tx, notice.id, { is_read: true });
    await cancelApprovals(tx, execution);
    await wakeWatchers(worker);
  });
}
