/** A child's work: as a sub-agent's session where the editor has those, and otherwise as one more tool call. */
import type { StateUpdate } from "@agentclientprotocol/sdk";
import type { EventOf } from "../../core/events.ts";
import { plainText } from "./calls.ts";
import type { Editor } from "./editor.ts";
import { isShared, type Pane } from "./pane.ts";

export type Ending = EventOf<"execution.completed" | "execution.failed" | "execution.killed">;

export function childPane(editor: Editor, parent: Pane, agent: string, conversation: string, workspace: string): Pane {
  const { root } = parent;
  const sessionId = editor.hasSubagents ? `${root}/${conversation}` : root;
  return { agent, workspace, root, sessionId, parent, calls: new Map(), lastEntry: 0 };
}

export async function showChildStart(editor: Editor, pane: Pane, executionId: string, title: string): Promise<void> {
  const { agent, sessionId, parent, workspace } = pane;
  if (!parent) return;
  await editor.update(
    parent.sessionId,
    isShared(pane)
      ? {
          sessionUpdate: "tool_call",
          toolCallId: executionId,
          title: title === agent ? agent : `${agent}: ${title}`,
          kind: "think",
          status: "in_progress",
        }
      : {
          sessionUpdate: "subagent_update",
          sessionId,
          title,
          description: agent,
          cwd: workspace,
          capabilities: { cancel: {} },
          state: { state: "running" },
        },
  );
}

export async function showChildState(editor: Editor, pane: Pane, state: StateUpdate): Promise<void> {
  const { parent, sessionId } = pane;
  if (!parent || isShared(pane)) return;
  await editor.update(parent.sessionId, { sessionUpdate: "subagent_update", sessionId, state });
}

export async function showChildEnd(editor: Editor, pane: Pane, { type, data, execution_id }: Ending): Promise<void> {
  if (isShared(pane)) {
    return editor.update(pane.sessionId, {
      sessionUpdate: "tool_call_update",
      toolCallId: execution_id as string,
      status: type === "execution.completed" ? "completed" : "failed",
      content: [plainText(type === "execution.completed" ? data.preview : data.error)],
    });
  }
  const ending =
    type === "execution.failed"
      ? { stopReason: "error", error: { code: -32603, message: data.error } }
      : { stopReason: type === "execution.killed" ? "cancelled" : "end_turn" };
  await showChildState(editor, pane, { state: "idle", ...ending });
}
