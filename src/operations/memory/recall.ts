/** Finds the best notes and passages that some work may read, and what was said around each passage. */
import { conversationShelf, dayOf, type Reader, readableShelves } from "../../core/memory.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import * as conversations from "../../store/conversations.ts";
import * as entries from "../../store/entries.ts";
import * as memories from "../../store/memories.ts";
import type { Passage } from "../../store/passages.ts";
import * as passages from "../../store/passages.ts";
import type { Tx } from "../../store/store.ts";
import { folderOf } from "./readers.ts";
import { gapBetween, nearness, type Scored, search } from "./search.ts";
import { type Hit, memoryView } from "./views.ts";

/** The size of the answer: so much for each hit that may be given, with what is around it. */
const CHARS = { perHit: 600, least: 1500, around: 700, heading: 24 };

export async function recall(
  tx: Tx,
  reader: Reader,
  execution: Execution | undefined,
  query: string,
  limit: number,
): Promise<Hit[]> {
  const { shelves, visible } = await sourcesOf(tx, reader, execution);
  const ranked = await search(tx, { query, shelves, limit, visible });
  const hits = bestApart(ranked, limit);
  const notes = await Promise.all(
    hits.map(({ passage }) => (passage.memory_id ? memories.find(tx, passage.memory_id) : undefined)),
  );
  const said = hits.filter(({ passage }) => passage.entry_id);

  const noteChars = notes.reduce((sum, note) => sum + (note ? note.text.length + 3 * CHARS.heading : 0), 0);
  const room = Math.max(CHARS.least, limit * CHARS.perHit) - noteChars;
  const around = await Promise.all(said.map(({ passage }) => passages.around(tx, passage, CHARS.around)));
  const excerpts = excerptsOf(withContext(said, await visible(around.flat()), ranked, room));

  const best = hits.map(
    ({ passage }, at) => notes[at] ?? excerpts.find((each) => each.some(({ id }) => id === passage.id)),
  );
  return [...new Set([...best, ...excerpts])].flatMap((each): Hit[] => {
    if (!each) return [];
    return [Array.isArray(each) ? excerptView(each) : { type: "note", ...memoryView(tx, each) }];
  });
}

/** A passage beside a better one is shown with that, so it does not count as another hit. */
function bestApart(ranked: Scored[], limit: number): Scored[] {
  const hits: Scored[] = [];
  for (const next of ranked) {
    if (hits.length === limit) break;
    if (next.passage.memory_id || hits.every((hit) => gapBetween(hit.passage, next.passage) > 0)) hits.push(next);
  }
  return hits;
}

/** The shelves to search, and the test of what may be shown from them. */
async function sourcesOf(tx: Tx, reader: Reader, execution: Execution | undefined) {
  const history = execution ? await conversations.segmentsOf(tx, execution.conversation) : [];
  const said =
    reader.is === "guest"
      ? history.map(({ conversation }) => conversationShelf({ ...reader, conversation }))
      : [conversationShelf({ ...reader, workspace: execution ? folderOf(tx, execution.place) : reader.workspace })];
  // The question itself would be the best match, so what this execution's model still sees of it is left out.
  const inView = execution && (await entries.inViewFrom(tx, execution));

  async function visibleBelow(id: string): Promise<number> {
    if (id === execution?.conversation) return inView ?? Number.POSITIVE_INFINITY;
    if (reader.is === "guest") return history.find(({ conversation }) => conversation === id)?.before ?? 0;
    if (execution && id.startsWith(`${execution.id}/`)) return 0;
    return (await conversations.isRemoved(tx, id))
      ? passages.forkedBelow(tx, id, reader.agent_id)
      : Number.POSITIVE_INFINITY;
  }

  const bounds = new Map<string, Promise<number>>();
  async function visible(found: Passage[]): Promise<Passage[]> {
    const shown = found.map(async ({ conversation, entry_id }) => {
      if (entry_id === null) return true;
      if (!bounds.has(conversation)) bounds.set(conversation, visibleBelow(conversation));
      return entry_id < ((await bounds.get(conversation)) ?? 0);
    });
    const verdicts = await Promise.all(shown);
    return found.filter((_, at) => verdicts[at]);
  }
  return { shelves: [...readableShelves(reader), ...said], visible };
}

/** The hits, and as many of their neighbours as fit. It takes first those that are near good hits, or match themselves. */
function withContext(hits: Scored[], neighbours: Passage[], ranked: Scored[], chars: number): Passage[] {
  const scores = new Map(ranked.map(({ passage, score }) => [passage.id, score]));
  const sizeOf = ({ source, text }: Passage) => source.length + 3 + text.replaceAll("\n", "\n  ").length;
  const worthOf = (passage: Passage) =>
    hits.reduce((sum, hit) => sum + hit.score * nearness(hit.passage, passage), (scores.get(passage.id) ?? 0) / 2);

  const shown = new Map(hits.map(({ passage }) => [passage.id, passage]));
  let room = hits.reduce(
    (left, { passage }) => left - sizeOf(passage) - CHARS.heading - passage.conversation.length,
    chars,
  );
  const waiting = neighbours.map((passage) => ({ passage, worth: worthOf(passage) })).sort((a, b) => b.worth - a.worth);
  // An excerpt grows only at its ends, so that it has no gaps.
  const edges = new Set<string>();
  const take = (passage: Passage) => {
    shown.set(passage.id, passage);
    for (const edge of edgesOf(passage)) edges.add(edge);
  };
  const canTake = ({ passage }: (typeof waiting)[number]) =>
    !shown.has(passage.id) && sizeOf(passage) <= room && edgesOf(passage).some((edge) => edges.has(edge));
  for (const { passage } of hits) take(passage);
  for (let next = waiting.find(canTake); next; next = waiting.find(canTake)) {
    take(next.passage);
    room -= sizeOf(next.passage);
  }
  return [...shown.values()];
}

const edgesOf = ({ conversation, starts, ends }: Passage) => [`${conversation} ${starts}`, `${conversation} ${ends}`];

/** Runs of passages that follow each other on one day. */
function excerptsOf(shown: Passage[]): Passage[][] {
  const excerpts: Passage[][] = [];
  for (const passage of shown.toSorted((a, b) => a.id - b.id)) {
    const goesOn = (last: Passage) =>
      last.conversation === passage.conversation &&
      last.ends === passage.starts &&
      dayOf(last.created_at) === dayOf(passage.created_at);
    const excerpt = excerpts.find((each) => goesOn(each.at(-1) as Passage));
    if (excerpt) excerpt.push(passage);
    else excerpts.push([passage]);
  }
  return excerpts;
}

function excerptView(excerpt: Passage[]): Hit {
  const { conversation, created_at } = excerpt[0] as Passage;
  const said = [...Map.groupBy(excerpt, ({ entry_id }) => entry_id).values()].map((pieces) => ({
    source: (pieces[0] as Passage).source,
    text: pieces
      .map(({ text }) => text)
      .join("")
      .trim(),
  }));
  return { type: "conversation", conversation, created_at: iso(created_at), said };
}
