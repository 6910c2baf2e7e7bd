import { head } from "../../core/text.ts";
import { emit } from "../../store/events.ts";
import * as executions from "../../store/executions.ts";
import type { Tx } from "../../store/store.ts";

const MOST_CHARS = 60_000;

/** Keeps for the owner what had streamed when an execution was ended. It is no entry, so no model reads it. */
export async function keepCutOff(tx: Tx, executionId: string, text: string): Promise<void> {
  const execution = await executions.findListed(tx, executionId);
  if (!execution || execution.ended_at === null) return;
  const cut_off = head(tx.settings.secrets.mask(text), MOST_CHARS);
  await executions.update(tx, executionId, { progress: { ...execution.progress, cut_off } });
  emit(tx, "model.interrupted", execution, { characters: text.length });
}
