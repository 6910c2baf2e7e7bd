/** An execution that only compacts its conversation, because the owner asked. */
import { isRefusal, messageOf } from "../core/errors.ts";
import { close } from "../supervisor/close.ts";
import { Final, type WorkerContext } from "./context.ts";
import { callModel, type NextRequest } from "./models/caller.ts";
import { compaction, workingWindow } from "./thread/compaction.ts";
import { compactionCalls } from "./thread/compaction-call.ts";
import { repaired } from "./thread/history.ts";
import { createRepairer } from "./thread/repairer.ts";
import { openThread } from "./thread/thread.ts";

export async function runCompaction(worker: WorkerContext): Promise<void> {
  await compact(worker).catch((error) => {
    // A restart would begin again as an ordinary execution.
    throw isRefusal(error) ? new Final(messageOf(error)) : error;
  });
  await worker.anywhere(() => close(worker.tx, [worker.execution], { status: "completed", silent: true }));
}

async function compact(worker: WorkerContext): Promise<void> {
  const { conversation, definition, progress } = worker.execution;
  const thread = await openThread(worker.tx, worker.execution, conversation);
  const chain = await worker.briefly(() => worker.providers.chain(definition));
  const repairer = createRepairer(thread);
  const forNotes = compactionCalls(thread, repairer);
  const nextRequest: NextRequest = async (tx, execution, model) => {
    const repairs = repairer.current(model, tx.now);
    const window = Math.min(repairs.window ?? Number.POSITIVE_INFINITY, workingWindow(model));
    const plan = compaction(execution, repaired(thread.entries, repairs), window, window, progress.compact);
    if (!plan) throw new Final("There is nothing to compact.");
    return forNotes(model, plan, window);
  };
  // This is also false once the notes are stored, so a crash after that repeats nothing.
  while (thread.entries.some(({ body }) => body.kind !== "summary" && body.kind !== "note")) {
    await worker.checkpoint();
    await callModel(worker, chain, nextRequest);
  }
}
