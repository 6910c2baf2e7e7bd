/** Work on files that a transaction has called for. */
import { resolve } from "node:path";
import { OWNER } from "../core/definition.ts";
import { worktreeOf } from "../core/places.ts";
import { type FileTask, SOURCES } from "../core/records.ts";
import { agentFileOf, deleteAgentFile, draftAgentFile, writeDraft } from "../definitions/write.ts";
import type { World } from "../engine/context.ts";
import { dropWorktree } from "../sandbox/worktree.ts";
import * as agents from "../store/agents.ts";
import * as fileTasks from "../store/file-tasks.ts";
import * as seenFiles from "../store/seen-files.ts";
import type { Tx } from "../store/store.ts";
import { post } from "../supervisor/post.ts";

type Record = (tx: Tx) => Promise<unknown>;

/** Returns those that failed, which stay for the next time. */
export async function doFileTasks(world: World): Promise<{ task: FileTask; error: unknown }[]> {
  const failed: { task: FileTask; error: unknown }[] = [];
  const records: Record[] = [];
  const { store } = world;
  for (const { id, task } of await store.read(fileTasks.pending)) {
    try {
      const record = await doFileTask(world, task);
      records.push(async (tx) => [await record?.(tx), await fileTasks.done(tx, id)]);
    } catch (error) {
      failed.push({ task, error });
    }
  }
  await Promise.all(records.map((record) => store.transact(record)));
  return failed;
}

async function doFileTask({ store, sandbox }: World, task: FileTask): Promise<Record | undefined> {
  const { home } = store.settings;
  const id = task.agent_id;
  if (task.type === "write_file") {
    await store.transact((tx) => writeFirstFile(tx, id));
    return undefined;
  }

  // The owner may have made a new agent of this id since.
  const heir = await store.read((tx) => agents.find(tx, id));
  if (task.file && task.file !== heir?.file) await deleteAgentFile(home, task.file);
  for (const each of [id, ...(task.others ?? [])]) await sandbox.forget(each);
  if (!task.worktree) return undefined;
  const { path, branch } = worktreeOf(id);
  const { kept: content } = await dropWorktree({ path: resolve(home, path), branch });
  const info = { agent_id: OWNER, source: SOURCES.runtime, kind: "alarm", type: "info", priority: "normal" } as const;
  return content ? (tx) => post(tx, { ...info, content, provenance: { origin: "agent", hops: 0 } }) : undefined;
}

/** In a transaction, so that no change to the agent falls between the reading of its row and the writing of its file. */
async function writeFirstFile(tx: Tx, id: string): Promise<void> {
  const { home } = tx.settings;
  const agent = await agents.find(tx, id);
  if (!agent) return;
  // A file that is there already, from a crash or from the owner, stays as it is, and the reload takes it in.
  let file = agent.file ?? agentFileOf(home, id);
  if (!file) {
    const draft = await draftAgentFile(home, id, undefined, agent.spec, { mayRead: () => false });
    await writeDraft(home, draft);
    file = draft.path;
  }
  await agents.update(tx, id, { file, has_file: true });
  await seenFiles.set(tx, tx.node, id, "");
}
