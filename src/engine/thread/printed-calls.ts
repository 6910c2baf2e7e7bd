/** Small models write a tool call as text, in a form that their server does not read. That is no answer. */
import { callsOf, type Part, type ToolCall, type ToolSpec, textOf } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse, head } from "../../core/text.ts";
import type { Entry } from "../../core/transcript.ts";
import { prompt } from "../../system/package.ts";
import { answerIn, timesTold } from "./settle.ts";

const MOST_REMINDERS = 2;
const MOST_CHARS = 100_000;
/** The ways in which models' templates begin a call, each followed closely by the tool's name. */
const MARK =
  /<(?:tool_call|function_call|tools?>|function=|invoke name=|\|python_tag\||\|tool_call|｜tool▁call)|\[TOOL_CALLS\]|^\[call\]/gm;
const TAGGED_JSON = /<(tool_call|function_call|tools?)>\s*(\{.*?\})\s*<\/\1>/gs;

/** What to tell a model that wrote a call as text, if it did. */
export function printedCall(entries: Entry[], tools: readonly ToolSpec[]): string | undefined {
  const text = head(answerIn(entries), MOST_CHARS);
  const told = timesTold(entries, prompt("printed-call"));
  // Code in an answer is only shown, unless the model was trying to make a call just before.
  const prose = told ? text : text.replace(/```.*?```|`[^`\n]*`/gs, "");
  const isMarked = [...prose.matchAll(MARK)].some(({ index }) =>
    tools.some(({ name }) => prose.slice(index, index + 120).includes(name)),
  );
  if (!isMarked && !callsIn(unfenced(text), tools).length) return undefined;
  if (told < MOST_REMINDERS) return prompt("printed-call");
  const advice = "Check that its server reads this model's tool calls, or use another model.";
  throw new AtnError("refused", `The model keeps writing its tool calls as text. ${advice} It wrote: ${glimpse(text)}`);
}

/**
 * Some models cannot write a call in any other way. So one that opened a reply, and that the model writes again when it
 * is told that this would make it run, is taken as a call. The first time, the model may only be quoting someone.
 */
export function withRepeatedCalls(parts: Part[], entries: Entry[], tools: readonly ToolSpec[]): Part[] {
  const last = entries.findLastIndex(({ body }) => body.kind === "reply");
  const before = entries[last]?.body;
  if (before?.kind !== "reply" || !timesTold(entries.slice(last), prompt("printed-call")) || callsOf(parts).length)
    return parts;
  const first = unfenced(textOf(before.parts));
  const meant = /^[<{]/.test(first) ? printedIn(first, tools).map(({ name }) => name) : [];
  const calls = printedIn(unfenced(textOf(parts)), tools).filter(({ name }) => meant.includes(name));
  // The rest of its text tells of results that it has made up.
  return calls.length ? [...parts.filter(({ type }) => type === "thinking"), ...calls] : parts;
}

const unfenced = (text: string) =>
  head(text, MOST_CHARS)
    .trim()
    .replace(/^```\w*\s*(.*?)\s*```$/s, "$1");

function printedIn(text: string, tools: readonly ToolSpec[]): ToolCall[] {
  const tagged = [...text.matchAll(TAGGED_JSON)].map(([, , json = ""]) => json);
  return [text, ...tagged].flatMap((json) => callsIn(json, tools));
}

function callsIn(json: string, tools: readonly ToolSpec[]): ToolCall[] {
  try {
    return [JSON.parse(json)].flat().flatMap((value): ToolCall[] => {
      const { name, parameters, arguments: input = parameters } = value.function ?? value;
      const isCall = input !== undefined && tools.some((tool) => tool.name === name);
      return isCall ? [{ type: "call", id: "", name, input: JSON.stringify(input) }] : [];
    });
  } catch {
    return [];
  }
}
