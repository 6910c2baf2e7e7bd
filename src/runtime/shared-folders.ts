/** Nodes must share their workspaces. This keeps an agent out of a folder that only has the same path as its own. */

import { mkdir, stat } from "node:fs/promises";
import { AtnError } from "../core/errors.ts";
import { storedPath } from "../core/places.ts";
import type { Sandbox, Workspace } from "../sandbox/workspace.ts";
import * as folders from "../store/folders.ts";
import type { Store, Tx } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";

const RECHECK_MS = 1000;
const MOST_REMEMBERED = 1000;

export function onSharedFolders(sandbox: Sandbox, store: Store, node: string): Sandbox {
  const { home, clock } = store.settings;
  /** When each folder was last found fit to read. An agent reads many files in a row, and each check is a round trip. */
  const passed = new Map<string, number>();

  async function check(root: string, writes: boolean): Promise<void> {
    if (!writes && Math.abs(clock.now() - (passed.get(root) ?? 0)) < RECHECK_MS) return;
    const path = storedPath(root, home);
    if (writes && path !== root) await mkdir(root, { recursive: true });
    // A network file system gives every client the same inode number. A copy has another.
    const inode = await stat(root, { bigint: true }).then(
      ({ ino }) => String(ino),
      () => undefined,
    );
    async function isKnown(tx: Tx): Promise<boolean> {
      const known = await folders.find(tx, path);
      if (!known || known.inode === inode || known.node === node) return known?.inode === inode;
      const advice = `Nodes must share it. If it was replaced on purpose, run \`atn cluster forget ${path}\`.`;
      throw new AtnError(
        "refused",
        `On ${node}, the workspace ${path} is not the folder that ${known.node} has worked in. ${advice}`,
      );
    }
    const isSame = await store.read(isKnown);
    if (passed.size >= MOST_REMEMBERED) passed.clear();
    passed.set(root, clock.now());
    if (isSame || !writes || !inode) return;
    await store.transact(async (tx) => (await isKnown(tx)) || folders.set(tx, { path, inode, node }), NO_TREE);
  }

  function checked(workspace: Workspace): Workspace {
    const { root } = workspace;
    let reading: Promise<void> | undefined;
    let writing: Promise<void> | undefined;
    function before(writes: boolean): Promise<void> {
      if (writes) writing ??= check(root, true);
      reading ??= writing ?? check(root, false);
      return writing ?? reading;
    }
    return {
      ...workspace,
      readable: (path) => before(false).then(() => workspace.readable(path)),
      writable: (path) => before(true).then(() => workspace.writable(path)),
      run: (command) => before(true).then(() => workspace.run(command)),
    };
  }

  return { ...sandbox, open: (policy) => checked(sandbox.open(policy)) };
}
