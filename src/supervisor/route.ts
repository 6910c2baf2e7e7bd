/** Finds a stored message its conversation, and its reader there: an open execution, a new one, or none for now. */
import { OWNER, resolve } from "../core/definition.ts";
import { isOff, starts } from "../core/lifecycle.ts";
import { guestFolder } from "../core/places.ts";
import type { Agent, Conversation, Execution, Link, Message } from "../core/records.ts";
import { canJoin, type Destination, destinationOf, isPooled, type Sender, standsAlone } from "../core/routing.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { afterMessage, begin, findAt } from "./conversations.ts";
import { enqueue, type RunOptions } from "./enqueue.ts";
import { wake } from "./status.ts";

/** A run looks this far down its conversation's queue for one that it can join. */
const MOST_QUEUED = 20;

export interface Routing extends RunOptions {
  /** The execution that must read it. */
  reader?: Link | undefined;
  /** It starts an execution of its own, even where one is open. */
  alone?: boolean;
  /** The execution that it starts works for this one, wherever it is in the tree. */
  under?: Execution;
}

export interface Receipt {
  message_id: number;
  /**
   * `started` an execution, `joined` an open one, `waits` in the inbox for the next,
   * or is `kept` until its agent is activated.
   */
  delivery: "started" | "joined" | "waits" | "kept";
  execution_id: string | null;
  conversation: string | null;
}

export async function route(tx: Tx, agent: Agent, message: Message, routing: Routing = {}): Promise<Receipt> {
  const { provenance, source_execution } = message;
  const receipt = (delivery: Receipt["delivery"], reader?: Link, conversation?: Conversation) => ({
    message_id: message.id,
    delivery,
    execution_id: reader?.id ?? null,
    conversation: conversation?.id ?? null,
  });
  if (routing.reader) {
    if (message.type !== "info") await wake(tx, routing.reader);
    return receipt("joined", routing.reader);
  }

  // What a child sends up belongs, as its notice does, to the execution that started it.
  const sender = source_execution ? await executions.find(tx, source_execution) : undefined;
  const awaiting = !routing.alone && (await nearestOpen(tx, sender?.lineage, (id) => id === agent.id));
  if (awaiting && !standsAlone(message, awaiting.definition.mode === "pipeline")) {
    await join(tx, agent, { ...message, quiet: true }, awaiting, sender);
    return receipt("joined", awaiting);
  }

  const chain = sender && [...sender.lineage, sender];
  const above = routing.under ?? (await nearestOpen(tx, chain, (id) => agent.ancestors.includes(id)));
  const destination = destinationOf(agent, senderOf(message, above, routing));
  const conversation = await conversationFor(tx, agent, message, destination);
  const definition = resolve(agent.id, agent.spec, {});
  const { schema = definition.output_schema, context = above?.context } = provenance.run ?? {};

  if (!isOff(agent) && !routing.alone && !standsAlone(message, !conversation)) {
    const candidates = conversation
      ? await executions.openIn(tx, conversation.id, MOST_QUEUED)
      : await executions.openInPool(tx, agent.id, definition.steps ? ["queued"] : ["waiting", "running", "queued"]);
    const needs = routing.attended || provenance.run || above ? { schema, context } : undefined;
    const open = candidates.find((each) => canJoin(each, needs));
    if (open) {
      await join(tx, agent, { ...message, conversation: conversation?.id ?? null }, open, sender);
      if (routing.attended) await executions.update(tx, open.id, { attended: true });
      return receipt("joined", open, conversation ?? (await conversations.find(tx, open.conversation)));
    }
  }
  if (!starts(message, agent)) {
    await messages.update(tx, message.id, { conversation: conversation?.id ?? null });
    return receipt(isOff(agent) ? "kept" : "waits", undefined, conversation);
  }

  const { guest } = provenance;
  const folder =
    provenance.origin === "guest" ? (provenance.cwd ?? guestFolder(agent.id, guest ?? "")) : destination.folder;
  const fresh = { is_fresh: true, cwd: folder, ...afterMessage(tx, agent, message) };
  const within = conversation ?? (definition.steps ? undefined : await begin(tx, agent.id, fresh));
  // A worktree is made once, from the folder of whoever first gets that far.
  const cwd = within && !(agent.spec.workspace === "worktree" && folder) ? within.cwd : folder;
  const start = { ...routing, above, conversation: within, pooled: !conversation, cwd, schema, context };
  const started = await enqueue(tx, agent, message, start);
  await messages.update(tx, message.id, { execution_id: started.id, conversation: conversation?.id ?? null });
  return receipt("started", started, within);
}

function senderOf({ kind, provenance }: Message, above: Execution | undefined, { attended }: Routing): Sender {
  if (above) return { is: "starter", cwd: above.provenance.cwd };
  if (provenance.origin === "owner") return { is: "owner", cwd: provenance.cwd, isRun: Boolean(attended) };
  return { is: kind === "heartbeat" ? "heartbeat" : "other" };
}

/** The conversation that a message goes on with, or begins. It has none if it is for the agent's pool. */
async function conversationFor(tx: Tx, agent: Agent, message: Message, destination: Destination) {
  const definition = resolve(agent.id, agent.spec, {});
  if (definition.steps) return undefined;
  const named = message.conversation ? await conversations.find(tx, message.conversation) : undefined;
  const pooled = isPooled(definition, message.provenance.origin);
  const found =
    named ??
    (await startedIn(tx, agent, message.source, pooled)) ??
    (pooled ? undefined : await findAt(tx, agent.id, destination));
  // A heartbeat is no activity, and begins nothing.
  if (message.kind === "heartbeat" || (pooled && !found)) return found;
  if (!found) return begin(tx, agent.id, { cwd: destination.folder, ...afterMessage(tx, agent, message) });
  await conversations.update(tx, found.id, afterMessage(tx, agent, message, found.title));
  return found;
}

/** For a descendant, the conversation in which the agent created it, or created the child that it is beneath. */
async function startedIn(tx: Tx, agent: Agent, source: string, pooled: boolean): Promise<Conversation | undefined> {
  const sender = source === OWNER || source === agent.parent_id ? undefined : await agents.find(tx, source);
  if (!sender?.ancestors.includes(agent.id)) return undefined;
  const childId = sender.ancestors[agent.ancestors.length + 1] ?? sender.id;
  const { created_in } = await agents.get(tx, childId);
  const found = created_in ? await conversations.find(tx, created_in) : undefined;
  // An agent whose executions each begin empty goes on only with a conversation that has a name.
  return found?.agent_id === agent.id && (!pooled || found.name !== null) ? found : undefined;
}

async function join(tx: Tx, agent: Agent, message: Message, open: Execution, sender?: Execution): Promise<void> {
  const { id, quiet, conversation, type } = message;
  await messages.update(tx, id, { execution_id: open.id, quiet, conversation });
  if (type === "info") return;
  await wake(tx, open);
  if (sender?.agent_id === agent.parent_id && sender.ended_at === null) await follows.add(tx, sender.id, open.id, true);
}

/** The last execution of a lineage that is still open, and is of an agent that fits. */
async function nearestOpen(tx: Tx, chain: Link[] = [], fits: (agentId: string) => boolean) {
  for (const link of chain.filter(({ agent_id }) => fits(agent_id)).reverse()) {
    const open = await executions.findOpen(tx, link.id);
    if (open) return open;
  }
  return undefined;
}
