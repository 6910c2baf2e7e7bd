/** The folder in which a task is done. */
import { cp, mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { AtnError, messageOf } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { statOf } from "../definitions/disk.ts";
import { destination } from "../sandbox/links.ts";
import type { Task } from "./suite.ts";

/** Fills a new folder. The suite's own file is not copied, since its checks hold the answers. */
export async function makeFolder({ name, folder, files = {} }: Task, suitePath: string, work: string): Promise<void> {
  try {
    await mkdir(work, { recursive: true });
    if (folder) {
      const from = await realpath(folder);
      const suite = await realpath(suitePath);
      // The `.git` file of a worktree would send commits to the original's repository.
      const isGitLink = (path: string) => path === join(from, ".git") && !statOf(path)?.isDirectory();
      const filter = (path: string) => path !== suite && !isGitLink(path);
      await cp(from, work, { recursive: true, verbatimSymlinks: true, filter });
    }
    for (const [path, text] of Object.entries(files)) await write(work, path, text);
  } catch (cause) {
    throw new AtnError("invalid", `The folder of the task "${name}" cannot be made: ${messageOf(cause)}`, { cause });
  }
}

async function write(work: string, path: string, text: string): Promise<void> {
  const parent = destination(dirname(join(work, path)));
  if (!isInside(parent, work)) throw new Error(`${path} lies behind a link that leads out of it.`);
  const file = join(parent, basename(path));
  await mkdir(parent, { recursive: true });
  // A copied link is replaced, not written through.
  await rm(file, { force: true });
  await writeFile(file, text, { mode: text.startsWith("#!") ? 0o777 : 0o666 });
}
