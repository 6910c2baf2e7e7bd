/** Hosts executions: gives each wake a worker, aborts those whose execution was closed, and fires the timers. */

import { setMaxListeners } from "node:events";
import type { AtnError } from "../core/errors.ts";
import { agentIdOf, backOff } from "../core/lifecycle.ts";
import * as executions from "../store/executions.ts";
import * as pauses from "../store/pauses.ts";
import type { Lease } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { sleep } from "../system/clock.ts";
import { type Background, createBackground } from "./background.ts";
import type { World } from "./context.ts";
import { createTraffic } from "./models/traffic.ts";
import { keptThreads } from "./thread/kept.ts";
import { startTimers } from "./timers.ts";
import { drive } from "./worker.ts";
import { dropMergedWorktrees, dropScratchIfFinished } from "./workspace.ts";

export interface EngineOptions {
  /** Only a host that stays fires schedules and reminders. */
  daemon: boolean;
  /** Whether somebody could answer a request for approval. */
  canAsk(): boolean;
  /** Hears that the store cannot be used. Work is tried again, with back-off, until the engine stops. */
  onFault(error: AtnError): void;
}

export interface Engine {
  /** How many executions it found unfinished. */
  resumed: number;
  /** Resolves when nothing is at work, and nothing will go on without the owner or a schedule. */
  idle(): Promise<void>;
  /** Suspends all work for the next host. */
  stop(): Promise<void>;
}

export async function startEngine(world: World, { daemon, canAsk, onFault }: EngineOptions): Promise<Engine> {
  const { store } = world;
  const { clock } = store.settings;
  const traffic = createTraffic(clock);
  const threads = keptThreads();
  const workers = new Map<string, { controller: AbortController; background: Background }>();
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  let change = Promise.withResolvers<void>();

  function changed(): void {
    change.resolve();
    change = Promise.withResolvers();
  }

  async function workOnce(id: string, lease?: Lease): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    setMaxListeners(0, signal);
    const background = createBackground(signal);
    workers.set(id, { controller, background });
    lease?.lost.addEventListener("abort", () => controller.abort(LET_GO), { signal });
    try {
      const parts = { ...world, signal, hostStopped: stopping.signal, background, traffic, threads, canAsk, onFault };
      do await drive(parts, id, lease);
      while (await background.untilNeeded());
    } finally {
      controller.abort(LET_GO);
      await background.gone();
    }
  }

  async function work(id: string, lease?: Lease): Promise<void> {
    for (let attempt = 0; !stopping.signal.aborted; attempt++) {
      try {
        await workOnce(id, lease);
        break;
      } catch (error) {
        onFault(error as AtnError);
        await sleep(clock, backOff(attempt, 1000, 30_000, clock.random()), stopping.signal).catch(() => {});
      }
    }
    await tidyUp(id);
    workers.delete(id);
    if (!workers.size) changed();
  }

  /** A folder that will not go now goes when its agent is removed. */
  const tidyUp = (id: string) =>
    Promise.allSettled([dropScratchIfFinished(world, agentIdOf(id)), dropMergedWorktrees(world, id)]);

  function onClosed(id: string): void {
    const worker = workers.get(id);
    if (worker) worker.controller.abort(LET_GO);
    else void tidyUp(id);
    if (!workers.size) changed();
  }

  /** Learns from the rows what signals would have told. */
  async function catchUp(): Promise<void> {
    // A worker that starts after this may be for an execution that the read's snapshot does not have yet.
    const ids = [...workers.keys()];
    await store.read(async (tx) => {
      for (const { provider, until } of await pauses.current(tx)) traffic.pause(provider, until);
      traffic.released();
      for (const id of ids) if (!(await executions.findOpen(tx, id))) onClosed(id);
    });
    for (const { background } of workers.values()) background.nudge();
    changed();
  }

  const unwatch = store.watch((signal) => {
    if (signal.type === "released") traffic.released();
    if (signal.type === "pause") traffic.pause(signal.provider, signal.until);
    if (signal.type === "closed") onClosed(signal.execution_id);
    if (signal.type === "woken") workers.get(signal.execution_id)?.background.nudge();
    if (signal.type === "missed") catchUp().catch(onFault);
  });

  await catchUp();
  await store.dispatcher.serve(work);
  const resumed = await store.transact(async (tx) => {
    const ids = await executions.unfinished(tx);
    for (const id of ids) await tx.wake(id);
    return ids.length;
  });
  const stopTimers = startTimers(store, { daemon, onFault, onFired: changed });

  return {
    resumed,
    async idle() {
      while (!stopping.signal.aborted) {
        const next = change.promise;
        const hasWork = await store.read(async (tx) => (await executions.anyRunning(tx)) || timers.anyWake(tx));
        if (!hasWork && !workers.size) return;
        await next;
      }
    },
    async stop() {
      stopping.abort(LET_GO);
      const stopped = [store.dispatcher.stop(), stopTimers()];
      for (const { controller } of workers.values()) controller.abort(LET_GO);
      await Promise.all(stopped);
      unwatch();
      changed();
    },
  };
}

/** One reason for every abort, as making an error for each of thousands of workers is not cheap. */
const LET_GO = new Error("The execution has ended, or ATN is stopping.");
