import { randomUUID } from "node:crypto";
import { lstatSync } from "node:fs";
import { access, constants, open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { inFolder, makeFolder } from "../sandbox/open.ts";
import type { Workspace } from "../sandbox/workspace.ts";
import { createLines } from "../system/lines.ts";
import { requireFile } from "./files.ts";
import { findPath } from "./find-path.ts";

/** A line for each file. Agents share workspaces, and one's edit must not undo another's. */
const inLine = createLines();

/** Gives a file the content that `change` returns, whole or not at all, and one change at a time. */
export async function replaceFile<Change extends { content: Uint8Array }>(
  workspace: Workspace,
  path: string,
  change: (file: string) => Change,
): Promise<Change & { file: string }> {
  const file = await findPath(workspace, "writable", path);
  return inLine(file, async () => {
    const changed = change(file);
    await makeFolder(dirname(file));
    await inFolder(dirname(file), (held) => writeWhole(join(held, basename(file)), path, changed.content));
    return { ...changed, file };
  });
}

/** Never in place, since a file may have other hard links, outside the workspace. */
async function writeWhole(file: string, path: string, content: Uint8Array): Promise<void> {
  const old = lstatSync(file, { throwIfNoEntry: false });
  if (old) requireFile(old, path);
  // A rename would replace even a file that is marked read-only.
  if (old) await access(file, constants.W_OK);
  const draft = join(dirname(file), `.atn-${randomUUID()}.tmp`);
  const handle = await open(draft, "wx", old?.mode);
  try {
    await handle.writeFile(content);
    if (old && process.getuid?.() === 0) await handle.chown(old.uid, old.gid);
    if (old) await handle.chmod(old.mode);
    await handle.sync();
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
}
