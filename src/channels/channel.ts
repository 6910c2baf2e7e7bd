/** One channel while this node holds its connection: what its listener, its sender and its sign of work share. */
import { messageOf } from "../core/errors.ts";
import { backOff } from "../core/lifecycle.ts";
import { glimpse } from "../core/text.ts";
import * as channels from "../store/channels.ts";
import type { Signal, Store } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";
import { sleep } from "../system/clock.ts";
import { type Service, ServiceError } from "./service.ts";

export interface Channel {
  name: string;
  store: Store;
  service: Service;
  /** Aborts when the daemon stops, the channel's entry changes, or another node has taken over. */
  signal: AbortSignal;
  warn(message: string): void;
}

/** How long to wait after a failure: as the service says, or longer each time. */
export function delayAfter({ store }: Channel, error: unknown, attempt: number): number {
  const asked = error instanceof ServiceError ? error.waitMs : undefined;
  return asked ?? backOff(attempt, 1000, 30_000, store.settings.clock.random());
}

/** Ends early, and quietly, when the signal aborts. */
export function pause({ store, signal }: Pick<Channel, "store" | "signal">, ms: number): Promise<void> {
  return sleep(store.settings.clock, ms, signal).catch(() => {});
}

/** Tries until it works, or the channel stops. */
export async function persist<T>(
  channel: Channel,
  work: () => Promise<T>,
  mayRetry = (_: unknown, __: number) => true,
) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (channel.signal.aborted || !mayRetry(error, attempt)) throw error;
      await pause(channel, delayAfter(channel, error, attempt));
      channel.signal.throwIfAborted();
    }
  }
}

/** Returns the function that is told how one direction fares: an error, or nothing. It stores and logs each change. */
export function healthOf({ name, store, signal, warn }: Channel, key: "receive_problem" | "send_problem") {
  let known: string | null | undefined = key === "send_problem" ? null : undefined;
  return async (error?: unknown): Promise<void> => {
    const said = error === undefined ? "" : glimpse(store.settings.secrets.mask(messageOf(error)), 400);
    const problem = said ? `${said.replace(/\.$/, "")}.` : null;
    if (problem === known || signal.aborted) return;
    if (problem) warn(problem);
    else if (known) warn("It works again.");
    known = problem;
    const changes = { [key]: problem, ...(key === "receive_problem" && { connected: !problem }) };
    await store
      .transact((tx) => channels.update(tx, name, changes), NO_TREE)
      .catch(() => {
        known = undefined;
      });
  };
}

/** Calls `look` now, after each of these hints from the store, and after the milliseconds that it returns. */
export async function follow(channel: Channel, hints: Signal["type"][], look: () => Promise<number | undefined>) {
  const { store, signal } = channel;
  let change = Promise.withResolvers<void>();
  const wake = () => change.resolve();
  const unwatch = store.watch(({ type }) => (type === "missed" || hints.includes(type)) && wake());
  signal.addEventListener("abort", wake);
  for (let failures = 0; !signal.aborted; ) {
    change = Promise.withResolvers();
    let ms: number | undefined;
    try {
      ms = await look();
      failures = 0;
    } catch (error) {
      ms = delayAfter(channel, error, failures++);
    }
    if (ms === 0) continue;
    const cancel = ms === undefined ? undefined : store.settings.clock.after(ms, wake);
    await change.promise;
    cancel?.();
  }
  unwatch();
}
