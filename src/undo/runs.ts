/** Runs, and the net change that each has made to each path. */
import type { Execution } from "../core/records.ts";
import type { Database } from "./database.ts";
import { isFolder, isListed, type Version } from "./versions.ts";

export interface Run {
  key: string;
  execution_id: string;
  /** The real path of its workspace. */
  root: string;
  /** The commit that was checked out before its first writing call. */
  head: string;
  /** By the machine's clock, which is the one that stamps files. */
  began_at: number;
  active_at: number;
  /** Its place among the runs that changed something, and among those that were undone. */
  changed_order: number | null;
  undone_order: number | null;
  /** Why some of its changes may be missing. */
  gap: string | null;
  /** Its changes were deleted to keep the record within its size. */
  is_dropped: number;
  /** An undo or a redo began and did not end, so each file may be on either side. Either command finishes it. */
  is_cut_off: number;
}

export interface Change {
  path: string;
  before: Version;
  after: Version;
}

export interface RecordedChange extends Change {
  /** Somebody else changed it too while the run went on, or may have. */
  is_shared: number;
  by_file_tool: number;
  is_undone: number;
}

export interface SeenChange extends Change {
  /** When what lay there before, and what lies there now, were last touched. */
  beforeAt?: number | undefined;
  afterAt?: number | undefined;
}

/** An agent that is removed and made again counts its executions from one again. */
export const keyOf = ({ id, created_at }: Pick<Execution, "id" | "created_at">) => `${id} ${created_at}`;

export function findRun(db: Database, key: string): Run | undefined {
  return db.get("select * from runs where key = ?", key);
}

/** A run as it was first stored, now marked as active. */
export function openRun(
  db: Database,
  run: Pick<Run, "key" | "execution_id" | "root" | "head" | "began_at" | "active_at">,
) {
  const text = `insert into runs (key, execution_id, root, head, began_at, active_at) values (?, ?, ?, ?, ?, ?)
    on conflict do update set active_at = excluded.active_at`;
  db.run(text, run.key, run.execution_id, run.root, run.head, run.began_at, run.active_at);
  return findRun(db, run.key) as Run;
}

export function noteGap(db: Database, { key }: Run, why: string): void {
  db.run("update runs set gap = ? where key = ?", why, key);
}

/** File times are coarser than the clock. */
const SLACK_MS = 5;

export function noteChanges(
  db: Database,
  run: Run,
  changes: SeenChange[],
  { byFileTool = false, isShared = () => false }: { byFileTool?: boolean; isShared?(change: SeenChange): boolean },
): void {
  for (const change of changes) {
    const { path, before, after, beforeAt = 0 } = change;
    const earlier = db.get<RecordedChange>("select * from changes where run = ? and path = ?", run.key, path);
    const wasTouched = earlier
      ? earlier.is_shared || before !== (earlier.is_undone ? earlier.before : earlier.after)
      : !isFolder(before) && beforeAt > run.began_at + SLACK_MS;
    db.run(
      "insert or replace into changes values (?, ?, ?, ?, ?, ?, 0)",
      run.key,
      path,
      earlier ? earlier.before : before,
      after,
      Number(wasTouched || (before !== after && isShared(change))),
      Number(byFileTool || earlier?.by_file_tool || 0),
    );
  }
  if (!changes.some(({ before, after }) => before !== after)) return;
  const next = "(select coalesce(max(changed_order), 0) + 1 from runs)";
  db.run(`update runs set changed_order = ${next}, undone_order = null where key = ?`, run.key);
}

/** By path, so a folder comes before what it holds. */
export function changesOf(db: Database, { key }: Run): RecordedChange[] {
  return db.all("select * from changes where run = ? and before is not after order by path", key);
}

export const isShown = ({ before, after }: Change) => isListed(before) || isListed(after);

export function writtenByFileTools(db: Database, runs: Run[]): string[] {
  const text = "select distinct path from changes where run in (select value from json_each(?)) and by_file_tool = 1";
  const rows = db.all<{ path: string }>(text, JSON.stringify(runs.map(({ key }) => key)));
  return rows.map(({ path }) => path);
}

export const isUndone = (run: Run | undefined) => Boolean(run?.undone_order && !run.is_cut_off);

/** Comes before any file is touched. The run counts as active, so what an undo takes away has its full time to be redone. */
export function markMoving(db: Database, { key }: Run, now: number): void {
  const next = "(select coalesce(max(undone_order), 0) + 1 from runs)";
  db.run(`update runs set is_cut_off = 1, undone_order = ${next}, active_at = ? where key = ?`, now, key);
}

export function markMoved(db: Database, { key }: Run, paths: string[], isUndo: boolean): void {
  for (const path of paths)
    db.run("update changes set is_undone = ? where run = ? and path = ?", Number(isUndo), key, path);
  db.run(`update runs set is_cut_off = 0, undone_order = ${isUndo ? "undone_order" : "null"} where key = ?`, key);
}
