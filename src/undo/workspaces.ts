/** Each workspace as it was last seen. */
import { homedir } from "node:os";
import { join } from "node:path";
import { isInside } from "../core/places.ts";
import { destination } from "../sandbox/links.ts";
import { CREDENTIALS, SHELL_PROFILES } from "../sandbox/private-places.ts";
import { privatePath } from "../sandbox/scratch.ts";
import type { Database } from "./database.ts";
import { pacer } from "./pace.ts";
import { type Run, type SeenChange, writtenByFileTools } from "./runs.ts";
import { type Listing, type Listings, scan } from "./scan.ts";
import type { UndoOptions } from "./undo.ts";

const MOST_IN_MEMORY = 8;

export const overlap = (one: string, other: string) => isInside(one, other) || isInside(other, one);

/** Tells whether any of these commands could have made a change. The folders on the way to its reach are made for it. */
export function reachedBy(commands: { reach: string }[], root: string): (change: SeenChange) => boolean {
  return ({ path }) => commands.some(({ reach }) => reach === root || overlap(join(root, path), reach));
}

interface Look {
  root: string;
  /** The runs that are at work there, or are about to be. */
  runs: Run[];
  isWatched: boolean;
  mayAskGit?: boolean;
  signal?: AbortSignal | undefined;
}

export interface Workspaces {
  /** Whether a real path is the home's or a credential, or lies in one. */
  isHidden(path: string): boolean;
  /** What has changed since the last look. It leaves the last commit to its caller, who notes whose changes they are. */
  look(db: Database, look: Look): Promise<SeenChange[]>;
  forget(db: Database, root: string): void;
  /** For when the rows have changed, or a write has failed. */
  clearMemory(): void;
}

export function createWorkspaces({ store, env, hiddenPaths = [] }: UndoOptions): Workspaces {
  const home = destination(store.settings.home);
  const inUserHome = [...CREDENTIALS, ...SHELL_PROFILES].map((name) => join(env.HOME || homedir(), name));
  const places = [home, join(home, "config.yaml"), privatePath(env), ...inUserHome, ...hiddenPaths];
  const hidden = new Set(places.map((path) => destination(path)));
  /** The least recently used first. */
  const inMemory = new Map<string, Listings>();

  function listingsOf(db: Database, root: string): Listings {
    const stored = () => db.all<{ path: string; listing: string }>("select * from folders where root = ?", root);
    const listings =
      inMemory.get(root) ?? new Map(stored().map(({ path, listing }) => [path, JSON.parse(listing) as Listing]));
    inMemory.delete(root);
    if (inMemory.size === MOST_IN_MEMORY) inMemory.delete(inMemory.keys().next().value as string);
    inMemory.set(root, listings);
    return listings;
  }

  return {
    isHidden: (path) => hidden.values().some((place) => path.startsWith(place) && isInside(path, place)),
    async look(db, { root, runs, isWatched, mayAskGit = false, signal }) {
      const listings = listingsOf(db, root);
      const found = await scan({
        root,
        home,
        listings,
        hidden,
        wanted: writtenByFileTools(db, runs).map((path) => join(root, path)),
        isWatched,
        mayAskGit,
        // Half, so that a run which changes every file still fits.
        mostBytes: (store.settings.config.undo.max_mb * 2 ** 20) / 2,
        save: db.save,
        pause: pacer(() => {
          db.commit();
          signal?.throwIfAborted();
        }),
      });
      for (const [path, listing] of found.listings) {
        if (listing) {
          listings.set(path, listing);
          db.run("insert or replace into folders values (?, ?, ?)", root, path, JSON.stringify(listing));
        } else {
          listings.delete(path);
          db.run("delete from folders where root = ? and path = ?", root, path);
        }
      }
      return found.changes;
    },
    forget(db, root) {
      inMemory.delete(root);
      db.run("delete from folders where root = ?", root);
    },
    clearMemory: () => inMemory.clear(),
  };
}
