/** Every message, whoever sends it, is stored and routed here. */
import { DAY } from "../core/budget.ts";
import { OWNER, resolve } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { isOff, standsAlone, starts } from "../core/lifecycle.ts";
import { checkSize } from "../core/message-size.ts";
import { type Agent, type Execution, type Link, type Message, SOURCES } from "../core/records.ts";
import { messageText } from "../core/render.ts";
import { glimpse } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as counters from "../store/counters.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { enqueue, type RunOptions } from "./enqueue.ts";
import { wake } from "./status.ts";

const INBOX = { count: 10_000, bytes: 256 * 1024 * 1024 };

export type Draft = Pick<Message, "agent_id" | "source" | "type" | "priority" | "provenance"> &
  Partial<Pick<Message, "source_execution" | "kind" | "content" | "data" | "quiet">>;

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
}

/** The sender's part of a draft, for an execution. */
export function from({ id, agent_id, provenance }: Execution, hops = 0) {
  const carried = { ...provenance, origin: "agent", hops: provenance.hops + hops, cwd: undefined } as const;
  return { source: agent_id, source_execution: id, provenance: carried };
}

/**
 * Refuses a message that is too large, or for an inbox that is full, and says whether this one fills it. ATN's own
 * notices are never refused, and nor is a run of the owner's, which may be what drains the inbox.
 */
async function checkRoom(tx: Tx, { agent_id, content, data }: Draft, { attended }: Routing): Promise<boolean> {
  const size = Buffer.byteLength(content ?? "") + Buffer.byteLength(JSON.stringify(data) ?? "");
  checkSize("A message", size);
  if (attended) return false;
  const { count, bytes } = await messages.backlog(tx, agent_id);
  if (isFull(count, bytes)) throw new AtnError("refused", fullInbox(agent_id));
  return isFull(count + 1, bytes + size);
}

const isFull = (count: number, bytes: number) => count >= INBOX.count || bytes >= INBOX.bytes;

const fullInbox = (agentId: string) =>
  `The inbox of ${agentId} is full: it holds up to 10,000 unread messages, or 256 MiB.`;

async function warnOfFullInbox(tx: Tx, { agent_id, provenance }: Draft): Promise<void> {
  const name = `full:${agent_id}`;
  if (Math.abs(tx.now - (await counters.get(tx, name))) < DAY) return;
  await counters.set(tx, name, tx.now);
  const drain = agent_id === OWNER ? "`atn inbox --clear` makes room" : `\`atn run ${agent_id}\` has it read them`;
  await alertOwner(tx, `${fullInbox(agent_id)} New ones are refused. ${drain}.`, { agent_id, provenance });
}

export async function post(tx: Tx, draft: Draft, routing: Routing = {}): Promise<Receipt> {
  const { agent_id, source, type, priority, provenance } = draft;
  const { source_execution = null, kind = "post", content = "", data = null, quiet = false } = draft;
  const agent = agent_id === OWNER ? undefined : await agents.get(tx, agent_id);
  if (kind === "post" && (await checkRoom(tx, draft, routing))) await warnOfFullInbox(tx, draft);
  const message = await messages.append(tx, {
    ...{ agent_id, source, source_execution, kind, type, priority, provenance, quiet },
    ...tx.settings.secrets.mask({ content, data }),
    execution_id: routing.reader?.id ?? null,
    is_read: false,
    created_at: tx.now,
  });
  const receipt = agent ? await route(tx, agent, message, routing) : await forward(tx, { ...message, content, data });
  if (kind === "heartbeat") return receipt;
  const reader = receipt.execution_id ? { id: receipt.execution_id, agent_id } : agent_id;
  const about = { message_id: message.id, source, source_execution, kind, message_type: type, priority };
  await emit(tx, "message.posted", reader, {
    ...about,
    delivery: receipt.delivery,
    preview: glimpse(messageText({ ...message, is_output: provenance.is_output })),
  });
  return receipt;
}

