import { z } from "zod";
import { MessageType, Priority } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import * as agents from "../store/agents.ts";
import { AgentId, defineOperation, ownerOnly } from "./operation.ts";
import { Piped, send, withPiped } from "./post-message.ts";

export const sendMessage = defineOperation({
  description: "Send an agent a message from the owner. By default it wakes the agent, or steers it if it is at work.",
  input: z.strictObject({
    agent_id: AgentId,
    content: z.string(),
    piped: Piped,
    type: MessageType.default("work"),
    priority: Priority.default("high"),
    data: z.unknown().optional(),
    cwd: z.string().startsWith("/").optional().describe("The workspace, for an agent that names none"),
  }),
  route: "POST /agents/:agent_id/messages",
  access: "write",
  allowed: ownerOnly,
  async run(tx, caller, { cwd, piped, ...message }) {
    const { content, marks } = withPiped(message.content, piped);
    await agents.get(tx, message.agent_id);
    if (!content.trim() && message.data === undefined && message.type !== "trigger") {
      throw new AtnError("invalid", "The message is empty. Give it some text, or make its type trigger.");
    }
    return send(tx, { ...caller, cwd, marks }, { ...message, content });
  },
});
