/** Ranks passages for a query: by how rare the words are that each has, and that its neighbours have. */
import { ALL_NOTES } from "../../core/memory.ts";
import type { Passage } from "../../store/passages.ts";
import * as passages from "../../store/passages.ts";
import type { Sql } from "../../store/store.ts";
import { stemsInQuery, termsOn } from "./terms.ts";

const MOST_QUERY_CHARS = 4000;
const MOST_STEMS = 64;
/** A word that more passages have says little, so the rest of them are not read. */
const MOST_MATCHES = 2000;
const CANDIDATES = 300;
/** Somebody chose to keep a note, and it has no neighbours to lift it. */
const NOTE_WEIGHT = 1.5;
/** These were tuned with `bench/recall/locomo.js`. */
const NEIGHBOURS = { share: 0.5, ifRepeated: 0.2, halvedEveryChars: 200, withinChars: 1500 };
const HALF_WEIGHT_WORDS = 225;

export interface Scored {
  passage: Passage;
  score: number;
}

export interface Search {
  query: string;
  shelves: string[];
  /** How many are wanted, at least. */
  limit: number;
  /** Leaves out those that may not be shown. */
  visible?(found: Passage[]): Promise<Passage[]>;
}

/** A word of the query, with its term on each shelf that has it, and the passages that were found for it. */
interface Word {
  terms: string[];
  ids: number[];
  weight: number;
}

/** Best first, and of equals the newest. */
export async function search(sql: Sql, { query, shelves, limit, visible }: Search): Promise<Scored[]> {
  const stems = stemsInQuery(query.slice(0, MOST_QUERY_CHARS)).slice(0, MOST_STEMS);
  const lookUp = async (term: string) => ({ term, ids: await passages.matching(sql, [term], MOST_MATCHES) });
  const lists = await Promise.all(shelves.map((shelf) => Promise.all(termsOn(shelf, stems).map(lookUp))));
  const words = weighed(stems.map((_, at) => lists.flatMap((list) => (list[at]?.ids.length ? [list[at]] : []))));
  const most = Math.max(CANDIDATES, limit);
  const ids = new Set([
    ...mostPromising(words, most),
    ...(await Promise.all(lists.map((list) => withAll(sql, list, most)))).flat(),
  ]);
  // Two shelves may have the same terms by chance, so each passage's own is checked.
  const found = (await passages.withIds(sql, [...ids])).filter(
    ({ shelf }) => shelves.includes(shelf) || shelves.includes(ALL_NOTES),
  );
  return ranked(visible ? await visible(found) : found, words);
}

interface Matches {
  term: string;
  ids: number[];
}

/** Rare words weigh most, as in BM25. The passages that match any word stand for the whole, which is costly to count. */
function weighed(byWord: Matches[][]): Word[] {
  const words = byWord.map((lists) => ({ terms: lists.map(({ term }) => term), ids: lists.flatMap(({ ids }) => ids) }));
  const whole = words.reduce((sum, { ids }) => sum + ids.length, 0);
  return words
    .filter(({ ids }) => ids.length)
    .map((word) => ({ ...word, weight: Math.log(1 + whole / word.ids.length) ** 1.2 }));
}

function mostPromising(words: Word[], most: number): number[] {
  const sums = new Map<number, number>();
  for (const { ids, weight } of words) for (const id of ids) sums.set(id, (sums.get(id) ?? 0) + weight);
  return [...sums]
    .sort(([a, first], [b, second]) => second - first || b - a)
    .slice(0, most)
    .map(([id]) => id);
}

/** Where some lists were cut short, they can miss the one passage that has all the words. */
async function withAll(sql: Sql, lists: Matches[], most: number): Promise<number[]> {
  if (lists.every(({ ids }) => ids.length < MOST_MATCHES)) return [];
  const terms = lists.flatMap(({ term, ids }) => (ids.length ? [term] : []));
  return (await passages.matching(sql, terms, MOST_MATCHES)).sort((a, b) => b - a).slice(0, most);
}

/** The characters between two passages of a conversation. */
export function gapBetween(a: Passage, b: Passage): number {
  return a.conversation === b.conversation
    ? Math.max(a.starts - b.ends, b.starts - a.ends, 0)
    : Number.POSITIVE_INFINITY;
}

/** How much a passage bears on another: 1 beside it, and less the further it is. */
export function nearness(a: Passage, b: Passage): number {
  return 0.5 ** (gapBetween(a, b) / NEIGHBOURS.halvedEveryChars);
}

interface Matched {
  passage: Passage;
  /** What each word of the query adds to it. */
  weights: number[];
}

function ranked(found: Passage[], words: Word[]): Scored[] {
  const matched = found.map((passage) => matchedIn(passage, words));
  const conversations = Map.groupBy(matched, ({ passage }) => passage.conversation);
  return matched
    .map((each) => ({
      passage: each.passage,
      score: scoreOf(each, conversations.get(each.passage.conversation) ?? []),
    }))
    .sort((a, b) => b.score - a.score || b.passage.id - a.passage.id);
}

function matchedIn(passage: Passage, words: Word[]): Matched {
  const terms = passage.terms.split(" ");
  // A note has each word twice, as it is on two shelves.
  const length = passage.memory_id ? terms.length / 2 : terms.length;
  const brevity = 1 / (1 + length / HALF_WEIGHT_WORDS);
  return {
    passage,
    weights: words.map((word) => (word.terms.some((term) => terms.includes(term)) ? word.weight * brevity : 0)),
  };
}

/** An answer often lacks the words of its question, so a passage borrows some of its neighbours' weight for each. */
function scoreOf({ passage, weights }: Matched, conversation: Matched[]): number {
  if (passage.memory_id) return NOTE_WEIGHT * sum(weights);
  const borrowed = weights.map(() => 0);
  for (const other of conversation) {
    if (other.passage === passage || gapBetween(passage, other.passage) > NEIGHBOURS.withinChars) continue;
    const share = NEIGHBOURS.share * nearness(passage, other.passage);
    for (const [at, weight] of other.weights.entries()) borrowed[at] = Math.max(borrowed[at] ?? 0, share * weight);
  }
  return sum(weights.map((own, at) => (own ? own + NEIGHBOURS.ifRepeated * (borrowed[at] ?? 0) : (borrowed[at] ?? 0))));
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
