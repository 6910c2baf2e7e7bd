/** Applies the rules of `core/routing.ts` to the rows: the conversation that a message is for, and where it works. */
import { OWNER, resolve } from "../core/definition.ts";
import { starts } from "../core/lifecycle.ts";
import { guestFolder } from "../core/places.ts";
import type { Agent, Conversation, Message } from "../core/records.ts";
import { destinationOf, isPooled, type Sender } from "../core/routing.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import type { Tx } from "../store/store.ts";
import { afterMessage, begin, findAt } from "./conversations.ts";

export interface Target {
  /** With none, the message is for its agent's pool. */
  conversation?: Conversation | undefined;
  isNew?: boolean;
  /** It starts nothing, and is about no conversation, so if nobody reads it now, whichever runs next does. */
  isForAny?: boolean;
  /** Where a new conversation, or a pipeline, works. */
  folder: string | null;
}

export async function targetOf(tx: Tx, agent: Agent, message: Message, sender: Sender): Promise<Target> {
  const { origin, guest = "", cwd } = message.provenance;
  const destination = destinationOf(agent, sender);
  const folder = origin === "guest" ? (cwd ?? guestFolder(agent.id, guest)) : destination.folder;
  if (agent.spec.steps) return { folder };

  const pooled = isPooled(resolve(agent.id, agent.spec, {}), origin);
  const named = message.conversation ? await conversations.find(tx, message.conversation) : undefined;
  const own = named ?? (await startedIn(tx, agent, message.source, pooled));
  if (!own && pooled) return { folder };
  const conversation = own ?? (await findAt(tx, agent.id, destination));
  if (!own && !("cwd" in sender) && !starts(message, agent)) return { conversation, folder, isForAny: true };
  if (!conversation) {
    const begun = await begin(tx, agent.id, { cwd: folder, ...afterMessage(tx, agent, message) });
    return { conversation: begun, folder, isNew: true };
  }
  if (message.kind !== "heartbeat")
    await conversations.update(tx, conversation.id, afterMessage(tx, agent, message, conversation.title));
  return { conversation, folder };
}

/** For a descendant, the conversation in which the agent created it, or created the child that it is beneath. */
async function startedIn(tx: Tx, agent: Agent, source: string, pooled: boolean): Promise<Conversation | undefined> {
  const sender = source === OWNER || source === agent.parent_id ? undefined : await agents.find(tx, source);
  if (!sender?.ancestors.includes(agent.id)) return undefined;
  const { created_in } = await agents.get(tx, sender.ancestors[agent.ancestors.length + 1] ?? sender.id);
  const found = created_in ? await conversations.find(tx, created_in) : undefined;
  // An agent whose executions each begin empty goes on only with a conversation that has a name.
  return found?.agent_id === agent.id && (!pooled || found.name !== null) ? found : undefined;
}

/** The conversation and folder of an execution that a message starts. */
export async function placeFor(tx: Tx, agent: Agent, message: Message, { conversation, folder }: Target) {
  const { steps, workspace } = agent.spec;
  if (conversation) {
    // With a workspace of its own, an agent only hands the folder on: to its children, or to make its worktree from.
    const cwd = !workspace ? conversation.cwd : (folder ?? (workspace === "worktree" ? conversation.cwd : null));
    return { conversation, pooled: false, cwd };
  }
  const fresh = { is_fresh: true, cwd: folder, ...afterMessage(tx, agent, message) };
  return { conversation: steps ? undefined : await begin(tx, agent.id, fresh), pooled: true, cwd: folder };
}
