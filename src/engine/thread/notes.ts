/** What ATN itself tells a model. None of it is system text, which must stay the same for the prompt cache. */

import { amountOf, type BudgetStatus, HOUR, isLow, nameOf } from "../../core/budget.ts";
import { callsOf, type Turn } from "../../core/conversation.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import type { Entry } from "../../core/transcript.ts";
import type { Tx } from "../../store/store.ts";
import { prompt } from "../../system/package.ts";
import type { Thread } from "./thread.ts";

/** Notes by topic. Each is said again only when it changes, or when compaction has dropped it. */
export type Notes = Record<string, string | undefined>;

const REPEATS = 3;
const LAST_TURNS = 3;

export async function tell(tx: Tx, thread: Thread, notes: Notes): Promise<void> {
  const news = Object.entries(tx.settings.secrets.mask(notes)).flatMap(([topic, text]) =>
    text && thread.notes.get(topic) !== text ? [{ kind: "note" as const, topic, text }] : [],
  );
  if (news.length) await thread.addNotes(tx, news);
}

/** Between a call's result and the next reply it says nothing, unless it has not spoken for an hour. */
export function timeNote(tx: Tx, { id }: Execution, thread: Thread): string | undefined {
  const last = thread.entries.at(-1);
  const told = thread.entries.findLast(({ body }) => body.kind === "note" && body.topic === "time");
  const isAtWork = last?.execution_id === id && last.body.kind !== "reply";
  if (told && isAtWork && tx.now - told.created_at < HOUR) return undefined;
  // `Intl` would take 15 ms to load.
  const time = new Date(tx.now).toString().replace(/:\d\d GMT/, " GMT");
  const { TZ } = process.env;
  return `It is ${time}, in the owner's time zone${TZ ? `, ${TZ}` : ""}.`;
}

/** Says once, shortly before `max_turns`, that the end is near. */
export async function warnOfLastTurns(tx: Tx, { progress }: Execution, thread: Thread, most: number): Promise<void> {
  const { turns = 0 } = progress;
  const left = most - turns;
  if (!turns || left !== Math.min(LAST_TURNS, Math.ceil(most / 3))) return;
  const text = `You have ${left === 1 ? "one reply" : `${left} replies`} left (max_turns). ${prompt("last-turns")}`;
  const isSaid = thread.entries
    .slice(thread.entries.indexOf(thread.reply as Entry))
    .some(({ body }) => body.kind === "note" && body.text === text);
  if (!isSaid) await thread.add(tx, { kind: "note", text });
}

/** Says once that a budget is nearly spent, so that the agent can wrap up. */
export async function warnOfBudgets(tx: Tx, thread: Thread, statuses: BudgetStatus[]): Promise<void> {
  for (const { limit, spent } of statuses.filter(isLow)) {
    const topic = `budget ${limit.scope} ${limit.key} ${limit.period ? iso(tx.now).slice(0, 10) : ""}`;
    if (thread.notes.has(topic)) continue;
    const left = amountOf(limit, Math.max(0, limit.amount - spent));
    await thread.add(tx, {
      kind: "note",
      topic,
      text: `Only ${left} are left of ${nameOf(limit)}. ${prompt("low-budget")}`,
    });
  }
}

export async function warnOfRepeats(tx: Tx, thread: Thread): Promise<void> {
  const recent = thread.turns.slice(-2 * REPEATS).map(essence);
  const isStuck = recent.length === 2 * REPEATS && recent.every((each, index) => each && each === recent[index % 2]);
  if (isStuck) await thread.add(tx, { kind: "note", text: prompt("repeating") });
}

function essence(turn: Turn): string | undefined {
  if (turn.role === "user") return undefined;
  if (turn.role === "tool") return JSON.stringify(turn.results.map(({ text }) => text));
  return JSON.stringify(callsOf(turn.parts).map(({ name, input }) => [name, input]));
}
