import { join } from "node:path";
import { isInside } from "../core/places.ts";
import { lastingEntries, othersGitDirs, repositoriesIn, settingsOf, writtenByCommit } from "./git-reach.ts";
import { type Machine, mayRead, type Reach } from "./reach.ts";
import type { Before } from "./tidy.ts";

export interface ShellReach extends Reach {
  before: Before;
}

/** Fits a reach to git. The file tools need none of this, as they never write in a `.git`. */
export async function forShell(reach: Reach, { home, userHome }: Machine): Promise<ShellReach> {
  const { root } = reach;
  const repositories = reach.writable.includes(root)
    ? await repositoriesIn(root, (folder) => mayRead(reach, folder))
    : [];
  const [hidden, shown, writable] = [[...reach.hidden], [...reach.shown], [...reach.writable]];
  const sealed = repositories.flatMap((found) => [...settingsOf(found, userHome), ...othersGitDirs(found, root)]);

  const own = repositories.find(({ top, commonDir }) => top === root && shown.includes(commonDir));
  const outside = own ? writtenByCommit(own, home) : [];
  writable.push(...outside);
  if (own && outside.length > 1) {
    // Git takes this lock to end a commit or a rebase. Linux cannot allow one new file, so there the folder becomes
    // a throwaway one, with its entries put back in it.
    if (process.platform === "linux") {
      hidden.push(own.commonDir, ...outside);
      shown.splice(shown.indexOf(own.commonDir), 1, ...lastingEntries(own.commonDir));
    } else writable.push(join(own.commonDir, "packed-refs.lock"));
  }

  // Such a file would send git elsewhere for its config, and git fails if an empty one holds its place.
  const redirects = repositories
    .filter(({ gitDir, commonDir }) => gitDir === commonDir && writable.some((folder) => isInside(gitDir, folder)))
    .map(({ gitDir }) => join(gitDir, "commondir"));
  return {
    root,
    hidden,
    shown,
    writable,
    sealed: [...reach.sealed, ...sealed],
    before: { reach, known: repositories.map(({ commonDir }) => commonDir), redirects },
  };
}
