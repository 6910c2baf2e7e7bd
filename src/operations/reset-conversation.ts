import type { Agent } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import { emit } from "../store/events.ts";
import type { Tx } from "../store/store.ts";
import { above, defineOperation, OfAgent } from "./operation.ts";

export async function archive(tx: Tx, { id, conversation }: Agent): Promise<string> {
  const archived = `${id}#${conversation}`;
  await agents.update(tx, id, { conversation: conversation + 1 });
  await emit(tx, "conversation.reset", id, { archived });
  return archived;
}

export const resetConversation = defineOperation({
  description: "Archive the conversation of an agent beneath you. Its next execution starts with an empty one.",
  input: OfAgent,
  route: "POST /agents/:agent_id/reset",
  access: "write",
  allowed: above,
  async run(tx, _, { agent_id }) {
    return { agent_id, archived: await archive(tx, await agents.get(tx, agent_id)) };
  },
});
