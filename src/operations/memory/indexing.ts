/** Fills the index. An agent's conversations are indexed when it recalls, so no other turn pays for that. */
import pLimit, { type LimitFunction } from "p-limit";
import { textOf } from "../../core/conversation.ts";
import { OWNER } from "../../core/definition.ts";
import { ALL_NOTES, conversationShelf, type Reader } from "../../core/memory.ts";
import { type Execution, SOURCES } from "../../core/records.ts";
import { messageText } from "../../core/render.ts";
import { head } from "../../core/text.ts";
import { attachmentsOf, type Entry } from "../../core/transcript.ts";
import * as attachments from "../../store/attachments.ts";
import * as entries from "../../store/entries.ts";
import * as executions from "../../store/executions.ts";
import { type StoredMemory, untrustedFrom } from "../../store/memories.ts";
import * as passages from "../../store/passages.ts";
import type { Store, Tx } from "../../store/store.ts";
import { folderOf } from "./readers.ts";
import { stemsIn, termsOn } from "./terms.ts";

/** What one transaction takes on, so that other agents wait some tens of milliseconds for it at most. */
const SHARE = { entries: 128, bytes: 1_000_000, chars: 50_000 };
const PASSAGE_CHARS = { least: 120, most: 480 };

export function indexNotes(tx: Tx, notes: StoredMemory[]): Promise<void> {
  const blank = { entry_id: null, conversation: "", starts: 0, ends: 0, source: "", text: "" };
  return passages.add(
    tx,
    notes.map(({ id, shelf, text, created_at }) => ({
      ...blank,
      shelf,
      memory_id: id,
      created_at,
      terms: termsOf(text, shelf, ALL_NOTES),
    })),
  );
}

function termsOf(text: string, ...shelves: string[]): string {
  const stems = stemsIn(text);
  return shelves.flatMap((shelf) => termsOn(shelf, stems)).join(" ");
}

interface Spoken {
  source: string;
  said: string;
}

/** A long entry takes many shares, and is read only for the first. */
interface Held {
  id?: number;
  spoken?: Spoken;
}

/** Shares take turns, or those of many agents would all go into one long commit. */
const turns = new WeakMap<Store, LimitFunction>();

/** Indexes all that an agent's conversations hold now. Each share is committed, so a crash loses only one. */
export async function catchUp(store: Store, agentId: string, signal?: AbortSignal): Promise<void> {
  const inTurn = turns.get(store) ?? pLimit(1);
  turns.set(store, inTurn);
  let { next, last } = await store.read(async (tx) => ({
    next: (await passages.cursorOf(tx, agentId)).entry_id,
    last: await entries.lastSpoken(tx, agentId),
  }));
  const held: Held = {};
  while (last !== undefined && next <= last) {
    signal?.throwIfAborted();
    next = await inTurn(() => store.transact((tx) => indexShare(tx, agentId, held), agentId));
  }
}

/** Returns the id of the entry to go on with. */
async function indexShare(tx: Tx, agentId: string, held: Held): Promise<number> {
  let cursor = await passages.cursorOf(tx, agentId);
  const listed = await entries.spokenFrom(tx, agentId, cursor.entry_id, SHARE);
  if (!listed.length) return Number.POSITIVE_INFINITY;
  // They are asked for together, since on PostgreSQL each would be a round trip.
  const [shelves, ends] = await Promise.all([
    shelvesOf(tx, listed),
    lookUp(
      listed.map(({ conversation }) => conversation),
      (id) => passages.endOf(tx, id),
    ),
  ]);
  const made: Omit<passages.Passage, "id">[] = [];
  let room = SHARE.chars;

  for (const [index, entry] of listed.entries()) {
    const { id, conversation, created_at } = entry;
    const shelf = shelves[index] as string;
    const spoken = (held.id === id && held.spoken) || (await spokenIn(tx, entry));
    Object.assign(held, { id, spoken });
    const { source, said } = spoken;
    let chars = id === cursor.entry_id ? cursor.chars : 0;
    while (chars < said.length && room > 0) {
      const text = passageAt(said, chars);
      const starts = ends.get(conversation) ?? 0;
      const place = { conversation, starts, ends: starts + text.length };
      made.push({
        ...place,
        shelf,
        memory_id: null,
        entry_id: id,
        source,
        created_at,
        terms: termsOf(text, shelf),
        text,
      });
      ends.set(conversation, place.ends);
      chars += text.length;
      room -= text.length;
    }
    cursor = chars < said.length ? { entry_id: id, chars } : { entry_id: id + 1, chars: 0 };
    // A PDF is slow to read even where it has little text.
    if (room <= 0 || attachmentsOf(entry.body).some(({ pages }) => pages)) break;
  }
  await passages.add(tx, made);
  await passages.moveCursor(tx, agentId, cursor);
  return cursor.entry_id;
}

