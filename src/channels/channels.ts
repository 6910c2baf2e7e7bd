/** Keeps each channel of the config connected while a daemon runs. In a cluster, one node holds each. */

import { missingVariable } from "../core/channels.ts";
import type { ChannelEntry, Environment } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import * as channels from "../store/channels.ts";
import type { Store, Tx } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";
import { serially } from "../system/serially.ts";
import { type Channel, pause } from "./channel.ts";
import { createHttp } from "./http.ts";
import { openService } from "./open.ts";
import { listen } from "./receive.ts";
import { sendOutbox } from "./send.ts";
import { showWork } from "./working.ts";

const LEASE_MS = 15_000;
const RENEW_MS = 4000;
/** At a stop, a piece in flight has this long to arrive and be recorded, so that it is not sent again. */
const GRACE_MS = 3000;

export interface Channels {
  /** Starts, restarts and stops channels, until they are as the config has them. */
  sync(): Promise<void>;
  stop(): Promise<void>;
}

export function createChannels(store: Store, env: Environment, onWarning: (message: string) => void): Channels {
  const running = new Map<string, { key: string; stop: AbortController; done: Promise<void> }>();
  let isStopped = false;

  const sync = serially(async () => {
    const wanted = new Map(isStopped ? [] : Object.entries(store.settings.config.channels));
    const stale = [...running].filter(([name, { key }]) => key !== connectionKey(wanted.get(name)));
    for (const [, { stop }] of stale) stop.abort();
    for (const [name, { done }] of stale) await done.then(() => running.delete(name));
    for (const [name, entry] of wanted) {
      if (running.has(name)) continue;
      const stop = new AbortController();
      const warn = (message: string) => onWarning(store.settings.secrets.mask(`Channel ${name}: ${message}`));
      const done = keep({ name, store, warn, signal: stop.signal }, entry, env).catch((error) =>
        warn(messageOf(error)),
      );
      running.set(name, { key: connectionKey(entry), stop, done });
    }
    // What waits for an owner who has been taken off is dropped.
    store.signal({ type: "outbox" });
  });

  return {
    sync,
    stop() {
      isStopped = true;
      return sync();
    },
  };
}

/** The other settings are read at each use. */
function connectionKey(entry: ChannelEntry | undefined): string {
  return JSON.stringify({ ...entry, agent: null, owners: null, groups: null, inbox: null });
}

/** Serves the channel whenever this node has its lease. */
async function keep(parts: Omit<Channel, "service">, entry: ChannelEntry, env: Environment): Promise<void> {
  const { name, store, signal, warn } = parts;
  const missing = missingVariable(entry);
  if (missing) return warn(missing);

  async function mayHold(tx: Tx): Promise<boolean> {
    const state = await channels.find(tx, name);
    return !store.cluster || !state || state.holder === tx.node || state.held_until <= tx.now;
  }
  async function hold(tx: Tx, changes = {}): Promise<boolean> {
    if (!(await mayHold(tx))) return false;
    await channels.update(tx, name, { holder: tx.node, held_until: store.cluster ? tx.now + LEASE_MS : 0, ...changes });
    return true;
  }
  async function take(): Promise<boolean> {
    const afresh = { connected: false, receive_problem: null, send_problem: null };
    return (await store.read(mayHold)) && store.transact((tx) => hold(tx, afresh), NO_TREE);
  }
  async function renew(held: AbortSignal, lost: AbortController): Promise<void> {
    for (
      await pause({ store, signal: held }, RENEW_MS);
      !held.aborted;
      await pause({ store, signal: held }, RENEW_MS)
    ) {
      // While the store is out of reach, this node can neither store nor send, so it need not let go.
      if (!(await store.transact(hold, NO_TREE).catch(() => true))) lost.abort();
    }
  }

  for (; !signal.aborted; await pause(parts, RENEW_MS)) {
    if (!(await take().catch(() => false))) continue;
    const lost = new AbortController();
    const held = AbortSignal.any([signal, lost.signal]);
    const renewing = store.cluster && renew(held, lost);
    await serve({ ...parts, signal: held }, entry, env).finally(() => lost.abort());
    await renewing;
    const release = async (tx: Tx) =>
      (await channels.find(tx, name))?.holder === tx.node && hold(tx, { held_until: 0 });
    if (store.cluster) await store.transact(release, NO_TREE).catch(() => {});
  }
}

async function serve(parts: Omit<Channel, "service">, entry: ChannelEntry, env: Environment): Promise<void> {
  const http = createHttp(env, parts.store.settings.clock);
  const channel = { ...parts, service: await openService(entry, http) };
  let grace: NodeJS.Timeout | undefined;
  parts.signal.addEventListener("abort", () => {
    grace = setTimeout(http.close, GRACE_MS).unref();
  });
  await Promise.all([listen(channel), sendOutbox(channel), showWork(channel)]);
  clearTimeout(grace);
  await http.close();
}
