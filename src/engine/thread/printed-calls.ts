/** Small models write a tool call as text, in a form that their server does not read. That is no answer. */
import { callsOf, type Part, type ToolCall, type ToolSpec, textOf } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse, head } from "../../core/text.ts";
import type { Entry } from "../../core/transcript.ts";
import { prompt } from "../../system/package.ts";
import { answerIn, lastWords, timesTold } from "./settle.ts";

const MOST_REMINDERS = 2;
const MOST_CHARS = 100_000;
/** The ways in which models' templates begin a call, each followed closely by the tool's name. */
const MARK =
  /<(?:tool[ _-]?call|function[ _-]?call|tools?>|(?:tool|function)(?:=| name=)|invoke name=|\|python_tag\||\|tool_call|｜tool▁call)|\[TOOL_CALLS\]|^\[call\]/gm;
const TAGS = /<\/?(?:tool_call|function_call|tools?)>|```\w*/;
/** JSON that is printed over several lines, or else one line. */
const OBJECTS = /^\{\n(?:[ \t].*\n)+\}$|^.+$/gm;
/** A call that begins a line within so many characters of a reply's start is no mere example. */
const OPENING = /^(?:.{0,300}?\n)??\s*(?:<(?:tool_call|function_call|tools?)>|(?:```\w*\s*)?\[?\s*\{)/s;

/** What to tell a model that wrote a call as text, if it did. */
export function printedCall(entries: Entry[], tools: readonly ToolSpec[]): string | undefined {
  const text = head(answerIn(entries) || lastWords(entries), MOST_CHARS);
  const told = timesTold(entries, prompt("printed-call"));
  // Code in an answer is only shown, unless the model was trying to make a call just before.
  const prose = told ? text : text.replace(/```.*?```|`[^`\n]*`/gs, "");
  if (!isMarked(prose, tools) && !openingCalls(text, tools).length) return undefined;
  if (told < MOST_REMINDERS) return prompt("printed-call");
  const advice = "Check that its server reads this model's tool calls, or use another model.";
  throw new AtnError("refused", `The model keeps writing its tool calls as text. ${advice} It wrote: ${glimpse(text)}`);
}

/** What to tell, once, a model that has gone on in the form of what it was sent, and made up the next message. */
export function imitation(entries: Entry[], tools: readonly ToolSpec[]): string | undefined {
  const isImitated = tools.length > 0 && /^<(atn>|message from=)/.test(answerIn(entries));
  return isImitated && !timesTold(entries, prompt("imitation")) ? prompt("imitation") : undefined;
}

function isMarked(text: string, tools: readonly ToolSpec[]): boolean {
  // Llama writes a list of Python calls.
  if (tools.some(({ name }) => text.startsWith(`[${name}(`))) return true;
  return [...text.matchAll(MARK)].some(({ index }) =>
    tools.some(({ name }) => text.slice(index, index + 120).includes(name)),
  );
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
  const meant = openingCalls(textOf(before.parts), tools).map(({ name }) => name);
  const calls = printedIn(textOf(parts), tools).filter(({ name }) => meant.includes(name));
  // The rest of its text tells of results that it has made up.
  return calls.length ? [...parts.filter(({ type }) => type === "thinking"), ...calls] : parts;
}

function openingCalls(text: string, tools: readonly ToolSpec[]): ToolCall[] {
  const opening = OPENING.exec(text)?.[0];
  // Tags inside a block of code are only shown.
  return opening && !/```.*</s.test(opening) ? printedIn(text, tools) : [];
}

/** Between tags or fences stands one call, or several among other lines. */
function printedIn(text: string, tools: readonly ToolSpec[]): ToolCall[] {
  return head(text, MOST_CHARS)
    .split(TAGS)
    .flatMap((piece) => {
      const whole = callsIn(piece, tools);
      return whole.length ? whole : (piece.match(OBJECTS) ?? []).flatMap((json) => callsIn(json, tools));
    });
}

function callsIn(json: string, tools: readonly ToolSpec[]): ToolCall[] {
  if (!/^\s*[[{]/.test(json)) return [];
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
