/** Finishes the record of calls that a crash cut off. */
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Database } from "./database.ts";
import { removeDrafts } from "./drafts.ts";
import { findRun, noteChanges, noteGap, type Run, type SeenChange } from "./runs.ts";
import { TooLarge, tooLargeGap } from "./scan.ts";
import { statsAt, type Version, versionOf } from "./versions.ts";
import { reachedBy, type Workspaces } from "./workspaces.ts";

/** An editor saves a file within this time of adding its name to the folder. */
const SAME_SAVE_MS = 100;

/** A file tool's has a path, and a command's a reach. */
interface OpenCall {
  run: string;
  path: string | null;
  before: Version;
  reach: string;
}

/** `endedAt` is when the last host ended. Without it, nobody can say whose a change is, so undo will keep it. */
export async function recover(db: Database, workspaces: Workspaces, endedAt: number | undefined): Promise<void> {
  const open = db.all<OpenCall>("select * from open_calls");
  if (!open.length) return;
  const calls = open.map((call) => ({ ...call, run: findRun(db, call.run) as Run }));
  const isInTime = ({ afterAt = 0 }: SeenChange) => endedAt === undefined || afterAt < endedAt;
  const isDoubtful = ({ after }: SeenChange) => endedAt === undefined && after !== null;
  const byFileTools = new Set<string>();

  for (const { run, path, before } of calls) {
    if (path === null) continue;
    const file = join(run.root, path);
    await removeDrafts(dirname(file));
    const stats = statsAt(file);
    const change = { path, before, after: stats ? versionOf(file, stats, db.save) : null, afterAt: stats?.ctimeMs };
    if (!stats || change.after === before || !isInTime(change)) continue;
    noteChanges(db, run, [change], { byFileTool: true, isShared: isDoubtful });
    byFileTools.add(file);
  }

  const running = calls.filter(({ path }) => path === null);
  for (const [root, commands] of Map.groupBy(running, ({ run }) => run.root)) {
    const runs = [...new Map(commands.map(({ run }) => [run.key, run])).values()];
    const mayBeLate = lateDeletions(root, endedAt);
    try {
      const seen = await workspaces.look(db, { root, runs, isWatched: true });
      const changes = seen.filter((change) => isInTime(change) && !byFileTools.has(join(root, change.path)));
      for (const run of runs) {
        const own = commands.filter((command) => command.run.key === run.key);
        const isOthers = reachedBy(
          running.filter((command) => !own.includes(command)),
          root,
        );
        const isShared = (change: SeenChange) => isDoubtful(change) || isOthers(change) || mayBeLate(change);
        noteChanges(db, run, changes.filter(reachedBy(own, root)), { isShared });
      }
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      workspaces.forget(db, root);
      for (const run of runs) noteGap(db, run, tooLargeGap(error.message));
    }
  }
  db.run("delete from open_calls");
  db.commit();
}

/**
 * A deletion has no time, but its folder has one. If the folder changed after the crash, and no save there explains
 * that, somebody has deleted a file in it since.
 */
function lateDeletions(root: string, endedAt: number | undefined): (change: SeenChange) => boolean {
  const known = new Map<string, boolean>();

  function isLateIn(folder: string, since: number): boolean {
    try {
      const stats = statsAt(folder);
      if (!stats?.isDirectory()) return isLateIn(dirname(folder), since);
      if (stats.ctimeMs < since) return false;
      const from = Math.max(since, stats.ctimeMs - SAME_SAVE_MS);
      return !readdirSync(folder).some((name) => (statsAt(join(folder, name))?.ctimeMs ?? 0) >= from);
    } catch {
      return true;
    }
  }

  return ({ path, after }) => {
    if (after !== null || endedAt === undefined) return false;
    const folder = dirname(join(root, path));
    if (!known.has(folder)) known.set(folder, isLateIn(folder, endedAt));
    return known.get(folder) === true;
  };
}
