import { resolve } from "node:path";
import { worktreeOf } from "../core/places.ts";
import type { WorktreeState } from "../core/records.ts";
import type { Policy, Workspace } from "../sandbox/workspace.ts";
import { worktreeState } from "../sandbox/worktree.ts";
import { recordedWorktrees } from "../sandbox/worktree-record.ts";
import * as agents from "../store/agents.ts";
import type { Grant } from "../supervisor/authority.ts";
import type { WorkerContext, World } from "./context.ts";

function worktreeFor({ execution, store }: WorkerContext) {
  const { base } = execution.place;
  return base ? { base: resolve(store.settings.home, base), branch: worktreeOf(execution.agent_id).branch } : undefined;
}

/** The machine as an execution may see it now. `reach` is what one call or hook may do beyond its grant. */
export function workspaceOf(
  worker: WorkerContext,
  { within, readOnly, network }: Grant,
  reach: Partial<Policy> = {},
): Workspace {
  const { agent_id, place, provenance, authors } = worker.execution;
  // An agent that serves many guests has a scratch folder for each.
  const agentId = provenance.guest === undefined || authors.length ? agent_id : `${agent_id}/${provenance.guest}`;
  const root = resolve(worker.store.settings.home, place.root);
  return worker.sandbox.open({
    agentId,
    root,
    within,
    readOnly,
    network,
    worktree: worktreeFor(worker),
    loopback: worker.background.isUsed ? worker.signal : undefined,
    ...reach,
  });
}

/** The same, once its git worktree is there, if it has one. */
export async function prepareWorkspace(
  worker: WorkerContext,
  grant: Grant,
  reach?: Partial<Policy>,
): Promise<Workspace> {
  const workspace = workspaceOf(worker, grant, reach);
  const worktree = worktreeFor(worker);
  if (!worktree) return workspace;
  const { readyWorktree } = await import("./worktrees/ready.ts");
  await readyWorktree(worker, { ...worktree, path: workspace.root }, (reach) => workspaceOf(worker, grant, reach));
  return workspace;
}

/** What is committed in the execution's worktree and what is not, for its parent. Nothing if git cannot say. */
export async function lookAtWorktree(worker: WorkerContext): Promise<WorktreeState | undefined> {
  const worktree = worktreeFor(worker);
  const path = resolve(worker.store.settings.home, worker.execution.place.root);
  return worktree && worktreeState({ ...worktree, path }).catch(() => undefined);
}

/** A one-shot that has finished no longer needs its temporary files. */
export async function dropScratchIfFinished({ store, sandbox }: World, agentId: string): Promise<void> {
  if (!sandbox.hasScratch(agentId)) return;
  const agent = await store.read((tx) => agents.find(tx, agentId));
  if (agent?.one_shot && agent.status === agent.idle) await sandbox.dropScratch(agentId);
}

/** When a run ends, the worktrees of its repository go if they have been merged. */
export async function dropMergedWorktrees(world: World, executionId: string): Promise<void> {
  const ids = recordedWorktrees(world.store.settings.home);
  if (ids.length) await (await import("./worktrees/sweep.ts")).sweep(world, executionId, ids);
}
