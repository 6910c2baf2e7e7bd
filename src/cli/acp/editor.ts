/** The editor at the other end: what it can show, and how to tell it things. */
import type { AgentContext, ClientCapabilities, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Output } from "../terminal/output.ts";

export interface Editor {
  /** Whether it shows a child as a session of its own. */
  hasSubagents: boolean;
  /** Whether it can put a question to its user as a form. */
  hasForms: boolean;
  request: AgentContext["request"];
  update(sessionId: string, update: SessionUpdate): Promise<void>;
  /** Adds text to the agent's message, or to its thinking. */
  write(sessionId: string, type: "text" | "thinking", text: string): Promise<void>;
  /** Editors run chunks together, so text that comes straight after this begins with a blank line. */
  endParagraph(sessionId: string): void;
  /** The user has written, so what comes next is a new message. */
  beginTurn(sessionId: string): void;
  /** A word of ATN's own. An editor that shows no notices gets none in the conversation: it goes to its log. */
  notice(sessionId: string, text: string): Promise<void>;
}

export function createEditor(peer: AgentContext, can: ClientCapabilities, log: Output): Editor {
  /** The sessions whose last update was text, and whether that text has ended. */
  const hasEnded = new Map<string, boolean>();

  async function update(sessionId: string, update: SessionUpdate): Promise<void> {
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "user_message_chunk") {
      hasEnded.delete(sessionId);
    }
    await peer.notify("session/update", { sessionId, update });
  }

  return {
    hasSubagents: Boolean(can.subagents),
    hasForms: Boolean(can.elicitation?.form),
    request: peer.request.bind(peer),
    update,
    async write(sessionId, type, text) {
      if (!text) return;
      if (type === "thinking") {
        return update(sessionId, { sessionUpdate: "agent_thought_chunk", content: { type: "text", text } });
      }
      const gap = hasEnded.get(sessionId) ? "\n\n" : "";
      hasEnded.set(sessionId, false);
      await update(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text: gap + text } });
    },
    endParagraph(sessionId) {
      if (hasEnded.has(sessionId)) hasEnded.set(sessionId, true);
    },
    beginTurn: (sessionId) => void hasEnded.delete(sessionId),
    async notice(sessionId, title) {
      if (can.session?.notices) await update(sessionId, { sessionUpdate: "notice", severity: "warning", title });
      else log.say(title);
    },
  };
}
