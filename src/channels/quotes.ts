/** Whether the text that an owner replies to is trusted. What is not known to be their own or their agents' is not. */
import { isDone, once } from "../store/receipts.ts";
import type { Tx } from "../store/store.ts";
import type { IncomingMessage } from "./service.ts";

const keyOf = (channel: string, ref: string) => ["trusted message", channel, ref];

/** For a message that ATN has sent, and that no webhook or guest had a part in. */
export async function markTrusted(tx: Tx, channel: string, ref: string): Promise<void> {
  await once(tx, keyOf(channel, ref), async () => true);
}

export async function isTrustedQuote(tx: Tx, channel: string, { foreign, replyTo }: IncomingMessage): Promise<boolean> {
  if (foreign?.how !== "quoted" || !replyTo) return false;
  return foreign.isSenders || isDone(tx, keyOf(channel, replyTo));
}
