import { AtnError } from "../core/errors.ts";
import * as conversations from "../store/conversations.ts";
import { emit } from "../store/events.ts";
import { anywhere, checkName, OfConversation } from "./conversations.ts";
import { defineOperation, Label, ownerOnly } from "./operation.ts";

export const renameConversation = defineOperation({
  description: "Change a conversation's title, or the name that it is reached by.",
  input: OfConversation.extend({
    title: Label.optional().describe("What lists show"),
    name: Label.optional().describe("From then on it is reached only by this, or by its id"),
  }),
  route: "PATCH /conversations/:conversation",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { conversation, agent_id, title, name }) {
    if (!title && !name) throw new AtnError("invalid", "Give a title or a name.");
    const found = await anywhere(tx, conversation, agent_id);
    if (name && name !== found.name) {
      if (found.guest !== null || found.chat)
        throw new AtnError(
          "refused",
          `${found.id} belongs to a guest or a chat, which finds it by name. Change its title instead.`,
        );
      await checkName(tx, found, name);
    }
    const changes = { title: tx.settings.secrets.mask(title) ?? found.title, name: name ?? found.name };
    await conversations.update(tx, found.id, changes);
    emit(tx, "conversation.renamed", found.agent_id, { conversation: found.id });
    return { conversation: found.id, ...changes };
  },
});
