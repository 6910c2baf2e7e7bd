import { setImmediate as nextTick } from "node:timers/promises";

export function seeded(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** A clock that moves only when it is told to. */
export function manualClock(start = "2030-01-07T12:00:00Z", seed = 1) {
  let now = Date.parse(start);
  let jumped = 0;
  const timers = new Set<{ due: number; fire: () => void }>();
  const earliest = () => [...timers].reduce((a, b) => (a && a.due <= b.due ? a : b), undefined);

  return {
    now: () => now,
    steady: () => now - jumped,
    random: seeded(seed),
    /** Those that are set and have not fired. */
    timers,
    after(ms, fire) {
      const timer = { due: now + ms, fire };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    /** Fires the next timer, if it is due by `limit`, and says whether there was one. */
    step(limit = Number.POSITIVE_INFINITY) {
      const timer = earliest();
      if (!timer || timer.due > limit) return false;
      timers.delete(timer);
      now = Math.max(now, timer.due);
      timer.fire();
      return true;
    },
    /** Moves on and fires nothing, as when a machine is off. */
    skip(ms) {
      now += ms;
    },
    /** Sets the time of day forward or back. Timers go by the time that passes, and keep what is left of theirs. */
    jump(ms) {
      now += ms;
      jumped += ms;
      for (const timer of timers) timer.due += ms;
    },
    /** Moves on, and lets `settle` pass after each timer. */
    async advance(ms, settle = nextTick) {
      const end = now + ms;
      do await settle();
      while (this.step(end));
      now = end;
    },
  };
}
