/** Shows one conversation's entries in an editor, as they are written or when they are replayed. */
import type { ContentBlock, ToolCall } from "@agentclientprotocol/sdk";
import { callsOf, type ToolResult } from "../../core/conversation.ts";
import { OWNER } from "../../core/definition.ts";
import { messageText } from "../../core/render.ts";
import type { InboxMessage, Reply } from "../../core/transcript.ts";
import type { ResultOf } from "../../runtime/client.ts";
import { type Call, describeCall, describeResult, parseInput } from "./calls.ts";
import type { Editor } from "./editor.ts";

export type Entry = ResultOf<"get_transcript">[number];

/** The conversation of a session, or of one of the agents beneath it. */
export interface Pane {
  agent: string;
  workspace: string;
  /** The editor's session whose work this is. */
  root: string;
  /** Where it is shown. For a child, that is its own session, or `root` if the editor has no sub-agents. */
  sessionId: string;
  parent?: Pane;
  /** The calls that have no result yet, in order, by the model's ids. */
  calls: Map<string, Call>;
  /** The id of the last entry that was shown. */
  lastEntry: number;
  /** What has been shown of the reply in flight, if that has been followed from its start. */
  streamed?: { text: string; thinking: string } | undefined;
}

/** A child that shares its session with others shows its calls under its name, and none of its text. */
export function isShared({ parent, sessionId, root }: Pane): boolean {
  return Boolean(parent) && sessionId === root;
}

export function callIn(pane: Pane, call: Call): ToolCall {
  const described = describeCall(call);
  return isShared(pane) ? { ...described, title: `${pane.agent}: ${described.title}` } : described;
}

export async function showEntry(editor: Editor, pane: Pane, entry: Entry): Promise<void> {
  if (entry.id <= pane.lastEntry) return;
  pane.lastEntry = entry.id;
  if (entry.kind === "reply") await showReply(editor, pane, entry.id, entry);
  if (entry.kind === "result") await showResult(editor, pane, entry.result);
  if (entry.kind === "message") await showMessage(editor, pane, entry.message);
}

async function showReply(editor: Editor, pane: Pane, entryId: number, { parts, stop }: Reply): Promise<void> {
  const { sessionId, workspace, streamed } = pane;
  pane.streamed = undefined;
  if (!isShared(pane)) {
    // A stream can lose its start or its end, and the stored reply has all of it.
    for (const type of ["thinking", "text"] as const) {
      const whole = parts.map((part) => (part.type === type ? part.text : "")).join("");
      const shown = streamed?.[type] ?? "";
      if (whole.startsWith(shown)) await editor.write(sessionId, type, whole.slice(shown.length));
    }
    if (stop !== "length") editor.endParagraph(sessionId);
  }
  for (const [index, { id, name, input }] of callsOf(parts).entries()) {
    const call = { id: `${entryId}.${index}`, name, input: parseInput(input), workspace };
    pane.calls.set(id, call);
    await showCall(editor, pane, call);
  }
}

export function showCall(editor: Editor, pane: Pane, call: Call): Promise<void> {
  return editor.update(pane.sessionId, { sessionUpdate: "tool_call", ...callIn(pane, call), status: "pending" });
}

async function showResult(editor: Editor, pane: Pane, result: ToolResult): Promise<void> {
  const call = pane.calls.get(result.call_id);
  if (!call) return;
  pane.calls.delete(result.call_id);
  await editor.update(pane.sessionId, {
    sessionUpdate: "tool_call_update",
    toolCallId: call.id,
    status: result.is_error ? "failed" : "completed",
    content: describeResult(call, result),
  });
}

/** The owner's messages, and in a child's own session those of its parent. */
async function showMessage(editor: Editor, pane: Pane, message: InboxMessage): Promise<void> {
  const { sessionId, parent } = pane;
  if (message.source !== (parent?.agent ?? OWNER) || isShared(pane)) return;
  const attached = (message.attachments ?? []).map(({ name }) => `[Attached: ${name}]`);
  const content: ContentBlock = { type: "text", text: [messageText(message), ...attached].filter(Boolean).join("\n") };
  if (!parent) return editor.update(sessionId, { sessionUpdate: "user_message_chunk", content });
  editor.beginTurn(sessionId);
  await editor.update(sessionId, {
    sessionUpdate: "session_message",
    messageId: String(message.id),
    senderSessionId: parent.sessionId,
    recipientSessionId: sessionId,
    content: [content],
  });
}

/** For the calls of an execution that ended before they did. */
export async function failOpenCalls(editor: Editor, pane: Pane): Promise<void> {
  for (const { id } of pane.calls.values()) {
    await editor.update(pane.sessionId, { sessionUpdate: "tool_call_update", toolCallId: id, status: "failed" });
  }
  pane.calls.clear();
}
