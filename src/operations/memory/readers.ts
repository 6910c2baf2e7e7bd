/** Gathers the rows that the rules of `core/memory.ts` are applied to. */
import { resolve } from "node:path";
import type { Reader } from "../../core/memory.ts";
import { isInside, storedPath, worktreeOf } from "../../core/places.ts";
import type { Execution, Place } from "../../core/records.ts";
import * as executions from "../../store/executions.ts";
import { untrustedFrom } from "../../store/memories.ts";
import type { Tx } from "../../store/store.ts";
import { workspaceOfRun } from "../../supervisor/approvals.ts";

/** A git worktree counts as the folder that it was made from. */
export function folderOf({ settings: { home } }: Tx, { base, root }: Place): string {
  return storedPath(resolve(home, base ?? root), home);
}

export async function readerOf(tx: Tx, execution: Execution): Promise<Reader> {
  const { agent_id, conversation, provenance, lineage, place } = execution;
  if (provenance.guest !== undefined) {
    const top = lineage[0] && (await executions.find(tx, lineage[0].id));
    const isGuests = top?.provenance.guest === provenance.guest;
    return { is: "guest", agent_id, conversation: isGuests ? top.conversation : conversation };
  }
  const isUntrusted = provenance.untrusted || (await hasHeardWebhook(tx, execution));
  const folder = folderOf(tx, place);
  const { home } = tx.settings;
  const isInWorktree = isInside(resolve(home, folder), resolve(home, worktreeOf("").path));
  return {
    is: isUntrusted ? "untrusted" : "trusted",
    agent_id,
    workspace: isInWorktree ? await workspaceOfRun(tx, execution) : folder,
  };
}

/** A model goes on seeing what a webhook said after the execution that read it has ended, and may pass it down. */
async function hasHeardWebhook(tx: Tx, execution: Execution): Promise<boolean> {
  for (const each of [execution, ...(await Promise.all(execution.lineage.map(({ id }) => executions.find(tx, id))))]) {
    if (each && Number.isFinite(await untrustedFrom(tx, each.conversation))) return true;
  }
  return false;
}
