/**
 * Puts tool calls together from their pieces. OpenAI numbers each piece, and names the call in the first.
 * Other servers leave out the index or the id, give every call the same one, or repeat the name in each piece.
 */
import { randomBytes } from "node:crypto";
import type { LanguageModelV4ToolCall } from "@ai-sdk/provider";

/** Metadata under this name is kept with a call. */
export const OF_CALL = "compatible";

export interface CallPiece {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  /** Gemini's, which it needs to have back. */
  extra_content?: { google?: { thought_signature?: string | null } | null } | null;
}

export interface PartialCall {
  index: number | undefined;
  /** Some servers give each piece an id of its own. The first is the call's. */
  ids: Set<string>;
  name: string | undefined;
  input: string;
  signature?: string | undefined;
}

interface Labels {
  index: number | undefined;
  id: string | undefined;
  name: string | undefined;
}

/** Returns the text that the piece adds to its call's input. */
export function addPiece(calls: PartialCall[], piece: CallPiece): string {
  const { name, arguments: given } = piece.function ?? {};
  const text = typeof given === "string" ? given : given ? JSON.stringify(given) : "";
  const labels = { index: piece.index ?? undefined, id: unlessBlank(piece.id), name: unlessBlank(name) };
  let call = continued(calls, labels, text);
  if (!call) {
    call = { index: labels.index, ids: new Set(), name: undefined, input: "" };
    calls.push(call);
  }
  if (labels.id) call.ids.add(labels.id);
  if (typeof name === "string") call.name ||= labels.name ?? "";
  call.input += text;
  call.signature ||= piece.extra_content?.google?.thought_signature ?? undefined;
  return text;
}

/** The call that a piece goes on with, or undefined if it begins one. */
function continued(calls: PartialCall[], { index, id, name }: Labels, text: string): PartialCall | undefined {
  const atIndex = index === undefined ? [] : calls.filter((call) => call.index === index);
  const withId = id === undefined ? [] : calls.filter((call) => call.ids.has(id));
  const unnamed = atIndex.find((call) => !call.name);
  if (unnamed) return unnamed;

  const isNewId = id !== undefined && !withId.length;
  const opensInput = name !== undefined && /^\s*[{[]/.test(text);
  if (isNewId && opensInput) return undefined;

  let matches: PartialCall[];
  if (atIndex.length) matches = withId.length ? atIndex.filter((call) => withId.includes(call)) : atIndex;
  else if (id !== undefined) matches = name && index !== undefined ? [] : withId;
  else matches = name ? [] : calls.filter((call) => index === undefined || call.index === undefined);
  if (name) matches = matches.filter((call) => call.name === name);

  const mayBegin = opensInput || (isNewId && name !== undefined && !text.trim());
  if (matches.length === 1 && !mayBegin) return matches[0];
  return matches.findLast(({ input }) => !isWhole(input)) ?? (mayBegin ? undefined : matches.at(-1));
}

function isWhole(input: string): boolean {
  try {
    return /[}\]]$/.test(input.trimEnd()) && Boolean(JSON.parse(input));
  } catch {
    return false;
  }
}

function unlessBlank(text: unknown): string | undefined {
  return typeof text === "string" && text.trim() ? text : undefined;
}

/** Each has an id of its own. One whose name is blank is a server's filler, and is left out. */
export function wholeCalls(calls: PartialCall[]): LanguageModelV4ToolCall[] {
  const named = calls.filter(({ name }) => name !== "");
  if (named.every(({ index }) => index !== undefined)) named.sort((a, b) => Number(a.index) - Number(b.index));
  const taken = new Set<string>();
  return named.map(({ ids: [id], name, input, signature }) => {
    if (!name) throw new Error("a tool call came without a name");
    const toolCallId = id && !taken.has(id) ? id : randomBytes(8).toString("hex");
    taken.add(toolCallId);
    const providerMetadata = { [OF_CALL]: { thoughtSignature: signature || undefined } };
    return { type: "tool-call", toolCallId, toolName: name, input, providerMetadata };
  });
}
