/** Changing an agent file's text so that it holds a given spec, and as little else as can be. */
import { isDeepStrictEqual } from "node:util";
import { Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, visit, type YAMLMap } from "yaml";
import type { Spec } from "../core/definition.ts";
import { ANY_MASK } from "../core/secrets.ts";
import { specIn } from "./agent-files.ts";
import { CURLY_QUOTED, keyOf, parseSource } from "./source.ts";
import { isMapping, SYNONYMS, textsIn } from "./tidy.ts";

type Mapping = Record<string, unknown>;

const UNFOLDED = { lineWidth: 0, doubleQuotedAsJSON: true };

export function render(spec: Spec): string {
  const document = new Document();
  document.contents = nodeFor(document, spec);
  return document.toString(UNFOLDED);
}

/** `placed` is the id that the file has by its place. Gives nothing for a text that cannot be edited in place. */
export function revise(text: string, placed: string, stored: Spec): string | undefined {
  const source = parseSource(text, "");
  const { document } = source;
  const old = specIn(source, placed).value;
  if (!old || !isMap(document?.contents)) return undefined;
  const spec = unmask(JSON.parse(JSON.stringify(stored)), old) as Spec;
  if (isDeepStrictEqual(old, spec)) return text;
  editMapping(document, document.contents, old, spec);
  if (!text.includes(": [ ")) unpadLists(document);
  const edited = document.toString({ ...UNFOLDED, ...styleOf(text) });
  if (!isDeepStrictEqual(specIn(parseSource(edited, ""), placed).value, spec)) return undefined;
  return text.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
}

/** Puts back the file's own text wherever the store has only a masked copy of it. */
function unmask(value: unknown, old: unknown, texts = [...new Set(textsIn(old))]): unknown {
  if (typeof value === "string" && value.search(ANY_MASK) >= 0) {
    if (typeof old === "string" && isMaskOf(value, old)) return old;
    // Its step may have moved. A bare mask could stand for any text at all.
    const [only, other] = !value.replace(ANY_MASK, "") ? [] : texts.filter((text) => isMaskOf(value, text));
    return only && !other ? only : value;
  }
  const oldAt = (key: string | number) => (old as Mapping | undefined)?.[key];
  if (Array.isArray(value)) return value.map((item, index) => unmask(item, oldAt(index), texts));
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unmask(inner, oldAt(key), texts)]));
}

function isMaskOf(masked: string, text: string): boolean {
  const [first = "", ...rest] = masked.split(ANY_MASK);
  let from = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(rest.at(-1) ?? "");
}

function styleOf(text: string) {
  return {
    indent: Math.max(2, /:\r?\n( +)[^\s#]/.exec(text)?.[1]?.length ?? 2),
    indentSeq: !/^- /m.test(text),
    flowCollectionPadding: !/[:-] \{\w+:/.test(text),
  };
}

/** People write `{ a: 1 }` and `[a]`, but the library has one setting for both. */
function unpadLists(document: Document): void {
  visit(document, {
    Seq(_, list) {
      const padded = list.toString.bind(list);
      list.toString = (...args) => padded(...args).replace(/^\[ (.*) \]$/, "[$1]");
    },
  });
}

function nodeFor(document: Document, value: unknown): Node {
  const node = document.createNode(value, { aliasDuplicateObjects: false });
  visit(node, {
    Scalar(_, scalar) {
      // Without quotes, these would be read as a merge key, as indentation or as the slips of a word processor.
      const text = String(scalar.value);
      if (text === "<<" || CURLY_QUOTED.test(text) || /^\s|\u00a0/.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return node;
}

function editMapping(document: Document, map: YAMLMap, old: Mapping, wanted: Mapping): void {
  const merges = map.items.some((pair) => keyOf(pair) === "<<");
  const pairs = new Map(map.items.map((pair) => [keyOf(pair), pair]));
  for (const key of new Set([...Object.keys(old), ...Object.keys(wanted)])) {
    if (isDeepStrictEqual(old[key], wanted[key])) continue;
    const synonym = [...SYNONYMS].find(([name, meaning]) => meaning === key && !Object.hasOwn(old, name))?.[0];
    const pair = pairs.get(key) ?? pairs.get(synonym ?? key);
    // Only a null hides what a merge key brings in.
    const value = wanted[key] ?? null;
    if (!pair) map.add(document.createPair(nodeFor(document, key), nodeFor(document, value)));
    else if (Object.hasOwn(wanted, key) || merges) pair.value = edit(document, pair.value, old[key], value);
    else {
      release(document, pair.value, true);
      const index = map.items.indexOf(pair);
      map.items.splice(index, 1);
      // The comment above the first key is usually about the whole file.
      const above = isNode(pair.key) && pair.key.commentBefore;
      if (above && index === 0) map.commentBefore = [map.commentBefore, above].filter(Boolean).join("\n");
    }
  }
}

/** Items that stay keep their nodes, and so their comments, even when they move. */
function editList(document: Document, nodes: unknown[], old: unknown[], wanted: unknown[]): unknown[] {
  const unused = new Map(old.map((item, index) => [index, item]));
  const take = (index: number | undefined) => (index !== undefined && unused.delete(index) ? index : undefined);
  const kept = wanted.map((item) => take(unused.entries().find(([, each]) => isDeepStrictEqual(each, item))?.[0]));
  const edited = wanted.map((item, index) => {
    const from = kept[index] ?? take(index);
    return from === undefined ? nodeFor(document, item) : edit(document, nodes[from], old[from], item);
  });
  for (const index of unused.keys()) release(document, nodes[index], true);
  return edited;
}

function edit(document: Document, node: unknown, old: unknown, wanted: unknown): unknown {
  if (isDeepStrictEqual(old, wanted)) return node;
  release(document, node, false);
  if (isMap(node) && isMapping(old) && isMapping(wanted)) {
    editMapping(document, node, old, wanted);
    return node;
  }
  if (isSeq(node) && Array.isArray(old) && Array.isArray(wanted) && node.items.length === old.length) {
    node.items = editList(document, node.items, old, wanted);
    return node;
  }
  release(document, node, true);
  const fresh = nodeFor(document, wanted);
  if (!isNode(node)) return fresh;
  if (isScalar(node) && isScalar(fresh) && node.type === "BLOCK_LITERAL") fresh.type ??= node.type;
  return Object.assign(fresh, { comment: node.comment, commentBefore: node.commentBefore });
}

/** Gives each alias of a node that is about to change, or of anything in it, a copy of what it meant. */
function release(document: Document, node: unknown, isDeep: boolean): void {
  if (!isNode(node) || isAlias(node)) return;
  const anchored = new Set<unknown>();
  visit(node, {
    Value(_, inner) {
      if (inner.anchor) anchored.add(inner);
      return isDeep ? undefined : visit.BREAK;
    },
  });
  if (!anchored.size) return;
  visit(document, {
    Alias(_, alias) {
      const target = alias.resolve(document);
      if (!target || !anchored.has(target)) return undefined;
      return Object.assign(nodeFor(document, target.toJS(document)), { comment: alias.comment });
    },
  });
}
