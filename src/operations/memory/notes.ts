/** Writes notes, and decides who may change one. */
import { OWNER } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import { ALL_NOTES, type Reader, readableShelves, writableShelves } from "../../core/memory.ts";
import * as memories from "../../store/memories.ts";
import type { Tx } from "../../store/store.ts";
import { holdAll } from "../../store/trees.ts";
import { indexNotes } from "./indexing.ts";
import { search } from "./search.ts";

/** Stores each note, unless the same is there already. */
export async function save(tx: Tx, notes: memories.NewMemory[]) {
  holdAll(tx);
  const saved: { note: memories.StoredMemory; isNew: boolean }[] = [];
  for (const given of notes) {
    const masked = { ...given, text: tx.settings.secrets.mask(given.text) };
    const same = await memories.sameAs(tx, masked);
    saved.push({ note: same ?? (await memories.add(tx, masked)), isNew: !same });
  }
  await indexNotes(
    tx,
    saved.flatMap(({ note, isNew }) => (isNew ? [note] : [])),
  );
  return saved;
}

/** Deletes a note, for the owner if there is no reader. One that the reader cannot see is said not to exist. */
export async function remove(tx: Tx, id: number, reader: Reader | undefined): Promise<memories.StoredMemory> {
  holdAll(tx);
  const note = await memories.find(tx, id);
  if (!note || (reader && !readableShelves(reader).includes(note.shelf)))
    throw new AtnError(
      "missing",
      `There is no note ${id}. ${reader ? "recall shows the ids" : "`atn memory list` lists them"}.`,
    );
  if (reader && note.author === OWNER)
    throw new AtnError("refused", `The owner wrote note ${id}, so only they can change it.`);
  if (reader && !writableShelves(reader).includes(note.shelf))
    throw new AtnError("refused", `This work has read untrusted text, so it cannot change note ${id}.`);
  await memories.erase(tx, id);
  return note;
}

/** Of all notes, best first. */
export async function matching(tx: Tx, query: string, limit: number, after?: number): Promise<memories.StoredMemory[]> {
  const ranked = await search(tx, { query, shelves: [ALL_NOTES], limit });
  const ids = ranked.flatMap(({ passage }) => passage.memory_id ?? []);
  const start = after === undefined ? 0 : ids.indexOf(after) + 1 || ids.length;
  const found = await Promise.all(ids.slice(start, start + limit).map((id) => memories.find(tx, id)));
  return found.filter((note) => note !== undefined);
}
