/** The part of a conversation that its model sees. Each entry is stored as it is added. */

import { callsOf, type ToolCall, type Turn } from "../../core/conversation.ts";
import type { Link } from "../../core/records.ts";
import {
  appendTurn,
  attachmentsOf,
  type Entry,
  type EntryBody,
  type FileRead,
  type Note,
  type Reply,
  tokensIn,
  weigh,
  withAttachments,
} from "../../core/transcript.ts";
import type { Model } from "../../providers/model.ts";
import * as attachments from "../../store/attachments.ts";
import * as entries from "../../store/entries.ts";
import type { Tx } from "../../store/store.ts";
import { withoutRefusals } from "./history.ts";

const MOST_READS_KEPT = 1000;

export interface Thread {
  /** The last summary, if there is one, and then what it kept or what came after it. */
  entries: Entry[];
  turns: Turn[];
  /** No less than the size of the turns in a request. */
  bytes: number;
  /** The newest reply. */
  reply: Entry<Reply> | undefined;
  /** The calls of that reply that have no result yet, in order. */
  unanswered: ToolCall[];
  callIds: Set<string>;
  /** The note that stands on each topic. */
  notes: Map<string, string>;
  /** The version of each file that the conversation last read, the newest last. It outlasts compaction. */
  lastRead: Map<string, string>;
  add(tx: Tx, body: EntryBody): Promise<Entry>;
  addNotes(tx: Tx, notes: Note[]): Promise<void>;
  /** No fewer than the tokens of a request for this thread that has so many bytes in all. */
  tokens(model: Model, bytes: number): number;
}

export async function openThread(tx: Tx, execution: Link, conversation: string): Promise<Thread> {
  let counted: Reply | undefined;

  function take(entry: Entry): void {
    const { body } = entry;
    // Its call has been pruned.
    if (body.kind === "result" && !thread.unanswered.length) return;
    thread.entries.push(entry);
    thread.bytes += weigh(body);
    appendTurn(thread.turns, body);
    if (body.kind === "note" && body.topic) thread.notes.set(body.topic, body.text);
    for (const { file, version } of readsIn(body)) {
      thread.lastRead.delete(file);
      thread.lastRead.set(file, version);
    }
    if (body.kind === "result") thread.unanswered = thread.unanswered.slice(1);
    if (body.kind !== "reply") return;
    thread.reply = entry as Entry<Reply>;
    thread.unanswered = body.stop === "refusal" ? [] : callsOf(body.parts);
    for (const { id } of thread.unanswered) thread.callIds.add(id);
    // What was counted before a summary was a longer thread.
    if (body.counted_bytes && entry.id >= (thread.entries[0]?.id ?? 0)) counted = body;
  }

  async function load(tx: Tx): Promise<void> {
    counted = undefined;
    Object.assign(thread, { entries: [], turns: [], bytes: 0, reply: undefined, unanswered: [] });
    Object.assign(thread, { callIds: new Set(), notes: new Map(), lastRead: new Map() });
    for (const entry of withoutRefusals(await entries.current(tx, conversation))) take(await filledIn(tx, entry));
  }

  const thread = {
    async add(tx, body) {
      const whole = body.kind === "summary" ? { ...body, reads: newestReads(thread) } : body;
      const stored = withAttachments(whole, attachmentsOf(body).map(attachments.withoutContent));
      const entry = await entries.append(tx, execution, conversation, tx.settings.secrets.mask(stored));
      if (body.kind === "summary") await load(tx);
      else take(await filledIn(tx, entry));
      return entry;
    },
    async addNotes(tx, notes) {
      for (const entry of await entries.appendNotes(tx, execution, conversation, tx.settings.secrets.mask(notes)))
        take(entry);
    },
    tokens({ provider, id }, bytes) {
      if (counted?.provider !== provider || counted.model !== id) return tokensIn(bytes);
      return counted.tokens.input + tokensIn(Math.max(0, bytes - (counted.counted_bytes ?? 0)));
    },
  } as Thread;
  await load(tx);
  return thread;
}

function readsIn(body: EntryBody): FileRead[] {
  if (body.kind === "summary") return body.reads ?? [];
  return body.kind === "result" && body.read ? [body.read] : [];
}

function newestReads({ lastRead }: Thread): FileRead[] {
  return [...lastRead].slice(-MOST_READS_KEPT).map(([file, version]) => ({ file, version }));
}

async function filledIn(tx: Tx, entry: Entry): Promise<Entry> {
  if (!attachmentsOf(entry.body).length) return entry;
  return { ...entry, body: await attachments.filledIn(tx, entry.body) };
}
