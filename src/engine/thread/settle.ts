/** Judges a reply with no tool calls: whether it is the answer, or the model must be asked again. */

import { callsOf, textOf } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import type { Execution } from "../../core/records.ts";
import { glimpse, withoutMiddle } from "../../core/text.ts";
import { type Entry, isInput, type Reply } from "../../core/transcript.ts";
import { prompt } from "../../system/package.ts";
import { Final } from "../context.ts";

const MOST_CONTINUATIONS = 3;

export type Check = (value: unknown) => string | undefined;

/** The last reply's text, after that of the replies before it that the output cap cut off. */
function pieces(entries: Entry[]): string[] {
  const texts: string[] = [];
  for (let index = entries.length - 1; index >= 0; index--) {
    const { body, execution_id } = entries[index] as Entry;
    if (execution_id !== entries.at(-1)?.execution_id || body.kind === "result") break;
    if (body.kind !== "reply") continue;
    if (texts.length && (body.stop !== "length" || callsOf(body.parts).length)) break;
    texts.unshift(textOf(body.parts));
  }
  return texts;
}

export function answerIn(entries: Entry[]): string {
  return pieces(entries).join("").trim();
}

/** What to tell a model whose reply was cut off. Throws if the reply was refused, or keeps being cut off. */
export function unfinished({ stop, parts, model }: Reply, entries: Entry[]): string | undefined {
  if (stop === "refusal") throw new Final(`${model} refused to answer. ${glimpse(textOf(parts), 800)}`.trim());
  if (stop !== "length") return undefined;
  if (pieces(entries).length <= MOST_CONTINUATIONS) return prompt("continue");
  throw new AtnError(
    "refused",
    `The reply was cut off at the output cap ${MOST_CONTINUATIONS + 1} times. Raise max_tokens, unless the model is going round in circles. It ended: ${glimpse(textOf(parts).slice(-200))}`,
  );
}

/** The replies of the execution that wrote the last entry, oldest first. */
function ownReplies(entries: Entry[]): Reply[] {
  const id = entries.at(-1)?.execution_id;
  return entries.flatMap(({ body, execution_id }) => (body.kind === "reply" && execution_id === id ? [body] : []));
}

/** What the execution last said, for when its final reply is empty. */
export function lastWords(entries: Entry[]): string {
  const id = entries.at(-1)?.execution_id;
  const at = entries.findLastIndex(
    ({ body, execution_id }) => body.kind === "reply" && execution_id === id && textOf(body.parts).trim(),
  );
  return at < 0 ? "" : answerIn(entries.slice(0, at + 1));
}

/** How often the model has had this note since it last heard anything else. */
export function timesTold(entries: Entry[], text: string): number {
  const since = entries.slice(entries.findLastIndex(({ body }) => isInput(body)) + 1);
  return since.filter(({ body }) => body.kind === "note" && body.text === text).length;
}

/** Hands on what the execution had found, and says how to go on. */
export function outOfTurns({ agent_id, definition, progress }: Execution, entries: Entry[]): AtnError {
  const said = ownReplies(entries).flatMap(({ parts }) => textOf(parts).trim() || []);
  const resumes = !definition.steps && definition.conversation === "resume";
  const lines = [
    `Stopped after ${progress.turns} model calls in a row (max_turns).`,
    resumes ? `${agent_id} remembers its work: send it a message to have it go on, or report.` : "Raise max_turns.",
    said.length > 0 && `\nWhat it had said so far:\n${withoutMiddle(said.join("\n"), 6000)}`,
  ];
  return new AtnError("refused", lines.filter(Boolean).join(" "));
}

/** The JSON in a text, which models often fence or introduce, or else what is wrong with it. */
export function valueIn(text: string, check: Check): { value: unknown } | { fault: string } {
  const fenced = /```(?:json)?\s*\n(.*)\n\s*```/is.exec(text)?.[1];
  const bracketed = text.slice(text.search(/[{[]/), Math.max(text.lastIndexOf("}"), text.lastIndexOf("]")) + 1);
  for (const candidate of [text, fenced ?? "", bracketed]) {
    try {
      const value: unknown = JSON.parse(candidate);
      const fault = check(value);
      return fault ? { fault } : { value };
    } catch {}
  }
  return check(text) ? { fault: "it is not JSON" } : { value: text };
}
