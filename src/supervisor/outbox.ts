/** What goes out on the channels. It is stored in the transaction that causes it, and a daemon sends it. */
import { randomBytes } from "node:crypto";
import { type Chat, type OutboxBody, type Outgoing, SUBSCRIBER } from "../core/channels.ts";
import { type Execution, type Message, SOURCES } from "../core/records.ts";
import { messageText } from "../core/render.ts";
import { head } from "../core/text.ts";
import * as channels from "../store/channels.ts";
import * as conversations from "../store/conversations.ts";
import * as executions from "../store/executions.ts";
import { keptFrom } from "../store/expiry.ts";
import * as outbox from "../store/outbox.ts";
import type { Tx } from "../store/store.ts";

/** About fifty messages on a phone. */
const MOST_CHARS = 200_000;

/** Those that the config lists, and those who have paired. */
export async function ownersOf(tx: Tx, name: string): Promise<string[]> {
  const entry = tx.settings.config.channels[name];
  if (!entry) return [];
  return entry.type === "ntfy" ? [SUBSCRIBER] : [...new Set([...entry.owners, ...(await channels.paired(tx, name))])];
}

/** Whether ATN may listen and speak there. */
export async function isOwners(tx: Tx, { channel, user, id, isGroup }: Chat): Promise<boolean> {
  const entry = tx.settings.config.channels[channel];
  if (isGroup && !(entry && "groups" in entry && entry.groups.includes(id))) return false;
  return (await ownersOf(tx, channel)).includes(user);
}

/** The chat that an execution answers to, if its conversation is one. */
export async function chatOf(tx: Tx, { conversation, definition }: Execution): Promise<Chat | undefined> {
  const { channels } = tx.settings.config;
  if (definition.steps || !Object.keys(channels).length) return undefined;
  const chat = (await conversations.find(tx, conversation))?.chat;
  return chat && Object.hasOwn(channels, chat.channel) ? chat : undefined;
}

type About = Partial<Pick<Outgoing, "approval_id" | "execution_id">>;

async function add(tx: Tx, chat: Chat, body: OutboxBody, about: About): Promise<void> {
  const { channel, user: recipient } = chat;
  const { approval_id = null, execution_id = null } = about;
  await outbox.append(tx, {
    channel,
    recipient,
    chat,
    body,
    approval_id,
    execution_id,
    sent: 0,
    refs: [],
    created_at: await keptFrom(tx, tx.now),
  });
  tx.signal({ type: "outbox" });
}

/** `of` is the execution whose answer or failure this is. */
export function say(tx: Tx, chat: Chat, said: string, of?: Execution): Promise<void> {
  return add(tx, chat, { kind: "text", text: fitToSend(tx, said) }, { execution_id: of?.id ?? null });
}

function fitToSend(tx: Tx, said: string): string {
  const whole = tx.settings.secrets.mask(said);
  const cut = "\n\n[Cut here. ATN's web page has the rest.]";
  return whole.length > MOST_CHARS ? head(whole, MOST_CHARS) + cut : whole;
}

/** The loop sends a chat its answers. This tells it of an execution that ends without one. */
export async function tellChatOfEnd(tx: Tx, execution: Execution): Promise<void> {
  const { agent_id, status, error } = execution;
  const chat = status !== "completed" && (await chatOf(tx, execution));
  if (chat) await say(tx, chat, `${agent_id} ${status === "killed" ? "was stopped" : "failed"}: ${error}`, execution);
}

/** Passes on a message of the owner's inbox to each channel's owners. */
export async function forwardToChannels(tx: Tx, message: Message): Promise<void> {
  const { kind, quiet, provenance, source_execution } = message;
  const entries = Object.entries(tx.settings.config.channels);
  if (!entries.length || kind === "heartbeat" || quiet || (provenance.forwarded && kind !== "approval")) return;

  const sender = source_execution ? await executions.find(tx, source_execution) : undefined;
  // A chat gets the requests and reminders of its own work, and has had its answer already.
  const isForOwnChat = kind === "approval" || (kind === "post" && provenance.reminded);
  const own = sender && isForOwnChat ? await chatAbove(tx, sender) : undefined;
  if (own) await (kind === "approval" ? ask(tx, own, message, true) : notify(tx, own, message));
  const told = own ?? (sender && kind === "notice" ? await chatOf(tx, sender) : undefined);
  for (const [channel] of entries.filter(([, { inbox }]) => inbox)) {
    for (const user of await ownersOf(tx, channel)) {
      if (told?.channel === channel && told.user === user) continue;
      const chat = { channel, user, id: user };
      await (kind === "approval" ? ask(tx, chat, message, false) : notify(tx, chat, message));
    }
  }
}

/** The chat of an execution, or of the nearest one that waits for it. */
async function chatAbove(tx: Tx, execution: Execution): Promise<Chat | undefined> {
  for (const { id } of [execution, ...execution.lineage.toReversed()]) {
    const above = await executions.find(tx, id);
    const chat = above && (await chatOf(tx, above));
    if (chat) return chat;
  }
  return undefined;
}

function ask(tx: Tx, chat: Chat, { data }: Message, isOwn: boolean): Promise<void> {
  const secret = randomBytes(16).toString("base64url");
  return add(
    tx,
    chat,
    { kind: "request", secret, isOwn },
    { approval_id: (data as { approval_id: number }).approval_id },
  );
}

function notify(tx: Tx, chat: Chat, message: Message): Promise<void> {
  const { source, source_execution, kind, provenance } = message;
  const name = source === SOURCES.runtime ? "ATN" : source;
  const isUntrusted = Boolean(provenance.untrusted) || provenance.guest !== undefined;
  const from = isUntrusted ? `${name} (after reading untrusted text)` : name;
  const text = fitToSend(tx, messageText({ ...message, is_output: provenance.is_output }));
  const execution_id = kind === "notice" ? source_execution : null;
  return add(tx, chat, { kind: "text", text, from, isUntrusted }, { execution_id });
}
