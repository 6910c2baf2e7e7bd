/** Prompts, replies and results as attributes, for an owner who has asked for them. Only the transcript has them whole. */
import { callsOf, type Part } from "../core/conversation.ts";
import { userText } from "../core/render.ts";
import { outputText, withoutMiddle } from "../core/text.ts";
import type { EntryBody } from "../core/transcript.ts";
import * as executions from "../store/executions.ts";
import type { Tx } from "../store/store.ts";
import { type ExecutionEvent, entryAt, replyBefore, toldBefore } from "./history.ts";

type Content = Record<string, unknown>;

const MOST_CHARS = 16_000;

/** It masks first, as a secret that was cut in two would not be found. `among` texts share the room. */
export function fit(tx: Tx, text: string, among = 1): string {
  return withoutMiddle(tx.settings.secrets.mask(text), Math.ceil(MOST_CHARS / among));
}

export async function contentOf(tx: Tx, { type, execution_id, data }: ExecutionEvent): Promise<Content> {
  if (type === "step.completed") return { "atn.step.preview": data.preview };
  if (type.startsWith("execution.")) return ofExecution(tx, execution_id);
  if (type !== "model.completed" && type !== "tool.completed") return {};
  const entry = data.entry_id === undefined ? undefined : await entryAt(tx, data.entry_id);
  if (entry?.body.kind === "reply") {
    const told = await toldBefore(tx, entry);
    const { parts } = entry.body;
    return {
      "gen_ai.input.messages": told.flatMap((body) => messageOf(tx, body, told.length)),
      "gen_ai.output.messages": [{ role: "assistant", parts: parts.map((part) => partOf(tx, part, parts.length)) }],
    };
  }
  if (entry?.body.kind !== "result") return {};
  const { call_id } = entry.body.result;
  const reply = (await replyBefore(tx, entry))?.body;
  const call = reply?.kind === "reply" ? callsOf(reply.parts).find(({ id }) => id === call_id) : undefined;
  return {
    "gen_ai.tool.call.arguments": call && fit(tx, call.input),
    "gen_ai.tool.call.result": fit(tx, entry.body.result.text),
  };
}

async function ofExecution(tx: Tx, id: string): Promise<Content> {
  const execution = await executions.find(tx, id);
  const system = execution?.definition.system_prompt;
  const output = outputText(execution?.output);
  return {
    "gen_ai.system_instructions": system ? [textPart(tx, system)] : undefined,
    "gen_ai.output.messages": output ? [{ role: "assistant", parts: [textPart(tx, output)] }] : undefined,
  };
}

const textPart = (tx: Tx, text: string, among?: number) => ({ type: "text", content: fit(tx, text, among) });

function messageOf(tx: Tx, body: EntryBody, among: number): Content[] {
  if (body.kind === "result") {
    const { call_id: id, text } = body.result;
    return [{ role: "tool", parts: [{ type: "tool_call_response", id, response: fit(tx, text, among) }] }];
  }
  const text = userText(body);
  return text ? [{ role: "user", parts: [textPart(tx, text, among)] }] : [];
}

function partOf(tx: Tx, part: Part, among: number): Content {
  if (part.type === "call")
    return { type: "tool_call", id: part.id, name: part.name, arguments: fit(tx, part.input, among) };
  return { ...textPart(tx, part.text, among), type: part.type === "thinking" ? "reasoning" : "text" };
}
