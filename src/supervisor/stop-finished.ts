/** The second half of a kill: stopping the tree's finished one-shots. There may be very many, so it can go in shares. */
import type { Agent } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { hold } from "../store/trees.ts";

const SHARE = 2500;

/** Stops them all, or leaves those of a large tree to `stopShare`. Returns the size of the tree. */
export async function stopFinished(tx: Tx, id: string): Promise<number> {
  const size = await agents.countBeneath(tx, id);
  await (size < SHARE ? agents.stopFinishedBeneath(tx, id, SHARE) : timers.goOnSoon(tx, "kill", id));
  return size;
}

/** Says whether this share was the last. */
export async function stopShare(tx: Tx, id: string, share = SHARE): Promise<boolean> {
  const isDone = (await agents.stopFinishedBeneath(tx, id, share)) < share;
  await (isDone ? timers.clear(tx, id, "kill") : timers.goOnSoon(tx, "kill", id));
  return isDone;
}

/**
 * Does all that is left of any kill that covers an agent, and returns the agent as it then is. Whatever would set an
 * agent going calls this first, so that it finds what it would if the kill had been one transaction.
 */
export async function completeKills(tx: Tx, { id, ancestors }: Agent): Promise<Agent> {
  await hold(tx, id);
  for (const top of [...ancestors, id]) {
    if (await timers.find(tx, top, "kill")) await stopShare(tx, top, Number.MAX_SAFE_INTEGER);
  }
  return agents.get(tx, id);
}
