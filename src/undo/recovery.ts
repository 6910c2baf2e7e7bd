/** Finishes the record of calls that a crash cut off. */
import { join } from "node:path";
import { isInside } from "../core/places.ts";
import type { Database } from "./database.ts";
import { findRun, noteChanges, noteGap, type Run, type SeenChange } from "./runs.ts";
import { TooLarge, tooLargeGap } from "./scan.ts";
import { statsAt, type Version, versionOf } from "./versions.ts";
import type { Workspaces } from "./workspaces.ts";

/** `endedAt` is when the last host ended. Without it, nobody can say whose a change is, so undo will keep it. */
export async function recover(db: Database, workspaces: Workspaces, endedAt: number | undefined): Promise<void> {
  const open = db.all<{ run: string; path: string | null; before: Version }>("select * from open_calls");
  if (!open.length) return;
  const calls = open.map((call) => ({ ...call, run: findRun(db, call.run) as Run }));
  // A deletion has no time, and putting the file back destroys nothing.
  const isInTime = ({ afterAt = 0 }: SeenChange) => endedAt === undefined || afterAt < endedAt;
  const isDoubtful = ({ after }: SeenChange) => endedAt === undefined && after !== null;
  const byFileTools = new Set<string>();

  for (const { run, path, before } of calls) {
    if (path === null) continue;
    const file = join(run.root, path);
    const stats = statsAt(file);
    const change = { path, before, after: stats ? versionOf(file, stats, db.save) : null, afterAt: stats?.ctimeMs };
    if (!stats || change.after === before || !isInTime(change)) continue;
    noteChanges(db, run, [change], { byFileTool: true, isShared: isDoubtful });
    byFileTools.add(file);
  }

  const running = calls.filter(({ path }) => path === null).map(({ run }) => run);
  for (const [root, runs] of Map.groupBy(running, (run) => run.root)) {
    try {
      const seen = await workspaces.look(db, { root, runs, isWatched: true });
      const changes = seen.filter((change) => isInTime(change) && !byFileTools.has(join(root, change.path)));
      for (const run of runs) {
        const others = running.filter((other) => other.key !== run.key);
        const isShared = (change: SeenChange) =>
          isDoubtful(change) || others.some((other) => isInside(join(root, change.path), other.root));
        noteChanges(db, run, changes, { isShared });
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
