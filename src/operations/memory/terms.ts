/** Turns text in any language into the terms that the index holds. A change here needs a migration that rebuilds it. */
import { hash } from "node:crypto";
import { stemmer as arabic } from "@orama/stemmers/arabic";
import { stemmer as english } from "@orama/stemmers/english";
import { stemmer as greek } from "@orama/stemmers/greek";
import { stemmer as hindi } from "@orama/stemmers/indian";
import { stemmer as russian } from "@orama/stemmers/russian";

const SYLLABLES = String.raw`\p{sc=Han}\p{sc=Hangul}`;
/** Scripts that put no space between words, or join particles to them. They are indexed by pairs of characters. */
const UNSPACED = String.raw`${SYLLABLES}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}`;
const WORD = new RegExp(
  String.raw`([[${UNSPACED}]--\p{P}]+)|[[\p{L}\p{N}]--[${UNSPACED}]][[\p{L}\p{N}\p{M}]--[${UNSPACED}]]*|\p{Extended_Pictographic}`,
  "gv",
);
const IS_SYLLABLE = new RegExp(`[${SYLLABLES}]`, "v");
/** Accents, the vowel points of Hebrew and Arabic, and characters that are not seen. */
const IGNORED = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+|(?<=[\p{sc=Hebrew}\p{sc=Arabic}])\p{M}+|\p{DI}/gu;
const LONGEST_STEMMED = 40;

/** They are indexed, but count only in a query that has no other word. */
const STOP_WORDS = new Set(
  `a about after all also am an and any are as at be been before being both but by can could d did do does doing don for
  from had has have having he her here hers him his how i if in into is it its just ll m me might my of on or our re s she
  should so some such t than that the their them then there these they this those to too us ve very was we were what when
  where which while who whom whose why will with would you your`.split(/\s+/),
);

/** English words whose forms no rule for endings joins. */
const IRREGULAR = new Map(
  `become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children
  choose:chose,chosen come:came draw:drew,drawn drive:drove,driven eat:ate,eaten feel:felt find:found fly:flew,flown
  forget:forgot,forgotten get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hold:held keep:kept
  know:knew,known lose:lost make:made man:men meet:met pay:paid person:people run:ran say:said see:saw,seen sell:sold
  send:sent sing:sang,sung sleep:slept speak:spoke,spoken spend:spent take:took,taken teach:taught tell:told think:thought
  throw:threw,thrown wear:wore,worn win:won woman:women write:wrote,written`
    .split(/\s+/)
    .map((forms) => forms.split(/[:,]/))
    .flatMap(([base = "", ...others]) => others.map((form) => [form, base] as const)),
);

const STEMMERS: [RegExp, (word: string) => string][] = [
  [/^\p{sc=Latin}+$/u, latin],
  [/^\p{sc=Cyrillic}+$/u, russian],
  [/^\p{sc=Greek}+$/u, greek],
  [/^\p{sc=Arabic}+$/u, arabic],
  [/^\p{sc=Devanagari}+$/u, hindi],
];

/** A word does not say which language it is in, so it loses English endings, and then the commonest of its neighbours'. */
function latin(word: string): string {
  return english(IRREGULAR.get(word) ?? word).replace(/(?<=.{4})(?:e[nr]|[aeio])$/, "");
}

function wordsIn(text: string): string[] {
  const plain = text.normalize("NFKD").toLowerCase().replace(IGNORED, "").replaceAll("ß", "ss").normalize("NFC");
  return [...plain.matchAll(WORD)].flatMap(([word, unspaced]) => (unspaced ? pairsIn(unspaced) : word));
}

function pairsIn(run: string): string[] {
  const characters = [...run];
  const pairs = characters.slice(1).map((second, at) => characters[at] + second);
  return pairs.length ? [...pairs, ...characters.filter((each) => IS_SYLLABLE.test(each))] : characters;
}

const digest = (text: string, length: number) =>
  Number.parseInt(hash("sha1", text).slice(0, 12), 16).toString(36).slice(-length);

const MOST_KNOWN = 100_000;
const known = new Map<string, string>();

/** A stem is kept as a hash, which is never a database's query syntax, and leaves no word behind in its index. */
function stemOf(word: string): string {
  if (word.length > LONGEST_STEMMED) return digest(word, 7);
  let stem = known.get(word);
  if (stem) return stem;
  const stemmer = STEMMERS.find(([script]) => script.test(word))?.[1];
  stem = digest(stemmer?.(word) || word, 7);
  if (known.size >= MOST_KNOWN) known.clear();
  known.set(word, stem);
  return stem;
}

/** Each shelf has terms of its own for the same stems. */
export function termsOn(shelf: string, stems: string[]): string[] {
  const prefix = digest(shelf, 4);
  return stems.map((stem) => prefix + stem);
}

export function stemsIn(text: string): string[] {
  return [...new Set(wordsIn(text).map(stemOf))];
}

export function stemsInQuery(query: string): string[] {
  const words = wordsIn(query);
  const telling = words.filter((word) => !STOP_WORDS.has(word));
  return [...new Set((telling.length ? telling : words).map(stemOf))];
}
