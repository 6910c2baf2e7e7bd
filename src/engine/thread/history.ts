/** A thread as it is sent, where that is not as it is stored. Nothing here changes the transcript. */
import { callsOf, type Part } from "../../core/conversation.ts";
import { describe } from "../../core/render.ts";
import type { HistoryRepairs } from "../../core/repairs.ts";
import { attachmentsOf, type Entry, type EntryBody, isInput, withAttachments } from "../../core/transcript.ts";

const NO_IMAGE = "[The image was left out: this model cannot see it.]";

/** Leaves out each reply that was a refusal, with what drew it: the results before it, and the last messages. */
export function withoutRefusals(entries: Entry[]): Entry[] {
  const drew = new Set<Entry>();
  let inARow = 0;
  entries.forEach((entry, at) => {
    if (entry.body.kind === "reply") inARow = isRefusal(entry.body) ? inARow + 1 : 0;
    if (!isRefusal(entry.body)) return;
    // The cause must then lie further back, in what was once accepted.
    if (inARow >= 3) for (const each of lastAnswered(entries.slice(0, at), 4 ** (inARow - 3))) drew.add(each);
    const own = entries.slice(0, at).filter(({ execution_id }) => execution_id === entry.execution_id);
    const lastMessage = own.findLastIndex(({ body }) => body.kind === "message" || body.kind === "prompt");
    const batch = sinceReply(own.slice(0, lastMessage + 1)).filter(({ body }) => body.kind !== "result");
    for (const each of [...sinceReply(entries.slice(0, at)), ...batch]) drew.add(each);
  });
  return entries.map((entry) => {
    const { body } = entry;
    if (body.kind === "reply" && isRefusal(body)) return { ...entry, body: { ...body, parts: [] } };
    return drew.has(entry) ? { ...entry, body: leftOut(body) } : entry;
  });
}

const isRefusal = (body: EntryBody) => body.kind === "reply" && body.stop === "refusal";

/** All that the last few executions with an answer said and heard. */
function lastAnswered(entries: Entry[], count: number): Entry[] {
  const answered = entries.filter(({ body }) => body.kind === "summary" || (body.kind === "reply" && !isRefusal(body)));
  const ids = new Set([...new Set(answered.map(({ execution_id }) => execution_id))].slice(-count));
  return entries.filter(({ execution_id, body }) => ids.has(execution_id) && body.kind !== "note");
}

/** The messages and results that came after the last reply. */
export function sinceReply(entries: Entry[]): Entry[] {
  return entries
    .slice(entries.findLastIndex(({ body }) => body.kind === "reply") + 1)
    .filter(({ body }) => isInput(body));
}

function leftOut(body: EntryBody): EntryBody {
  const why = "was left out, because the model or its provider refused it.";
  if (body.kind === "summary") return { ...body, task: "", text: `[This text ${why}]` };
  if (body.kind === "reply") {
    const calls = callsOf(body.parts).map(({ type, id, name }) => ({ type, id, name, input: "{}" }));
    return { ...body, parts: [{ type: "text", text: `[This reply ${why}]` }, ...calls] };
  }
  if (body.kind === "result") {
    return {
      ...body,
      result: { ...body.result, text: `[This result ${why} The call itself ran.]`, images: undefined },
    };
  }
  return { kind: "note", text: `A message${body.kind === "message" ? ` from ${body.message.source}` : ""} ${why}` };
}

export function changesHistory({ no_thinking_until, no_images_until, left_out }: HistoryRepairs): boolean {
  return Boolean(no_thinking_until || no_images_until || left_out);
}

export function repaired(entries: Entry[], repairs: HistoryRepairs): Entry[] {
  const { no_thinking_until = 0, no_images_until = 0, left_out = [] } = repairs;
  return entries.map((entry) => {
    let body = left_out.includes(entry.id) ? leftOut(entry.body) : entry.body;
    if (entry.id <= no_thinking_until) body = withoutThinking(body);
    if (entry.id <= no_images_until) body = withoutImages(body);
    return body === entry.body ? entry : { ...entry, body };
  });
}

/** The last change before a thread is sent: compaction would take a result that is told as text for the task. */
export function withCallsAsText(entries: Entry[], until: number): Entry[] {
  return entries.map((entry) => (entry.id <= until ? { ...entry, body: asText(entry.body) } : entry));
}

function withoutThinking(body: EntryBody): EntryBody {
  if (body.kind !== "reply") return body;
  const parts = body.parts.flatMap(({ provider_data: _, ...part }): Part[] => (part.type === "thinking" ? [] : [part]));
  return { ...body, parts };
}

function withoutImages(body: EntryBody): EntryBody {
  const asText = attachmentsOf(body).map((each) => ({ ...each, base64: undefined, text: each.text ?? NO_IMAGE }));
  if (body.kind !== "result" || !body.result.images?.length) return withAttachments(body, asText);
  return { ...body, result: { ...body.result, text: `${body.result.text}\n${NO_IMAGE}`, images: undefined } };
}

function asText(body: EntryBody): EntryBody {
  if (body.kind === "reply") return { ...body, parts: [{ type: "text", text: describe(body) }] };
  return body.kind === "result" ? { kind: "prompt", text: describe(withoutImages(body)) } : body;
}
