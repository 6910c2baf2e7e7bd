/** In a conversation that is a chat, each reply that ends a turn goes back there, even while the execution goes on. */
import { callsOf, textOf } from "../../core/conversation.ts";
import type { Entry } from "../../core/transcript.ts";
import { chatOf, say } from "../../supervisor/outbox.ts";
import { saveProgress, type WorkerContext } from "../context.ts";
import { lastWords } from "./settle.ts";

/** A woken worker comes to the same reply again, so the execution remembers the last that it sent. */
export async function relay({ tx, execution }: WorkerContext, entries: Entry[], isFinal = false): Promise<void> {
  const chat = await chatOf(tx, execution);
  if (!chat || (!isFinal && answersCheckIn(entries))) return;
  const spoken = entries.findLast(
    ({ body, execution_id }) => body.kind === "reply" && execution_id === execution.id && textOf(body.parts).trim(),
  );
  const id = spoken?.id ?? (isFinal ? 0 : undefined);
  if (id === undefined || id === execution.progress.relayed) return;
  await saveProgress(tx, execution, { relayed: id });
  await say(tx, chat, lastWords(entries) || `${execution.agent_id} finished, and said nothing.`, execution);
}

/** "Still waiting" is not worth a buzz in a pocket. */
function answersCheckIn(entries: Entry[]): boolean {
  const start = entries.slice(0, -1).findLastIndex(({ body }) => body.kind === "reply" && !callsOf(body.parts).length);
  const heard = entries.slice(start + 1).flatMap(({ body }) => (body.kind === "message" ? [body.message.kind] : []));
  return heard.length > 0 && heard.every((kind) => kind === "check_in");
}
