/** Clears away the worktrees whose branches have been merged, and that nobody is using. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { OWNER } from "../../core/definition.ts";
import { isInside, worktreeOf } from "../../core/places.ts";
import { SOURCES } from "../../core/records.ts";
import { glimpse } from "../../core/text.ts";
import { destination } from "../../sandbox/links.ts";
import { repositoryAround, repositoryAt } from "../../sandbox/repository.ts";
import { removeTree } from "../../sandbox/scratch.ts";
import { dropIfMerged, remainsOf, type Saved } from "../../sandbox/worktree.ts";
import { recordOf, type WorktreeRecord } from "../../sandbox/worktree-record.ts";
import * as agents from "../../store/agents.ts";
import * as executions from "../../store/executions.ts";
import type { Store, Tx } from "../../store/store.ts";
import { post } from "../../supervisor/post.ts";
import type { World } from "../context.ts";
import { settingsFor } from "./settings.ts";

const MOST_RUNS = 10_000;
const MOST_NAMED = 5;

/** `ids` are those of the agents that have worktrees. What fails now is tried again after the next run. */
export async function sweep({ store }: World, executionId: string, ids: string[]): Promise<void> {
  const { home, config } = store.settings;
  const ended = await store.read((tx) => executions.find(tx, executionId));
  if (!ended || ended.ended_at === null || ended.started_by) return;
  const repository = repositoryAround(destination(resolve(home, ended.place.root)), destination(home));
  if (!repository || settingsFor(config, repository).keep) return;

  const pathOf = (id: string) => resolve(home, worktreeOf(id).path);
  const recorded = ids.flatMap((id) => {
    const record = recordOf(pathOf(id));
    return record ? [{ id, path: pathOf(id), ...record, base: resolve(home, record.base) }] : [];
  });
  // A worktree stays for as long as one that was made from it does, so those are looked at first.
  async function visit(worktree: (typeof recorded)[number]): Promise<void> {
    const { id, path } = worktree;
    waiting.delete(worktree);
    const madeFromIt = recorded.filter(({ base }) => isInside(base, path));
    for (const other of madeFromIt) if (waiting.has(other)) await visit(other);
    if (madeFromIt.some((other) => existsSync(other.path))) return;
    // A crash may have left them.
    if (!existsSync(path)) await removeTree(remainsOf(path));
    if (repositoryAt(destination(path))?.commonDir !== repository?.commonDir) return;
    await dropIfUnused(store, id, worktree).catch(() => {});
  }
  const waiting = new Set(recorded);
  for (const worktree of waiting) await visit(worktree);
}

async function dropIfUnused(store: Store, id: string, worktree: WorktreeRecord & { path: string }) {
  const before = await store.read((tx) => lastUse(tx, id, worktree.path));
  if (before === undefined) return;
  const { branch } = worktreeOf(id);
  await dropIfMerged({ ...worktree, branch }, async (step) => {
    // In a transaction of its tree, so that work which begins after it finds no worktree, and makes a new one.
    const saved = await store.transact(
      async (tx) => ((await lastUse(tx, id, worktree.path)) === before ? step() : undefined),
      id,
    );
    if (saved?.files || saved?.ref) await store.transact((tx) => tellOwner(tx, branch, saved));
  });
}

function tellOwner(tx: Tx, branch: string, { files, ref }: Saved) {
  const names = files?.paths.slice(0, MOST_NAMED).map((path) => glimpse(path, 80)) ?? [];
  const more = files && files.paths.length > MOST_NAMED ? ", …" : "";
  const content = [
    `The branch ${branch} was merged, and has been removed with its worktree.`,
    ref && `Its own commits are kept as ${ref}.`,
    files && `The ignored files that were made or changed there are in ${files.folder}: ${names.join(", ")}${more}`,
  ];
  const info = { agent_id: OWNER, source: SOURCES.runtime, kind: "alarm", type: "info", priority: "normal" } as const;
  return post(tx, { ...info, content: content.filter(Boolean).join(" "), provenance: { origin: "agent", hops: 0 } });
}

/** Names the last execution in a worktree that is finished with. An agent that lasts never is finished with its own. */
async function lastUse(tx: Tx, id: string, path: string): Promise<string | undefined> {
  const runs = await executions.openRoots(tx, MOST_RUNS);
  if (runs.some(({ place }) => isInside(resolve(tx.settings.home, place.root), path))) return undefined;
  const agent = await agents.find(tx, id);
  if (!agent) return "";
  if (!agent.one_shot || (await executions.openBeneath(tx, id)).length) return undefined;
  const [last] = await executions.history(tx, id, 1);
  // The run that it worked for may still read its files, or send it more to do.
  return runs.some((run) => run.id === last?.lineage[0]?.id) ? undefined : (last?.id ?? "");
}
