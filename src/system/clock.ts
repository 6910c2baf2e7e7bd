/** Time and chance, passed in so that tests can move the one and seed the other. */
export interface Clock {
  now(): number;
  /** Milliseconds since some moment. Setting the clock does not change them, and they may stand still during sleep. */
  steady(): number;
  /** Calls `fire` once, after `ms`. Returns the function that cancels it. */
  after(ms: number, fire: () => void): () => void;
  /** A number from 0 up to, but not including, 1. */
  random(): number;
}

export const systemClock: Clock = {
  now: Date.now,
  steady: () => performance.now(),
  random: Math.random,
  after(ms, fire) {
    // Node fires a longer timer at once.
    const timer = setTimeout(fire, Math.min(ms, 2 ** 31 - 1));
    return () => clearTimeout(timer);
  },
};

/** Returns a function that gives the most time that can have passed, whether the clock was put back or the machine slept. */
export function stopwatch(clock: Clock): () => number {
  const [now, steady] = [clock.now(), clock.steady()];
  return () => Math.max(clock.now() - now, clock.steady() - steady);
}

const LONGEST_TICK_MS = 1000;

/**
 * Like `clock.after`, but counts only time in which this process is awake: a pause of any length, as by SIGSTOP or a
 * laptop's sleep, counts as one short tick. Use it for every limit on how long something else may take.
 */
export function timeout(clock: Clock, ms: number, fire: () => void): () => void {
  const tick = Math.min(Math.ceil(ms / 10), LONGEST_TICK_MS);
  let cancel: () => void;
  function wait(left: number): void {
    cancel = left > tick ? clock.after(tick, () => wait(left - tick)) : clock.after(left, fire);
  }
  wait(ms);
  return () => cancel();
}

/** `AbortSignal.timeout` by the same rule. Call `cancel` when the work is done. */
export function timeoutSignal(clock: Clock, ms: number): { signal: AbortSignal; cancel(): void } {
  const controller = new AbortController();
  const cancel = timeout(clock, ms, () => controller.abort(new DOMException("It timed out.", "TimeoutError")));
  return { signal: controller.signal, cancel };
}

export function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      cancel();
      reject(signal.reason);
    };
    const cancel = clock.after(ms, () => {
      signal.removeEventListener("abort", abort);
      resolve();
    });
    signal.addEventListener("abort", abort, { once: true });
  });
}
