/** Listens on a channel. What comes is stored, with a receipt that makes it count once, before it is confirmed. */
import { type Chat, PAIRING_CODE, PAIRING_MS } from "../core/channels.ts";
import { isRefusal, messageOf, StoreError } from "../core/errors.ts";
import { ATTACHED } from "../core/message-size.ts";
import type { Attachment } from "../core/records.ts";
import { fingerprint, glimpse } from "../core/text.ts";
import { readAttachments } from "../operations/attachments.ts";
import * as approvals from "../store/approvals.ts";
import * as channels from "../store/channels.ts";
import * as outbox from "../store/outbox.ts";
import { once } from "../store/receipts.ts";
import type { Tx } from "../store/store.ts";
import { isOwners, say } from "../supervisor/outbox.ts";
import { abortable } from "../system/abortable.ts";
import { type Channel, delayAfter, healthOf, pause, persist } from "./channel.ts";
import { deliver, type Files } from "./deliver.ts";
import { choiceFor, rowIn } from "./requests.ts";
import { type IncomingFile, type IncomingMessage, isFinal, type Listener, type Press } from "./service.ts";

/** Everything after a message waits for its files, so a download is given up in the end. */
const DOWNLOAD_ATTEMPTS = 6;

export async function listen(channel: Channel): Promise<void> {
  const { name, store, service, signal } = channel;
  const report = healthOf(channel, "receive_problem");
  let failures = 0;
  const listener: Listener = {
    onConnected() {
      failures = 0;
      void report();
    },
    privateChats: (since) => store.read((tx) => channels.privateChats(tx, name, since)),
    receive(incoming) {
      const take = () => (incoming.kind === "press" ? takePress(channel, incoming) : takeMessage(channel, incoming));
      return persist(channel, take, (error) => error instanceof StoreError);
    },
  };
  while (!signal.aborted) {
    const error = await service.listen(listener, signal).catch((error: unknown) => error ?? "The connection failed");
    if (error) await report(error);
    await pause(channel, delayAfter(channel, error, failures++));
  }
}

async function takeMessage(channel: Channel, message: IncomingMessage): Promise<undefined> {
  const { name, store } = channel;
  const chat = { ...message.from, channel: name };
  // Telegram sends a link's code after /start, and a phone may capitalise it.
  const word = message.text
    .trim()
    .toLowerCase()
    .replace(/^\/start\s+|^`|`$/g, "");
  const code = PAIRING_CODE.test(word) ? word : undefined;
  const mayPair = (tx: Tx) => code !== undefined && !chat.isGroup && isGoodCode(tx, name, code);
  // A stranger costs one read, and gets no answer.
  if (!(await store.read(async (tx) => (await isOwners(tx, chat)) || mayPair(tx)))) return;
  const files = await fetchFiles(channel, code ? [] : message.files);

  async function take(tx: Tx): Promise<void> {
    if (await mayPair(tx)) {
      await channels.update(tx, name, { code_hash: null });
      await channels.pair(tx, name, chat.user);
      tx.afterCommit(() => channel.warn(`The user ${chat.user} has paired, and is an owner.`));
      return say(tx, chat, "Paired. You are the owner here, so write whenever you like. /help lists the commands.");
    }
    if (!(await isOwners(tx, chat))) return;
    if (code) return say(tx, chat, "You are paired already.");
    try {
      await tx.savepoint(() => deliver(tx, chat, message, files));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await say(tx, chat, `Your message was not delivered. ${error.message}`);
    }
  }
  await store.transact((tx) => once(tx, ["channel", name, message.id], () => take(tx).then(() => true)));
}

async function isGoodCode(tx: Tx, name: string, code: string): Promise<boolean> {
  const state = await channels.find(tx, name);
  if (state?.code_hash !== fingerprint(code)) return false;
  // A code from a clock that has since been put back does not live until that time comes again.
  return state.code_until > tx.now && state.code_until - tx.now < 2 * PAIRING_MS;
}

async function fetchFiles(channel: Channel, files: IncomingFile[]): Promise<Files> {
  const attachments: Attachment[] = [];
  const problems: string[] = [];
  const mayRetry = (error: unknown, attempt: number) => !isFinal(error) && attempt < DOWNLOAD_ATTEMPTS - 1;
  let room = ATTACHED.bytes;
  for (const { name: given, size = 0, download } of files) {
    const name = glimpse(given.toWellFormed().replace(/\p{Cc}/gu, " ")) || "file";
    try {
      const fits = size <= room && attachments.length < ATTACHED.count;
      const bytes = fits && (await persist(channel, () => abortable(download(), channel.signal), mayRetry));
      if (!bytes || bytes.length > room) throw new Error("a message may have up to 20 files, of 18 MiB in all");
      attachments.push(...(await readAttachments({ attachments: [{ name, data: bytes.toString("base64") }] })));
      room -= bytes.length;
    } catch (error) {
      channel.signal.throwIfAborted();
      problems.push(isRefusal(error) ? error.message : `Cannot attach ${name}: ${messageOf(error)}.`);
    }
  }
  return { attachments, problems };
}

/** A press needs no receipt, since a request can be answered only once. */
async function takePress({ name, store }: Channel, { from, data, ref }: Press): Promise<string | undefined> {
  const chat: Chat = { ...from, channel: name };
  const id = rowIn(data);

  async function meaning(tx: Tx) {
    if (!(await isOwners(tx, chat))) return "Only the owner can answer.";
    const row = id ? await outbox.find(tx, id) : undefined;
    const approval = row?.channel === name && row.approval_id ? await approvals.find(tx, row.approval_id) : undefined;
    const choice = row && approval?.status === "pending" && choiceFor(row, approval, data);
    return choice ? { row, choice } : "This request no longer waits for an answer.";
  }

  const seen = await store.read(meaning);
  if (typeof seen === "string") return seen;
  return store.transact(async (tx) => {
    const meant = await meaning(tx);
    if (typeof meant === "string") return meant;
    const { row, choice } = meant;
    // A crash may have come before this message's sending was recorded.
    if (ref) await outbox.update(tx, row.id, { refs: [...new Set([...row.refs, ref])] });
    await choice.choose(tx);
    return undefined;
  });
}
