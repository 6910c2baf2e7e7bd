/** Every message, whoever sends it, is stored here. */

import { DAY } from "../core/budget.ts";
import { hasCodeStep, OWNER } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { checkSize } from "../core/message-size.ts";
import { type Execution, type Message, SOURCES } from "../core/records.ts";
import { messageText } from "../core/render.ts";
import { glimpse } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as counters from "../store/counters.ts";
import { emit } from "../store/events.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { hold } from "../store/trees.ts";
import { forwardToChannels } from "./outbox.ts";
import { type Receipt, type Routing, route } from "./route.ts";

const INBOX = { count: 10_000, bytes: 256 * 1024 * 1024 };

export type Draft = Pick<Message, "agent_id" | "source" | "type" | "priority" | "provenance"> &
  Partial<
    Pick<Message, "source_execution" | "kind" | "content" | "data" | "attachments" | "conversation" | "quiet">
  > & {
    /** Made beforehand, so that the transaction is short. */
    encoded?: messages.Encoded | undefined;
  };

/** The sender's part of a draft, for an execution. */
export function from({ id, agent_id, provenance }: Execution, hops = 0) {
  const carried = { ...provenance, origin: "agent", hops: provenance.hops + hops, cwd: undefined } as const;
  return { source: agent_id, source_execution: id, provenance: carried };
}

/**
 * Refuses a message that is too large, or for an inbox that is full, and says whether this one fills it. ATN's own
 * notices are never refused, and nor is a run of the owner's, which may be what drains the inbox.
 */
async function checkRoom(tx: Tx, agent_id: string, size: number, { attended, wasAccepted }: Routing): Promise<boolean> {
  if (wasAccepted) return false;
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
  const drain =
    agent_id === OWNER ? "`atn inbox --clear` makes room" : `\`atn run ${agent_id}\` makes it read those that wait`;
  await alertOwner(tx, `${fullInbox(agent_id)} New ones are refused. ${drain}.`, { agent_id, provenance });
}

export async function post(tx: Tx, draft: Draft, routing: Routing = {}): Promise<Receipt> {
  const { agent_id, source, type, priority, provenance } = draft;
  const { source_execution = null, kind = "post", content = "", data = null, quiet = false } = draft;
  const { attachments = [], conversation = null } = draft;
  const agent = agent_id === OWNER ? undefined : await agents.get(tx, agent_id);
  // Any other one-shot takes a message as a follow-up. This one would run its whole script again.
  if (agent?.one_shot && hasCodeStep(agent.spec) && kind === "post" && type !== "trigger" && !routing.wasAccepted)
    throw new AtnError("refused", `${agent_id} is a workflow, and reads no messages. Its children do.`);
  await (agent ? hold(tx, agent_id) : tx.lockShared());
  const { mask } = tx.settings.secrets;
  const masked = mask({ content, data });
  // What the sender encoded is of use only if it is just what will be stored.
  const early = draft.encoded;
  const encoded = early?.content === masked.content && early.data === masked.data ? early : messages.encode(masked);
  if (kind === "post" && (await checkRoom(tx, agent_id, encoded.size, routing))) await warnOfFullInbox(tx, draft);
  const row = {
    agent_id,
    source,
    source_execution,
    kind,
    type,
    priority,
    ...masked,
    attachments: attachments.map(({ name, text, ...rest }) => ({ ...rest, ...mask({ name, text }) })),
    provenance,
    conversation,
    quiet,
    execution_id: routing.reader?.id ?? null,
    is_read: false,
    created_at: tx.now,
  };
  const message = await messages.append(tx, row, encoded);
  const receipt = agent ? await route(tx, agent, message, routing) : await forward(tx, { ...message, content, data });
  if (kind === "heartbeat") return receipt;
  const reader = receipt.execution_id ? { id: receipt.execution_id, agent_id } : agent_id;
  const about = { message_id: message.id, source, source_execution, kind, message_type: type, priority };
  emit(tx, "message.posted", reader, {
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

/** The owner's messages stay in their inbox. Each channel gets a copy, and so does `owner.forward_to`, as a trigger. */
async function forward(tx: Tx, message: Message): Promise<Receipt> {
  const { id, source, kind, priority, content, data, provenance } = message;
  await forwardToChannels(tx, message);
  const target = tx.settings.config.owner.forward_to;
  const isWanted = target && target !== source && kind !== "heartbeat" && !message.quiet && !provenance.forwarded;
  if (isWanted && (await agents.find(tx, target)) && (await messages.countUnread(tx, target)) < INBOX.count) {
    const forwarded = {
      origin: "forward",
      hops: 0,
      forwarded: true,
      untrusted: provenance.untrusted || provenance.guest !== undefined || undefined,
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
  return { message_id: id, delivery: "waits", execution_id: null, conversation: null };
}
