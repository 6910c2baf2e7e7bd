import type { Config, WorktreeEntry } from "../../core/config.ts";
import { isInside, locate } from "../../core/places.ts";
import { destination } from "../../sandbox/links.ts";
import type { Repository } from "../../sandbox/repository.ts";

/** The first of the owner's entries that is for this repository. */
export function settingsFor({ worktrees = [] }: Config, { commonDir }: Repository): WorktreeEntry {
  return worktrees.find((entry) => !entry.in || isInside(commonDir, destination(locate(entry.in, "/")))) ?? {};
}
