import { isDeepStrictEqual } from "node:util";
import { OWNER } from "../../core/definition.ts";
import { absorb } from "../../core/lifecycle.ts";
import { type Execution, type Message, SOURCES } from "../../core/records.ts";
import { cutReport } from "../../core/text.ts";
import { type EntryBody, inboxMessageOf, PAGE_TOKENS, tokensIn, weigh, weightOf } from "../../core/transcript.ts";
import * as attachments from "../../store/attachments.ts";
import { emit } from "../../store/events.ts";
import * as executions from "../../store/executions.ts";
import * as messages from "../../store/messages.ts";
import type { Tx } from "../../store/store.ts";
import { prompt } from "../../system/package.ts";
import type { Thread } from "./thread.ts";

const MOST_MESSAGES = 200;
const MOST_BYTES = 200_000;
const LEAST_REPORT_CHARS = 2000;

/** Moves a batch of messages into the thread, in the transaction that marks them as read. */
export async function readInbox(tx: Tx, execution: Execution, thread: Thread, roomBytes: number): Promise<void> {
  const { id, definition, opened_by, lineage, progress } = execution;
  const superior = lineage.at(-1)?.agent_id;
  const batch: Message[] = [];
  // An attempt that failed has left its batch in the thread, still unseen.
  const unseen = thread.entries
    .slice(thread.entries.findLastIndex(({ body }) => body.kind === "reply") + 1)
    .filter(({ body, execution_id }) => body.kind === "message" && execution_id === id);
  let room = Math.min(roomBytes, MOST_BYTES) - weightOf(unseen);

  const unread = await messages.unread(tx, id, MOST_MESSAGES + 1);
  for (const listed of unread.slice(0, MOST_MESSAGES)) {
    if (listed.bytes > MOST_BYTES && (batch.length || unseen.length)) break;
    const message = await messages.whole(tx, listed);
    const isOrder = message.type !== "info" && message.kind !== "notice";
    const steers = message.source === OWNER || message.source === SOURCES.guest || message.source === superior;
    // Only the first batch is kept whole, or a backlog would never leave the window.
    const task = message.id <= opened_by && !progress.last_turn_at ? "opening" : steers && "steering";
    const body: EntryBody = {
      kind: "message",
      message: inboxMessageOf(
        fitted(message, roomBytes),
        definition.prompt ?? (message.data === null && !message.attachments.length ? prompt("no-task") : ""),
      ),
      ...(isOrder && task && { task }),
    };
    room -= weigh(await attachments.filledIn(tx, body));
    if (room < 0 && (batch.length || unseen.length)) break;
    await thread.add(tx, body);
    batch.push(message);
  }
  if (!batch.length) return;

  if (batch.length === unread.length) await messages.markRead(tx, id);
  else for (const message of batch) await messages.update(tx, message.id, { is_read: true });
  const provenance = absorb(execution.provenance, batch);
  if (!isDeepStrictEqual(provenance, execution.provenance)) await executions.update(tx, id, { provenance });
  execution.provenance = provenance;
  emit(tx, "message.read", execution, { message_ids: batch.map((message) => message.id) });
}

/** In a small window, a long PDF goes as its text, and one child's report must leave room for the others'. */
function fitted(message: Message, roomBytes: number): Message {
  const pages = message.attachments.reduce((sum, { pages = 0 }) => sum + pages, 0);
  if (pages * PAGE_TOKENS > tokensIn(2 * roomBytes))
    return {
      ...message,
      attachments: message.attachments.map((each) => (each.pages ? { ...each, as_text: true } : each)),
    };
  const report = message.kind === "notice" && Object(message.data).result_preview;
  if (typeof report !== "string") return message;
  const result_preview = cutReport(report, Math.max(LEAST_REPORT_CHARS, Math.floor(roomBytes / 2)));
  return { ...message, data: { ...Object(message.data), result_preview } };
}
