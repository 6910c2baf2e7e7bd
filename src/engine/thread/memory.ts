/** What an agent with the set `memory` is told unasked: its notes, and when it is time to save some. */
import { OWNER } from "../../core/definition.ts";
import { type Memory, quoted, type Reader, readableShelves } from "../../core/memory.ts";
import type { Execution } from "../../core/records.ts";
import type { Entry } from "../../core/transcript.ts";
import { readerOf } from "../../operations/memory/readers.ts";
import * as memories from "../../store/memories.ts";
import * as messages from "../../store/messages.ts";
import type { Tx } from "../../store/store.ts";
import { prompt } from "../../system/package.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Thread } from "./thread.ts";

const GIVEN = { notes: 50, chars: 6000, shareOfWindow: 0.25 };
/** Shares of the window. From the first, a compaction is near. Past the second, it cannot wait for one more turn. */
const SAVING = { from: 0.6, until: 0.9 };
const SAVE_TOPIC = "save notes";

export function memoryOn(thread: Thread, toolbox: Toolbox) {
  // A program's own tool may have one of these names.
  const has = (name: string) => toolbox.get(name)?.kind === "operation";
  const hasMemory = has("remember") || has("recall");
  const summaryId = () => (thread.entries[0]?.body.kind === "summary" ? thread.entries[0].id : 0);
  const warning = () =>
    thread.entries.findLast(({ id, body }) => body.kind === "note" && body.topic === SAVE_TOPIC && id > summaryId());
  let toldAfter: number | undefined;

  return {
    /** Gives the notes that the thread lacks. It looks once when the worker starts, and once after each compaction. */
    async tellNotes(tx: Tx, execution: Execution, window: number): Promise<void> {
      if (!hasMemory || toldAfter === summaryId()) return;
      toldAfter = summaryId();
      const given = givenIn(thread.entries);
      if (given.size || (await memories.any(tx))) await tellChanges(tx, execution, thread, given, window);
    },

    /** Whether a compaction should wait for one turn, in which the model can save notes. */
    holdsCompaction(tokens: number, window: number): boolean {
      if (!has("remember") || tokens > window * SAVING.until) return false;
      return (thread.reply?.id ?? 0) < (warning()?.id ?? Number.POSITIVE_INFINITY);
    },

    /** Says once that a compaction is near. */
    async warn(tx: Tx, tokens: number, window: number): Promise<void> {
      if (!has("remember") || tokens <= window * SAVING.from || !thread.reply || warning()) return;
      await thread.add(tx, { kind: "note", topic: SAVE_TOPIC, text: prompt("save-notes") });
    },
  };
}

/** The ids of the notes that the model has been given, and has not been told are gone. */
function givenIn(entries: Entry[]): Set<number> {
  const ids = new Set<number>();
  for (const { body } of entries) {
    if (body.kind !== "note" || !body.memories) continue;
    for (const id of body.memories.given) ids.add(id);
    for (const id of body.memories.gone) ids.delete(id);
  }
  return ids;
}

async function tellChanges(
  tx: Tx,
  execution: Execution,
  thread: Thread,
  known: Set<number>,
  window: number,
): Promise<void> {
  const shelves = readableShelves(await readerAfterInbox(tx, execution));
  const [newest, counts, found] = await Promise.all([
    Promise.all(shelves.map((shelf) => memories.newestOn(tx, shelf, GIVEN.notes))),
    Promise.all(shelves.map((shelf) => memories.countOn(tx, shelf))),
    Promise.all([...known].map((id) => memories.find(tx, id))),
  ]);
  const gone = [...known].filter((_, at) => !found[at]);
  const fresh = fitting(newest.flat(), Math.min(GIVEN.chars, window * GIVEN.shareOfWindow)).filter(
    ({ id }) => !known.has(id),
  );
  const seen = found.filter((note) => note && shelves.includes(note.shelf)).length;
  const more = counts.reduce((sum, count) => sum + count, 0) - seen - fresh.length;
  const hasBeenTold = thread.entries.some(({ body }) => body.kind === "note" && body.memories);
  if (!fresh.length && !gone.length && (hasBeenTold || !more)) return;

  const own = [
    gone.length > 0 && `These notes have been deleted or replaced, and no longer hold: ${gone.join(", ")}.`,
    more > 0 && `recall can find ${more} more ${more === 1 ? "note" : "notes"} than you have been given.`,
    fresh.length > 0 && prompt("memories"),
  ];
  const text = [own.filter(Boolean).join(" "), ...fresh.map(quoted)].join("\n\n");
  await thread.add(tx, { kind: "note", text, memories: { given: fresh.map(({ id }) => id), gone } });
}

/** Notes come before the messages that wait to be read, and one of those may be a webhook's. */
async function readerAfterInbox(tx: Tx, execution: Execution): Promise<Reader> {
  const reader = await readerOf(tx, execution);
  const isMixed = reader.is === "trusted" && (await messages.anyUntrusted(tx, execution.id));
  return isMixed ? { ...reader, is: "untrusted" } : reader;
}

/** The owner's have the first claim on the room, and then the newest. They are given in the order of their writing. */
function fitting(notes: Memory[], chars: number): Memory[] {
  const isOwners = ({ author }: Memory) => Number(author === OWNER);
  const chosen: Memory[] = [];
  let room = chars;
  for (const note of notes.toSorted((a, b) => isOwners(b) - isOwners(a) || b.id - a.id)) {
    const { length } = quoted(note);
    if (length > room || chosen.length === GIVEN.notes) continue;
    chosen.push(note);
    room -= length;
  }
  return chosen.sort((a, b) => a.id - b.id);
}
