import { z } from "zod";
import { MessageType, Priority } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import * as agents from "../store/agents.ts";
import { Attachments } from "./attachments.ts";
import { continued, Named, takeUp, usual } from "./conversations.ts";
import { AgentId, Cwd, defineOperation, ownerOnly } from "./operation.ts";
import { draftOf, Piped, Plan, readMessage, send, withPiped } from "./post-message.ts";
import { isLater, remind, When } from "./reminders.ts";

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
    ...When,
    // A script whose variable is empty must not have its message sent at once.
    at: When.at.refine((time) => time !== "", "expected a time"),
  }),
  route: "POST /agents/:agent_id/messages",
  access: "write",
  allowed: ownerOnly,
  readInput: (input, secrets) => readMessage(input.content, input, secrets),
  async run(tx, caller, input) {
    const { agent_id, type, priority, data, cwd } = input;
    const { content, marks } = withPiped(input.content, input.piped);
    const agent = await agents.get(tx, agent_id);
    if (!content.trim() && data === undefined && !input.attachments?.length && type !== "trigger") {
      throw new AtnError("invalid", "The message is empty. Give it some text, or make its type trigger.");
    }
    const conversation = (await takeUp(tx, agent, input))?.id ?? null;
    const sender = { ...caller, cwd, marks, isPlanning: input.plan };
    const message = { agent_id, type, priority, content, data, conversation };
    if (isLater(input)) {
      message.conversation ??= (await usual(tx, agent, cwd, false))?.id ?? null;
      const set = await remind(tx, draftOf(tx, sender, message), input);
      return { ...set, message_id: null, execution_id: null, conversation: message.conversation, continues: null };
    }
    const receipt = await send(tx, sender, message);
    return { ...receipt, continues: await continued(tx, receipt.conversation) };
  },
});
