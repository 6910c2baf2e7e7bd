/** Keeps the record within its age and its size. */
import { DAY } from "../core/budget.ts";
import { toMs } from "../core/duration.ts";
import * as executions from "../store/executions.ts";
import type { Settings, Store } from "../store/store.ts";
import type { Database } from "./database.ts";
import { keyOf, type Run } from "./runs.ts";
import { MODE_DIGITS } from "./versions.ts";

/** A full record is cut to this share of its size, so that the next call does not fill it again. */
const AFTER_CUT = 0.8;
const IDLE = "key not in (select run from open_calls)";

const mostBytes = ({ config }: Settings) => config.undo.max_mb * 2 ** 20;

/** Runs that were last active before this have expired. */
export const horizon = ({ config, clock }: Settings) => clock.now() - toMs(config.undo.keep);

/** Cheap enough to ask after every call. What has expired is deleted a day's worth at a time. */
export function isSweepDue(db: Database, settings: Settings): boolean {
  const isOverdue = db.get(`select 1 from runs where active_at < ? and ${IDLE}`, horizon(settings) - DAY);
  return Boolean(isOverdue) || db.bytes() > mostBytes(settings);
}

/** Returns whether it deleted anything. */
export async function sweep(db: Database, store: Store): Promise<boolean> {
  const { settings } = store;
  const runs = db.all<Run>(`select * from runs where ${IDLE}`);
  const gone = await store.read(async (tx) => {
    const found = await Promise.all(runs.map((run) => executions.findListed(tx, run.execution_id)));
    return runs.filter((run, at) => !found[at] || keyOf(found[at]) !== run.key || run.active_at < horizon(settings));
  });
  const isFull = db.bytes() > mostBytes(settings);
  if (!gone.length && !isFull) return false;
  for (const { key } of gone) db.run("delete from runs where key = ?", key);
  deleteUnused(db);

  while (isFull && db.bytes() > AFTER_CUT * mostBytes(settings)) {
    const left = db.all<Run>(`select * from runs where is_dropped = 0 and ${IDLE} order by active_at, rowid`);
    // The newest goes only if it does not fit alone.
    if (left.length <= Number(db.bytes() <= mostBytes(settings))) break;
    for (const { key } of left.slice(0, Math.ceil(left.length / 8))) {
      db.run("delete from changes where run = ?", key);
      db.run("update runs set is_dropped = 1 where key = ?", key);
    }
    deleteUnused(db);
  }
  db.shrink();
  return true;
}

function deleteUnused(db: Database): void {
  db.run("delete from folders where root not in (select root from runs where is_dropped = 0)");
  const versions = `select entry.value ->> 1 as version from folders, json_each(listing, '$.entries') as entry
    union all select before from changes union all select after from changes union all select before from open_calls`;
  const used = `select substr(version, ${MODE_DIGITS + 1}) from (${versions}) where version is not null`;
  db.run(`delete from contents where hash not in (${used})`);
}
