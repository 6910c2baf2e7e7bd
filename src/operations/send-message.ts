import { z } from "zod";
import { MessageType, Priority } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import * as agents from "../store/agents.ts";
import { Attachments, readAttachments } from "./attachments.ts";
import { continued, Named, takeUp } from "./conversations.ts";
import { AgentId, Cwd, defineOperation, ownerOnly } from "./operation.ts";
import { Piped, Plan, send, withPiped } from "./post-message.ts";

export const sendMessage = defineOperation({
  description: "Send an agent a message from the owner. By default it wakes the agent, or steers it if it is at work.",
  input: z.strictObject({
    agent_id: AgentId,
    content: z.string(),
    piped: Piped,
    type: MessageType.default("work"),
    priority: Priority.default("high"),
    data: z.unknown().optional(),
    conversation: Named,
    plan: Plan,
    cwd: Cwd,
    attachments: Attachments,
  }),
  route: "POST /agents/:agent_id/messages",
  access: "write",
  allowed: ownerOnly,
  attachments: readAttachments,
  async run(tx, caller, input) {
    const { agent_id, type, priority, data, cwd } = input;
    const { content, marks } = withPiped(input.content, input.piped);
    const agent = await agents.get(tx, agent_id);
    if (!content.trim() && data === undefined && !input.attachments?.length && type !== "trigger") {
      throw new AtnError("invalid", "The message is empty. Give it some text, or make its type trigger.");
    }
    const conversation = (await takeUp(tx, agent, input))?.id ?? null;
    const receipt = await send(
      tx,
      { ...caller, cwd, marks, isPlanning: input.plan },
      { agent_id, type, priority, content, data, conversation },
    );
    return { ...receipt, continues: await continued(tx, receipt.conversation) };
  },
});
