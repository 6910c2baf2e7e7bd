import { setTimeout as sleep } from "node:timers/promises";

const LONG_MS = 20;
/** Time for another agent's turn, which takes several rounds of the event loop. */
const PAUSE_MS = 50;

/** Goes between two long stretches of work, so that nobody else waits for both. */
export function giveWay(): Promise<void> {
  return sleep(PAUSE_MS);
}

/** Does something that may hold the thread for long, and gives way if it did. */
export async function givingWay<Result>(work: () => Result): Promise<Result> {
  const began = performance.now();
  const result = work();
  if (performance.now() - began > LONG_MS) await giveWay();
  return result;
}
