/** The stored events are the queue of what is to be sent. Each signal has a cursor in it, which one host holds at a time. */

import type { StoredEvent } from "../core/events.ts";
import * as counters from "../store/counters.ts";
import * as events from "../store/events.ts";
import type { Store, Tx } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";
import type { SignalName } from "./settings.ts";

/** The id of the first event that has not been dealt with, or 0 while the signal is off. */
const nextOf = (signal: SignalName) => `telemetry:${signal}`;
/** Until when a host holds the cursor. */
const leaseOf = (signal: SignalName) => `telemetry:${signal}:lease`;

export function openCursor(store: Store, signal: SignalName): Promise<void> {
  return store.transact(async (tx) => {
    await placeOf(tx, signal);
    // Outside a cluster there is one host, so whoever held it is dead.
    if (!store.cluster) await counters.set(tx, leaseOf(signal), 0);
  }, NO_TREE);
}

/** Forgets the place, so that what runs while the signal is off is never sent. */
export async function dropCursor(store: Store, signal: SignalName): Promise<void> {
  const isOpen = await store.read((tx) => counters.get(tx, nextOf(signal)));
  if (isOpen) await store.transact((tx) => counters.set(tx, nextOf(signal), 0), NO_TREE);
}

async function placeOf(tx: Tx, signal: SignalName): Promise<number> {
  const next = (await counters.get(tx, nextOf(signal))) || (await events.newest(tx)) + 1;
  await counters.set(tx, nextOf(signal), next);
  return next;
}

interface Consumer {
  signal: SignalName;
  pageSize: number;
  /** Longer than `take` can last. */
  leaseMs: number;
  /** If it throws, the same events come again. */
  take(page: StoredEvent[]): Promise<void> | void;
}

/** Deals with every event that is due, unless another host is at it. */
export async function consume(store: Store, { signal, pageSize, leaseMs, take }: Consumer): Promise<void> {
  async function claim(tx: Tx) {
    if ((await counters.get(tx, leaseOf(signal))) > tx.now) return undefined;
    const page = await events.page(tx, { after: (await placeOf(tx, signal)) - 1, limit: pageSize });
    const last = page.at(-1);
    if (!last) return undefined;
    const lease = tx.now + leaseMs;
    await counters.set(tx, leaseOf(signal), lease);
    return { page, lease, next: last.id + 1 };
  }

  async function release(tx: Tx, lease: number, next?: number): Promise<void> {
    if ((await counters.get(tx, leaseOf(signal))) !== lease) return;
    await counters.set(tx, leaseOf(signal), 0);
    if (next) await counters.set(tx, nextOf(signal), next);
  }

  const isDue = async (tx: Tx) => (await events.newest(tx)) >= (await counters.get(tx, nextOf(signal)));

  while (await store.read(isDue)) {
    const held = await store.transact(claim, NO_TREE);
    if (!held) return;
    let next: number | undefined;
    try {
      await take(held.page);
      next = held.next;
    } finally {
      await store.transact((tx) => release(tx, held.lease, next), NO_TREE);
    }
    if (held.page.length < pageSize) return;
  }
}
