/** Finding, beginning, archiving and forking conversations. */
import { resolve } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import type { Agent, Conversation, Message } from "../core/records.ts";
import { messageText } from "../core/render.ts";
import { type Destination, isConversationId } from "../core/routing.ts";
import { glimpse } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as counters from "../store/counters.ts";
import { emit } from "../store/events.ts";
import * as messages from "../store/messages.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";

const TITLE_CHARS = 60;

export async function begin(tx: Tx, agentId: string, given: Partial<Conversation>): Promise<Conversation> {
  const conversation: Conversation = {
    id: `${agentId}#${await counters.next(tx, `conversations:${agentId}`)}`,
    agent_id: agentId,
    name: null,
    guest: null,
    title: "",
    cwd: null,
    is_fresh: false,
    state: "current",
    forked_from: null,
    fork_at: null,
    last_message: null,
    chat: null,
    created_at: tx.now,
    active_at: tx.now,
    ...given,
  };
  await conversations.insert(tx, conversation);
  return conversation;
}

/** What changes about a conversation when a message comes to it. The first one with any text gives it its title. */
export function afterMessage(tx: Tx, agent: Agent, message: Message, title = ""): Partial<Conversation> {
  const said = () => messageText(message) || message.attachments[0]?.name || (agent.spec.prompt ?? "");
  return { title: title || glimpse(said(), TITLE_CHARS), last_message: message.id, active_at: tx.now };
}

export async function findAt(tx: Tx, agentId: string, { look, folder }: Destination) {
  for (const where of look) {
    const found = await conversations.latest(tx, agentId, where === "folder" ? folder : undefined);
    if (found) return found;
  }
  return undefined;
}

/** One of an agent's, by its id or its name. Only a name may be new, so an unknown id is an error. */
export async function findNamed(tx: Tx, agent: Agent, wanted: string, guest: string | null = null) {
  if (resolve(agent.id, agent.spec, {}).mode === "pipeline")
    throw new AtnError("invalid", `${agent.id} is a pipeline, and has no conversations.`);
  if (!isConversationId(agent.id, wanted) || wanted === guest) return conversations.byName(tx, agent.id, wanted, guest);
  const found = await conversations.find(tx, wanted);
  if (found?.agent_id === agent.id && (guest === null || found.guest === guest)) return found;
  throw noSuchConversation(agent.id, wanted);
}

export function noSuchConversation(agentId: string, wanted: string): AtnError {
  return new AtnError(
    "missing",
    `${agentId} has no conversation "${wanted}". \`atn conversations ${agentId}\` lists them.`,
  );
}

/** Archives a conversation. An empty one takes its name, its folder, its unread messages, its reminders and its children's reports. */
export async function reset(tx: Tx, old: Conversation): Promise<Conversation> {
  const { id, agent_id, name, guest, cwd, last_message } = old;
  await conversations.update(tx, id, { state: "archived", name: null });
  const next = await begin(tx, agent_id, { name, guest, cwd, last_message, is_fresh: old.is_fresh, chat: old.chat });
  await messages.moveUnread(tx, old, next.id);
  await reminders.move(tx, id, next.id);
  await agents.moveChildren(tx, old, next.id);
  emit(tx, "conversation.reset", agent_id, { archived: id, conversation: next.id });
  return next;
}
