import { isFinished, isOff, starts } from "../core/lifecycle.ts";
import type { Agent, Execution, Link, Message } from "../core/records.ts";
import { canJoin, hasSameRights, type Sender, standsAlone } from "../core/routing.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { enqueue, type RunOptions } from "./enqueue.ts";
import { wake } from "./status.ts";
import { completeKills } from "./stop-finished.ts";
import { placeFor, type Target, targetOf } from "./target.ts";

/** A run looks this far down its conversation's queue for one that it can join. */
const MOST_QUEUED = 20;

export interface Routing extends RunOptions {
  /** The execution that must read it. */
  reader?: Link | undefined;
  /** It starts an execution of its own, even where one is open. */
  alone?: boolean;
  /** Its sender was told long ago that it is stored, so a full inbox does not refuse it. */
  wasAccepted?: boolean;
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

export async function route(tx: Tx, to: Agent, message: Message, routing: Routing = {}): Promise<Receipt> {
  const agent = isFinished(to) ? await completeKills(tx, to) : to;
  const receipt = (delivery: Receipt["delivery"], reader?: Link, conversation?: string) => ({
    message_id: message.id,
    delivery,
    execution_id: reader?.id ?? null,
    conversation: conversation ?? null,
  });
  if (routing.reader) {
    if (message.type !== "info") await wake(tx, routing.reader);
    return receipt("joined", routing.reader);
  }

  // What a child sends up belongs, as its notice does, to the execution that started it.
  const sender = message.source_execution ? await executions.find(tx, message.source_execution) : undefined;
  const awaiting = !routing.alone && (await nearestOpen(tx, sender?.lineage, (id) => id === agent.id));
  if (awaiting && !standsAlone(message, awaiting.definition.mode === "pipeline")) {
    await join(tx, agent, { ...message, quiet: true }, awaiting, sender);
    return receipt("joined", awaiting);
  }

  const chain = sender && [...sender.lineage, sender];
  const above = routing.under ?? (await nearestOpen(tx, chain, (id) => agent.ancestors.includes(id)));
  const target = await targetOf(tx, agent, message, senderOf(message, above));
  const routed = { ...message, conversation: target.isForAny ? null : (target.conversation?.id ?? null) };
  // A run, and an execution above, have a schema and a context that their reader must share.
  const { schema = agent.spec.output_schema, context = above?.context } = message.provenance.run ?? {};
  const needs = message.provenance.run || above ? { schema, context } : undefined;

  const fits = (each: Execution) => canJoin(each, needs) && hasSameRights(each, message, Boolean(needs));
  const open = !routing.alone && (await joinable(tx, agent, message, target)).find(fits);
  if (open) {
    await join(tx, agent, routed, open, sender);
    if (routing.attended) await executions.update(tx, open.id, { attended: true });
    return receipt("joined", open, open.definition.steps ? undefined : open.conversation);
  }
  if (!starts(message, agent)) {
    await messages.update(tx, message.id, { conversation: routed.conversation });
    return receipt(isOff(agent) ? "kept" : "waits", undefined, routed.conversation ?? undefined);
  }

  const start = { ...routing, ...(await placeFor(tx, agent, message, target)), above, schema, context };
  const started = await enqueue(tx, agent, message, start);
  await messages.update(tx, message.id, { execution_id: started.id, conversation: routed.conversation });
  return receipt("started", started, start.conversation?.id);
}

function senderOf({ kind, provenance: { origin, cwd, run } }: Message, above: Execution | undefined): Sender {
  if (above) return { is: "starter", cwd: above.provenance.cwd };
  if (origin === "owner") return { is: "owner", cwd, isRun: Boolean(run) };
  return { is: kind === "heartbeat" ? "heartbeat" : "other" };
}

async function joinable(tx: Tx, agent: Agent, message: Message, { conversation, isNew }: Target): Promise<Execution[]> {
  if (isOff(agent) || isNew || standsAlone(message, !conversation)) return [];
  if (conversation) return executions.openIn(tx, conversation.id, MOST_QUEUED);
  // A pipeline reads its inbox only as it begins.
  return executions.openInPool(tx, agent.id, agent.spec.steps ? ["queued"] : ["waiting", "running", "queued"]);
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