export function alertOwner(
  tx: Tx,
  text: string,
  { agent_id, provenance }: Pick<Execution, "agent_id" | "provenance">,
): Promise<Receipt> {
  const alert = { type: "alert", priority: "high", kind: "alarm" } as const;
  const content = withLink(tx, text, agent_id);
  return post(tx, { agent_id: OWNER, source: SOURCES.runtime, ...alert, content, provenance });
}

/** Adds the address of an agent's page, or of the inbox, where the owner has made the page reachable. */
export function withLink(tx: Tx, text: string, agentId?: string): string {
  const page = tx.settings.config.public_url?.replace(/\/*$/, "/#/");
  return page ? `${text}\n${page}${agentId && agentId !== OWNER ? `agents/${agentId}` : "inbox"}` : text;
}

/** Finds a stored message its reader: an open execution, a new one, or none for now. */
export async function route(tx: Tx, agent: Agent, message: Message, routing: Routing = {}): Promise<Receipt> {
  const receipt = (delivery: Receipt["delivery"], reader?: Link) => ({
    message_id: message.id,
    delivery,
    execution_id: reader?.id ?? null,
  });
  const matters = message.type !== "info";
  if (routing.reader) {
    if (matters) await wake(tx, routing.reader);
    return receipt("joined", routing.reader);
  }

  const sender = message.source_execution ? await executions.find(tx, message.source_execution) : undefined;
  const definition = resolve(agent.id, agent.spec, {});
  const alone = routing.alone || standsAlone(message, definition);
  const awaiting = alone ? undefined : await firstOpen(tx, sender?.lineage, (link) => link.agent_id === agent.id);
  if (!awaiting && isOff(agent)) return receipt("kept");
  const onlyQueued = definition.mode === "pipeline";
  const open = awaiting ?? (alone ? undefined : await executions.joinable(tx, agent.id, onlyQueued));

  if (open) {
    // What a child sends up belongs, as its notice does, to the execution that started it.
    await messages.update(tx, message.id, { execution_id: open.id, quiet: message.quiet || open === awaiting });
    if (routing.attended) await executions.update(tx, open.id, { attended: true });
    if (matters) await wake(tx, open);
    const isFromParent = sender?.agent_id === agent.parent_id && sender.ended_at === null;
    if (matters && isFromParent) await follows.add(tx, sender.id, open.id, true);
    return receipt("joined", open);
  }
  if (!starts(message, agent)) return receipt("waits");

  const chain = sender && [...sender.lineage, sender];
  const above = routing.under ?? (await firstOpen(tx, chain, (link) => agent.ancestors.includes(link.agent_id)));
  const started = await enqueue(tx, agent, message, above, routing);
  await messages.update(tx, message.id, { execution_id: started.id });
  return receipt("started", started);
}

/** The nearest execution of a lineage that fits and is still open. */
async function firstOpen(tx: Tx, chain: Link[] = [], fits: (link: Link) => boolean): Promise<Execution | undefined> {
  for (const link of chain.filter(fits).reverse()) {
    const open = await executions.findOpen(tx, link.id);
    if (open) return open;
  }
  return undefined;
}

/** The owner's messages stay in their inbox. `owner.forward_to` gets a copy of each, as a trigger. */
async function forward(tx: Tx, message: Message): Promise<Receipt> {
  const { id, source, kind, priority, content, data, provenance } = message;
  const target = tx.settings.config.owner.forward_to;
  const isWanted = target && target !== source && kind !== "heartbeat" && !message.quiet && !provenance.forwarded;
  if (isWanted && (await agents.find(tx, target)) && (await messages.countUnread(tx, target)) < INBOX.count) {
    const forwarded = {
      origin: "forward",
      hops: 0,
      forwarded: true,
      untrusted: provenance.untrusted,
      is_output: provenance.is_output,
    } as const;
    const copy = {
      agent_id: target,
      source,
      kind,
      type: "trigger",
      priority,
      content,
      data,
      provenance: forwarded,
    } as const;
    const { count, bytes } = await messages.backlog(tx, target);
    if (!isFull(count, bytes)) await post(tx, copy);
  }
  return { message_id: id, delivery: "waits", execution_id: null };
}
