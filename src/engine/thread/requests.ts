/** Builds each request of a conversation: the next turn, or first a compaction if the thread has grown too long. */

import type { BudgetStatus } from "../../core/budget.ts";
import type { Part } from "../../core/conversation.ts";
import type { ModelFields } from "../../core/definition.ts";
import type { Execution } from "../../core/records.ts";
import { fingerprint } from "../../core/text.ts";
import { BYTES_PER_TOKEN, tokensIn, turnsOf, weightOf } from "../../core/transcript.ts";
import type { Model } from "../../providers/model.ts";
import * as executions from "../../store/executions.ts";
import type { Tx } from "../../store/store.ts";
import { prompt } from "../../system/package.ts";
import { plainTools } from "../../tools/portable-schema.ts";
import type { ModelCall } from "../models/caller.ts";
import { withMasksNoted } from "../tools/masks.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import { compaction, isFull, shortened, WINDOW_BETWEEN_RUNS, workingWindow } from "./compaction.ts";
import { compactionCalls } from "./compaction-call.ts";
import { changesHistory, repaired, withCallsAsText } from "./history.ts";
import { readInbox } from "./inbox.ts";
import { memoryOn } from "./memory.ts";
import { type Notes, tell, timeNote, warnOfBudgets, warnOfLastTurns, warnOfRepeats } from "./notes.ts";
import { withRepeatedCalls } from "./printed-calls.ts";
import { createRepairer } from "./repairer.ts";
import type { Thread } from "./thread.ts";

const INBOX_SHARE = 0.2;
/** What a provider adds around a request, such as its own words on how to use tools. */
const OVERHEAD_BYTES = 300;

interface Setting {
  conversation: string;
  fields: ModelFields & { max_turns: number };
  system: string;
  schema: Record<string, unknown> | undefined;
  toolbox: Toolbox;
  listens: boolean;
  notes: Notes;
  /** The notes that the last reply's calls have made due. */
  later(): Promise<Notes>;
}

export function requestsOn(thread: Thread, setting: Setting) {
  const { conversation, fields, system, schema, toolbox, listens, notes, later } = setting;
  const fixedBytes = Buffer.byteLength(JSON.stringify(system)) + toolbox.bytes + OVERHEAD_BYTES;
  const repairer = createRepairer(thread);
  const memory = memoryOn(thread, toolbox);
  const hasTools = toolbox.specs.length > 0;
  let cacheKey: string | undefined;
  const forNotes = compactionCalls(thread, repairer);

  const hasBegun = ({ id }: Execution) =>
    thread.entries.some(({ execution_id, body }) => execution_id === id && body.kind !== "result");

  /** Adds all that the model has yet to hear. */
  async function catchUp(tx: Tx, execution: Execution, window: number): Promise<void> {
    await warnOfRepeats(tx, thread);
    const time = listens || hasTools ? timeNote(tx, execution, thread) : undefined;
    await tell(tx, thread, { time, ...notes, ...(await later()) });
    await memory.tellNotes(tx, execution, window);
    if (listens) await readInbox(tx, execution, thread, window * INBOX_SHARE * BYTES_PER_TOKEN);
  }

  function forTurn(execution: Execution, model: Model, window: number, now: number): ModelCall {
    const repairs = repairer.current(model, now);
    const { shorten_to, as_text_until } = repairs;
    let entries = changesHistory(repairs) ? repaired(thread.entries, repairs) : thread.entries;
    if (shorten_to !== undefined) entries = shortened(execution, entries, shorten_to);
    if (as_text_until) entries = withCallsAsText(entries, as_text_until);
    const isWhole = entries === thread.entries;
    const bytes = fixedBytes + (isWhole ? thread.bytes : weightOf(entries));
    const input = shorten_to === undefined ? thread.tokens(model, bytes) : tokensIn(bytes);
    // Some providers refuse a cap that does not fit in the window beside the input.
    const room = Math.max((repairs.window ?? model.contextWindow) - input, Math.ceil(window / 8));
    cacheKey ??= fingerprint(conversation);
    const request = {
      system,
      turns: isWhole ? thread.turns : turnsOf(entries),
      tools: repairs.plain ? plainTools(toolbox.specs) : toolbox.specs,
      maxTokens: Math.min(fields.max_tokens ?? model.defaultMaxTokens, room),
      temperature: fields.temperature,
      reasoning: fields.reasoning,
      schema,
      cacheKey,
    };
    return {
      ...repairer.send(model, { request, input, window }),
      async onReply(tx, execution, reply, isCounted) {
        const parts =
          reply.stop === "end" ? withRepeatedCalls(reply.parts, thread.entries, toolbox.specs) : reply.parts;
        const entry = await thread.add(tx, {
          ...reply,
          parts: withOwnIds(parts, thread).map((part) => withMasksNoted(part, tx.settings.secrets)),
          counted_bytes: isCounted ? bytes : undefined,
          repairs: repairer.accepted(model, tx.now),
        });
        const turns = (execution.progress.turns ?? 0) + 1;
        execution.progress = { ...execution.progress, turns, last_turn_at: tx.now, crashes: undefined };
        await executions.update(tx, execution.id, {
          progress: execution.progress,
          used_model: true,
          model: `${model.provider}:${model.id}`,
        });
        return entry;
      },
    };
  }

  return async (tx: Tx, execution: Execution, model: Model, statuses: BudgetStatus[]): Promise<ModelCall> => {
    const repairs = repairer.current(model, tx.now);
    const window = Math.min(repairs.window ?? Number.POSITIVE_INFINITY, workingWindow(model));
    const size = () => thread.tokens(model, thread.bytes + fixedBytes);
    const plan = (target = window) =>
      repairs.shorten_to === undefined && compaction(execution, repaired(thread.entries, repairs), target, window);

    const isBetweenRuns =
      execution.definition.schedule !== undefined && !execution.definition.steps && !hasBegun(execution);
    const isTooLongToKeep =
      isBetweenRuns && window > WINDOW_BETWEEN_RUNS && isFull(tokensIn(thread.bytes), WINDOW_BETWEEN_RUNS);
    const before = isTooLongToKeep ? plan(WINDOW_BETWEEN_RUNS) : isFull(size(), window) && plan();
    const isHeld = before && memory.holdsCompaction(size(), window);
    if (before && !isHeld) return forNotes(model, before, window);
    await catchUp(tx, execution, window);
    // A message that cannot fit by any count is not worth sending, and its reservation could fail the execution.
    const after = size() > (isHeld ? window : 2 * window) && plan();
    if (after) return forNotes(model, after, window);

    await memory.warn(tx, isHeld ? window : size(), window);
    if (hasTools) await warnOfBudgets(tx, thread, statuses);
    if (hasTools) await warnOfLastTurns(tx, execution, thread, fields.max_turns);
    if ((thread.turns.at(-1)?.role ?? "assistant") === "assistant") {
      await thread.add(tx, { kind: "note", text: prompt("no-task") });
    }
    return forTurn(execution, model, window, tx.now);
  };
}

/** Some servers give no ids, or number their calls afresh in each reply, and others refuse a thread in which one repeats. */
function withOwnIds(parts: Part[], thread: Thread): Part[] {
  return parts.map((part) => {
    if (part.type !== "call") return part;
    let { id } = part;
    for (let n = thread.callIds.size; !id || thread.callIds.has(id); n++) id = `call_${n}`;
    thread.callIds.add(id);
    return { ...part, id };
  });
}
