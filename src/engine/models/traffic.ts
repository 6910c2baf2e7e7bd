/** What the model calls of one process share: each provider's slots and health, and the lines for room in a budget. */

import type { Model } from "../../providers/model.ts";
import { LONGEST_PAUSE_MS } from "../../store/pauses.ts";
import type { Clock } from "../../system/clock.ts";

/** After a model has been given up on, calls that have another choice keep away for this long. */
const COOL_DOWN_MS = 30_000;

/** A place in a line. It is given up when the signal that it was taken with aborts. */
export interface Ticket {
  /** What the line is for. */
  name: string;
  isCalled: boolean;
  /** Resolves when the ticket is next called, or is given up. */
  called(): Promise<undefined>;
  leave(): void;
}

interface Provider {
  inUse: number;
  /** Those that wait for a slot, by tree. A tree that is served goes to the back. */
  trees: Map<string, Set<CallableTicket>>;
  pause?: Span;
}

interface Span {
  from: number;
  until: number;
}

type CallableTicket = Ticket & { call(): void };

function place(name: string, signal: AbortSignal, onLeave: () => void): CallableTicket {
  let wake: ((_: undefined) => void) | undefined;
  let hasLeft = false;
  const ticket: CallableTicket = {
    name,
    isCalled: false,
    called() {
      const { promise, resolve } = Promise.withResolvers<undefined>();
      wake = resolve;
      return hasLeft ? Promise.resolve(undefined) : promise;
    },
    call() {
      ticket.isCalled = true;
      wake?.(undefined);
    },
    leave() {
      if (hasLeft) return;
      hasLeft = true;
      signal.removeEventListener("abort", ticket.leave);
      onLeave();
      wake?.(undefined);
    },
  };
  signal.addEventListener("abort", ticket.leave);
  if (signal.aborted) queueMicrotask(ticket.leave);
  return ticket;
}

export function createTraffic(clock: Clock) {
  const providers = new Map<string, Provider>();
  const budgets = new Map<string, Set<CallableTicket>>();
  const coolDowns = new Map<Model, Span>();

  function stateOf(name: string): Provider {
    const state = providers.get(name) ?? { inUse: 0, trees: new Map() };
    providers.set(name, state);
    return state;
  }

  function handOut(state: Provider, slots: number): void {
    // A map's iterator comes round again to a tree that is put back.
    for (const [tree, line] of state.trees) {
      if (state.inUse >= slots) return;
      const [first] = line;
      state.trees.delete(tree);
      if (!first) continue;
      line.delete(first);
      if (line.size) state.trees.set(tree, line);
      state.inUse++;
      first.call();
    }
  }

  /** One that has not begun yet was set by a clock that has since been put back. */
  function left(span: Span | undefined): number {
    const now = clock.now();
    return span && now >= span.from ? Math.max(0, span.until - now) : 0;
  }

  const pausedFor = (provider: string): number => left(stateOf(provider).pause);

  let changes = 0;

  function callFirst(line: Set<CallableTicket>): void {
    changes++;
    line.values().next().value?.call();
  }

  return {
    /** Lines up for a slot, which is held from when the ticket is called until it is given up. */
    slot({ provider, maxConcurrent }: Model, tree: string, signal: AbortSignal): Ticket {
      const state = stateOf(provider);
      const line = state.trees.get(tree) ?? new Set();
      const ticket = place(provider, signal, () => {
        if (!line.delete(ticket)) state.inUse--;
        handOut(state, maxConcurrent);
      });
      state.trees.set(tree, line.add(ticket));
      handOut(state, maxConcurrent);
      return ticket;
    },

    /** Lines up for room in a budget. The first in line is called whenever there may be more. */
    room(budget: string, signal: AbortSignal): Ticket {
      const line = budgets.get(budget) ?? new Set();
      const ticket = place(budget, signal, () => {
        const [first] = line;
        line.delete(ticket);
        if (!line.size) budgets.delete(budget);
        if (first === ticket) callFirst(line);
      });
      budgets.set(budget, line.add(ticket));
      return ticket;
    },
    hasLine: (budget: string): boolean => budgets.has(budget),
    released(): void {
      changes++;
      for (const line of budgets.values()) callFirst(line);
    },
    /** Goes up whenever there may be more room in some budget. */
    changes: (): number => changes,

    pause(provider: string, until: number): void {
      const from = clock.now();
      if (until > from + pausedFor(provider) && until <= from + 2 * LONGEST_PAUSE_MS)
        stateOf(provider).pause = { from, until };
    },
    pausedFor,
    markDown: (model: Model): void =>
      void coolDowns.set(model, { from: clock.now(), until: clock.now() + COOL_DOWN_MS }),
    isDown: (model: Model): boolean => left(coolDowns.get(model)) > 0,
  };
}

export type Traffic = ReturnType<typeof createTraffic>;