async function lookUp<Value>(keys: string[], find: (key: string) => Promise<Value>): Promise<Map<string, Value>> {
  return new Map(await Promise.all([...new Set(keys)].map(async (key) => [key, await find(key)] as const)));
}

async function shelvesOf(tx: Tx, listed: Entry[]): Promise<string[]> {
  const found = await lookUp(
    listed.map(({ execution_id }) => execution_id),
    (id) => executions.get(tx, id),
  );
  const untrusted = await lookUp(
    [...found.values()].map(({ conversation }) => conversation),
    (id) => untrustedFrom(tx, id),
  );
  return listed.map(({ id, agent_id, execution_id }) => {
    const execution = found.get(execution_id) as Execution;
    const { conversation, provenance } = execution;
    const is = id >= (untrusted.get(conversation) ?? 0) ? "untrusted" : "trusted";
    const reader: Reader =
      provenance.guest === undefined
        ? { is, agent_id, workspace: folderOf(tx, execution.place) }
        : { is: "guest", agent_id, conversation };
    return conversationShelf(reader);
  });
}

/** Thinking, calls and their results are left out. So a note that is forgotten cannot be recalled from those. */
async function spokenIn(tx: Tx, entry: entries.Row): Promise<Spoken> {
  const [{ body } = entry] = await entries.whole(tx, [entry]);
  if (body.kind === "reply") return { source: entry.agent_id, said: textOf(body.parts).trim() };
  if (body.kind === "prompt") return { source: SOURCES.runtime, said: body.text.trim() };
  if (body.kind !== "message" || ["heartbeat", "tick", "check_in"].includes(body.message.kind))
    return { source: "", said: "" };
  const { kind, content, data, untrusted } = body.message;
  const source = untrusted && body.message.source === OWNER ? "(forwarded)" : body.message.source;
  const files = await Promise.all(
    attachmentsOf(body).map((file) =>
      file.media_type.startsWith("image/") ? file : attachments.withContent(tx, file),
    ),
  );
  const parts = [
    messageText(body.message),
    kind === "post" && content && data !== null && JSON.stringify(data),
    ...files.flatMap(({ name, text }) => [`[Attached: ${name}]`, text]),
  ];
  return { source, said: parts.filter(Boolean).join("\n").trim() };
}

/** The piece of a text that begins here. It ends with a line, or else a sentence, or else a word. */
function passageAt(text: string, start: number): string {
  const { least, most } = PASSAGE_CHARS;
  const longest = head(text.slice(start, start + most + 1), most);
  const line = longest.indexOf("\n", least);
  if (line >= 0) return longest.slice(0, line + 1);
  if (text.length - start <= most) return longest;
  const pieces = [/^.*(?:[.!?]\s|[。！？])/s, /^.*\s/s, /^.*[^\p{L}\p{N}\p{M}]/su].map(
    (end) => end.exec(longest)?.[0] ?? "",
  );
  return pieces.find(({ length }) => length >= least) ?? longest;
}
