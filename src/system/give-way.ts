import { setTimeout as sleep } from "node:timers/promises";

const LONG_MS = 20;
/** Time for another agent's turn. One long pause would not do, since a garbage collection can take all of it. */
const PAUSES = { count: 10, ms: 5 };

/** Goes between two long stretches of work, so that nobody else waits for both. */
export async function giveWay(): Promise<void> {
  for (let pause = 0; pause < PAUSES.count; pause++) await sleep(PAUSES.ms);
}

/** Does something that may hold the thread for long, and gives way if it did. */
export async function givingWay<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  const began = performance.now();
  const result = await work();
  if (performance.now() - began > LONG_MS) await giveWay();
  return result;
}
