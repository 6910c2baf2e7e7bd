/** Deleting agents and conversations. A large one goes a share at a time, so that no transaction is long. */

import type { Agent } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import * as attachments from "../store/attachments.ts";
import * as conversations from "../store/conversations.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as expiry from "../store/expiry.ts";
import * as fileTasks from "../store/file-tasks.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { holdAll } from "../store/trees.ts";
import { close } from "./close.ts";

/** Agents and executions together. */
const SHARE = 100;

/** Deletes some of an agent and all beneath it, from the leaves up. Says whether that was the last of it. */
export async function removeShare(tx: Tx, id: string): Promise<boolean> {
  holdAll(tx);
  const top = await agents.find(tx, id);
  const isDone = !top || (await eraseWithin(tx, [top], SHARE)) === 1;
  if (!isDone) await timers.goOnSoon(tx, "removal", id);
  else await attachments.dropUnused(tx);
  return isDone;
}

/** Deletes some of what removed conversations held, their one-shots first. Says whether there was any. */
export async function sweepConversations(tx: Tx): Promise<boolean> {
  holdAll(tx);
  for (const conversation of await conversations.removed(tx)) {
    const oneShots = await agents.oneShotsOf(tx, conversation, SHARE);
    await eraseWithin(tx, oneShots, SHARE);
    if (oneShots.length || (await expiry.eraseConversation(tx, conversation))) return true;
  }
  return (await attachments.dropUnused(tx)) > 0;
}

/** Deletes trees until `limit` rows of agents and executions have gone. Returns how many of the trees are wholly gone. */
export async function eraseWithin(tx: Tx, tops: Agent[], limit: number): Promise<number> {
  holdAll(tx);
  const plain: string[] = [];
  let left = limit;

  async function erase({ id, file, spec, status, idle }: Agent): Promise<boolean> {
    for (const child of await agents.page(tx, { parent_id: id, limit: left })) if (!(await erase(child))) return false;
    // It may have been given work since its tree was stopped.
    if (status !== idle)
      await close(tx, await executions.openOf(tx, id), { status: "killed", error: "Removed.", silent: true });
    if (left > 0) left -= await expiry.eraseHistory(tx, id, left);
    if (left <= 0) return false;
    left--;
    await agents.erase(tx, id);
    emit(tx, "agent.removed", id, {});
    const worktree = spec.workspace === "worktree";
    if (file || worktree) await fileTasks.add(tx, { type: "clear_away", agent_id: id, file, worktree });
    else plain.push(id);
    return true;
  }

  let gone = 0;
  for (const top of tops) if (left > 0 && (await erase(top))) gone++;
  if (left < limit) await reminders.eraseOrphans(tx);
  const [first, ...others] = plain;
  if (first) await fileTasks.add(tx, { type: "clear_away", agent_id: first, file: null, worktree: false, others });
  return gone;
}
