/** A file is replaced by renaming a draft over it, so a crash can leave the draft behind. */
import { readdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { inFolder } from "../sandbox/open.ts";
import { statsAt } from "./versions.ts";

const DRAFT = /^\.atn-[0-9a-f-]{36}\.tmp$/;

/** Leaves those that this process may be writing. A folder that has gone, or cannot be written, is no fault. */
export async function removeDrafts(folder: string): Promise<void> {
  await inFolder(folder, async (held) => {
    for (const name of readdirSync(held).filter((each) => DRAFT.test(each))) {
      const draft = join(held, name);
      if ((statsAt(draft)?.mtimeMs ?? 0) < performance.timeOrigin) unlinkSync(draft);
    }
  }).catch(() => {});
}
