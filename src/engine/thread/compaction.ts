/** Replaces the older part of a thread with a model's notes on it. The transcript keeps everything. */

import type { Execution, Progress } from "../../core/records.ts";
import { defused, describe, userText } from "../../core/render.ts";
import { withoutMiddle } from "../../core/text.ts";
import type { EntryBody } from "../../core/transcript.ts";
import { BYTES_PER_TOKEN, type Entry, tokensIn, weigh, weightOf } from "../../core/transcript.ts";
import type { Model, ModelRequest } from "../../providers/model.ts";
import { prompt } from "../../system/package.ts";

/** Shares of the context window. */
const SHARE = { full: 0.7, kept: 0.2, worthwhile: 0.05, read: 0.6, notes: 0.1, excerpts: 0.2, steering: 0.15 };
const MOST_NOTE_TOKENS = 8000;

export function isFull(tokens: number, window: number): boolean {
  return tokens > window * SHARE.full;
}

/** The window that a thread is kept within, so that it is compacted before its model's input gets dearer. */
export function workingWindow({ contextWindow, dearFrom = Number.POSITIVE_INFINITY }: Model): number {
  return Math.min(contextWindow, Math.floor((0.9 * dearFrom) / SHARE.full));
}

export interface Compaction {
  /** Asks for the notes. After some that the output cap cut off, it asks for shorter ones and gives more room. */
  request(wasCut: boolean): { request: ModelRequest; input: number };
  /** Without notes, excerpts of what is dropped stand in for them. */
  summary(notes?: string): EntryBody & { kind: "summary" };
  dropped: number;
}

/** An agent with a schedule pays for its thread at every run, so a run begins with what fits in this window. */
export const WINDOW_BETWEEN_RUNS = 26_000;

/**
 * How to compact some entries, unless too little of them could go. The notes are written by a model with `readWindow`.
 * When the owner has `asked`, every entry goes.
 */
export function compaction(
  execution: Execution,
  entries: Entry[],
  window: number,
  readWindow = window,
  asked?: Progress["compact"],
): Compaction | undefined {
  const bytes = (share: keyof typeof SHARE) => Math.floor(window * SHARE[share] * BYTES_PER_TOKEN);
  const cut = asked ? entries.length : cutIn(entries, bytes("kept"));
  const dropped = entries.slice(0, cut);
  const isOwn = ({ execution_id }: Entry) => execution_id === execution.id;
  // The notes that stand are said again afterwards.
  const standing = new Map(entries.flatMap((entry) => (topicOf(entry) ? [[topicOf(entry), entry]] : [])));
  const freed = dropped.filter((entry) => !(isOwn(entry) && stays(entry)) && standing.get(topicOf(entry)) !== entry);
  if (!freed.length || (!asked && weightOf(freed) < bytes("worthwhile"))) return undefined;

  return {
    dropped: dropped.length,
    request(wasCut) {
      const system = prompt("compaction");
      const room = Math.min(MOST_NOTE_TOKENS, Math.ceil(window * SHARE.notes));
      const focus = asked?.focus && `The owner asks you to keep above all: ${defused(asked.focus)}`;
      const ask = [prompt("compaction-ask"), focus, wasCut && `Use at most ${Math.floor(room / 3)} words.`];
      const text = `${digest(dropped, Math.floor(readWindow * SHARE.read * BYTES_PER_TOKEN))}\n\n${ask.filter(Boolean).join(" ")}`;
      return {
        request: { system, turns: [{ role: "user", text }], tools: [], maxTokens: wasCut ? 2 * room : room },
        input: tokensIn(Buffer.byteLength(JSON.stringify([system, text])) + 1000),
      };
    },
    summary: (notes) => ({
      kind: "summary",
      text: notes || digest(dropped, bytes("excerpts")),
      task: taskOf(execution, dropped.filter(isOwn), bytes("steering")),
      keeps_from: entries[cut]?.id ?? (dropped.at(-1) as Entry).id + 1,
    }),
  };
}

/** Entries within about `bytes`, as if they had been compacted to excerpts. No model is asked, and nothing is stored. */
export function shortened(execution: Execution, entries: Entry[], bytes: number): Entry[] {
  const plan = compaction(execution, entries, bytes / (SHARE.kept + SHARE.excerpts) / BYTES_PER_TOKEN);
  return plan ? [{ ...(entries[0] as Entry), body: plan.summary() }, ...entries.slice(plan.dropped)] : entries;
}

const topicOf = ({ body }: Entry) => (body.kind === "note" ? body.topic : undefined);

const isTask = ({ body }: Entry) => body.kind === "prompt" || (body.kind === "message" && body.task !== undefined);

const isSteering = ({ body }: Entry) => body.kind === "message" && body.task === "steering";

const stays = (entry: Entry) => entry.body.kind === "summary" || (isTask(entry) && !isSteering(entry));

/** Where the tail that is kept begins: never between a call and its result. */
function cutIn(entries: Entry[], keptBytes: number): number {
  let cut = entries.length;
  let room = keptBytes;
  for (const [index, { body }] of [...entries.entries()].reverse()) {
    room -= weigh(body);
    if (room < 0 || body.kind === "summary") break;
    if (body.kind !== "result") cut = index;
  }
  return cut;
}

/** All that opened the execution, word for word, and as much as there is room for of what steered it after. */
function taskOf({ definition }: Execution, own: Entry[], steeringBytes: number): string {
  const texts: string[] = [];
  for (const entry of own) {
    const { body } = entry;
    const text = body.kind === "summary" ? body.task : isTask(entry) ? (userText(body) ?? "") : "";
    if (text && !(isSteering(entry) && Buffer.byteLength(texts.join() + text) > steeringBytes)) texts.push(text);
  }
  // A follow-up makes sense only beside the task that the agent was made for.
  const first = definition.steps ? undefined : definition.prompt;
  if (first && !texts.some((text) => text.includes(defused(first)))) texts.unshift(defused(first));
  return texts.join("\n\n");
}

/** Entries as plain text within a size. The longest are shortened first, and the last notes not at all. */
function digest(entries: Entry[], mostBytes: number): string {
  const texts = entries.map(({ body }) => ({ text: describe(body), isWhole: body.kind === "summary" }));
  for (let most = mostBytes; ; most = Math.floor(most * 0.7)) {
    const all = texts.map(({ text, isWhole }) => (isWhole ? text : withoutMiddle(text, most))).join("\n\n");
    const bytes = Buffer.byteLength(all);
    if (bytes <= mostBytes) return all;
    if (most < 200) return withoutMiddle(all, Math.floor((all.length * mostBytes) / bytes));
  }
}
