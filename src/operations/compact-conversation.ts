import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import * as messages from "../store/messages.ts";
import { existing, Named, usual } from "./conversations.ts";
import { Cwd, defineOperation, OfAgent, ownerOnly } from "./operation.ts";
import { send } from "./post-message.ts";
import { modelChoice } from "./start-run.ts";
import { checkOn } from "./trigger-run.ts";

export const compactConversation = defineOperation({
  description:
    "Replace what the model sees of a conversation with a summary, once its open work has ended. " +
    "The transcript keeps everything. Wait for it with get_result.",
  input: OfAgent.extend({
    conversation: Named,
    cwd: Cwd,
    focus: z.string().max(2000).optional().describe("What the summary must keep"),
    model: z.string().min(1).optional().describe("A model, or provider:model, in place of the agent's own"),
  }),
  route: "POST /agents/:agent_id/compact",
  access: "write",
  allowed: ownerOnly,
  async run(tx, caller, { agent_id, conversation: named, cwd, focus, model }) {
    const { config, secrets } = tx.settings;
    const agent = await agents.get(tx, agent_id);
    checkOn(agent);
    const found = await (named ? existing(tx, agent, named) : usual(tx, agent, cwd, true));
    const [last] = found ? await entries.page(tx, "conversation", found.id, { limit: 1, isAbridged: true }) : [];
    if (!found || !last || last.body.kind === "summary") throw new AtnError("refused", "There is nothing to compact.");
    const { message_id, execution_id } = await send(
      tx,
      caller,
      { agent_id, type: "trigger", priority: "high", content: "Compact the conversation.", conversation: found.id },
      {
        attended: true,
        alone: true,
        model: model ? modelChoice(model, config) : undefined,
        compact: { focus: secrets.mask(focus) },
      },
    );
    // It only starts the execution, and is for no model to read.
    await messages.update(tx, message_id, { is_read: true });
    return { message_id, execution_id: execution_id as string, conversation: found.id };
  },
});
