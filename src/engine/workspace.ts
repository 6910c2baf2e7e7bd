import { resolve } from "node:path";
import { worktreeOf } from "../core/places.ts";
import type { Execution, Output, WorktreeState } from "../core/records.ts";
import type { Policy, Workspace } from "../sandbox/workspace.ts";
import { ensureWorktree, worktreeState } from "../sandbox/worktree.ts";
import * as agents from "../store/agents.ts";
import type { Tx } from "../store/store.ts";
import type { Grant } from "../supervisor/authority.ts";
import { close } from "../supervisor/close.ts";
import { ENDED, type Move, type WorkerContext, type World } from "./context.ts";

function worktreeFor({ execution, store }: WorkerContext) {
  const { base } = execution.place;
  return base ? { base: resolve(store.settings.home, base), branch: worktreeOf(execution.agent_id).branch } : undefined;
}

/** The machine as an execution may see it now. `reach` is what one call may do on the network, beyond its grant. */
export function workspaceOf(
  run: WorkerContext,
  { within, readOnly, network }: Grant,
  reach: Partial<Policy> = {},
): Workspace {
  const { agent_id: agentId, place } = run.execution;
  const root = resolve(run.store.settings.home, place.root);
  return run.sandbox.open({
    agentId,
    root,
    within,
    readOnly,
    network,
    worktree: worktreeFor(run),
    ...reach,
  });
}

/** The same, once its git worktree is there, if it has one. */
export async function prepareWorkspace(run: WorkerContext, grant: Grant): Promise<Workspace> {
  const workspace = workspaceOf(run, grant);
  const worktree = worktreeFor(run);
  if (worktree) await ensureWorktree({ ...worktree, path: workspace.root });
  return workspace;
}

/**
 * Completes an execution. One in a worktree first takes a look at it, so that its parent learns what is committed.
 * That is slow, so the caller is asked again afterwards, and may by then have a new message to read instead.
 */
export function completer(
  run: WorkerContext,
): (tx: Tx, execution: Execution, output: Output | undefined, silent?: boolean) => Promise<Move> {
  const worktree = worktreeFor(run);
  const path = resolve(run.store.settings.home, run.execution.place.root);
  let look: { at: number | undefined; state: WorktreeState | undefined } | undefined;
  return async (tx, execution, output, silent) => {
    const at = execution.progress.last_turn_at;
    if (worktree && output && (!look || look.at !== at)) {
      return async () => {
        look = { at, state: await worktreeState({ ...worktree, path }).catch(() => undefined) };
        return undefined;
      };
    }
    const whole = output && look?.state ? { ...output, worktree: look.state } : output;
    await close(tx, [execution], { status: "completed", output: whole, silent });
    return ENDED;
  };
}

/** A one-shot that has finished no longer needs its temporary files. */
export async function dropScratchIfFinished({ store, sandbox }: World, agentId: string): Promise<void> {
  if (!sandbox.hasScratch(agentId)) return;
  const agent = await store.read((tx) => agents.find(tx, agentId));
  if (agent?.one_shot && agent.status === agent.idle) await sandbox.dropScratch(agentId);
}
