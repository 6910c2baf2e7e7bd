/** Diff, undo and redo. */
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { AtnError } from "../core/errors.ts";
import { isInside, undoFolder } from "../core/places.ts";
import { type Execution, SOURCES } from "../core/records.ts";
import { iso } from "../core/text.ts";
import { destination } from "../sandbox/links.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Store } from "../store/store.ts";
import { hold } from "../store/trees.ts";
import { runOf } from "../supervisor/approvals.ts";
import type { Database } from "./database.ts";
import { removeDrafts } from "./drafts.ts";
import { headOf } from "./project.ts";
import { type Move, restore } from "./restore.ts";
import {
  changesOf,
  findRun,
  isShown,
  isUndone,
  keyOf,
  markMoved,
  markMoving,
  type RecordedChange,
  type Run,
} from "./runs.ts";
import { horizon } from "./sweep.ts";
import type { Undo } from "./undo.ts";
import { isFolder, isListed, isSaved, versionAt } from "./versions.ts";
import { overlap } from "./workspaces.ts";

const MOST_NAMED = 50;
const WIND_DOWN_MS = 10_000;

interface Parts {
  store: Store;
  undo: Undo;
}

interface Which {
  execution_id?: string | undefined;
  cwd?: string | undefined;
}

export interface Diff {
  /** The execution that began the run. */
  execution_id: string;
  files: { path: string; change: "added" | "changed" | "deleted" }[];
  /** Empty unless it was asked for. */
  patch: string;
  /** What the paths are relative to. */
  workspace: string;
  undone: boolean;
  /** The paths that its undo left as they were. */
  kept: string[];
  head_moved: boolean;
  /** Why some changes may be missing. */
  incomplete: string | null;
}

export interface Restoration {
  execution_id: string;
  restored: string[];
  /** Those of `restored` that are gone now. */
  removed: string[];
  kept: string[];
}

export interface ChangedRun {
  execution_id: string;
  /** How many. */
  files: number;
  undone: boolean;
  changed_at: string;
}

export async function listChanges(
  { store, undo }: Parts,
  { agent_id, limit }: { agent_id: string; limit: number },
): Promise<ChangedRun[]> {
  await store.read((tx) => agents.get(tx, agent_id));
  if (!existsSync(undoFolder(store.settings.home))) return [];
  return whenStill(undo, async (db) => {
    const text = `select * from runs where is_dropped = 0 and active_at >= ? and changed_order is not null
      and instr(execution_id, ?) = 1 order by changed_order desc limit ?`;
    const listed: ChangedRun[] = [];
    for (const run of db.all<Run>(text, horizon(store.settings), `${agent_id}@`, limit)) {
      const { execution_id, key, active_at } = run;
      const files = changesOf(db, run).filter(isShown).length;
      const top = files > 0 && (await store.read((tx) => executions.findListed(tx, execution_id)));
      if (top && keyOf(top) === key)
        listed.push({ execution_id, files, undone: isUndone(run), changed_at: iso(active_at) });
    }
    return listed;
  });
}

export async function getDiff({ store, undo }: Parts, input: Which & { patch: boolean }): Promise<Diff> {
  const { home, secrets } = store.settings;
  return (await undo.recorder()).exclusively(async (db) => {
    const { top, run } = await choose(db, store, input, "diff");
    const changes = run ? changesOf(db, run).filter(isShown) : [];
    const workspace = run?.root ?? resolve(home, top.place.root);
    return {
      execution_id: top.id,
      files: changes.map(({ path, before, after }) => ({
        path,
        change: !isListed(before) ? "added" : isListed(after) ? "changed" : "deleted",
      })),
      patch: input.patch ? await (await import("./patch.ts")).patchOf(db, workspace, changes, secrets) : "",
      workspace,
      undone: isUndone(run),
      kept: isUndone(run) ? changes.filter(({ is_undone }) => !is_undone).map(({ path }) => path) : [],
      head_moved: run !== undefined && run.head !== (await headOf(run.root, home)),
      incomplete: run?.gap ?? null,
    };
  });
}

export async function undoRun(
  { store, undo }: Parts,
  input: Which & { even_if_head_moved: boolean; overwrite: string[] },
): Promise<Restoration> {
  return whenStill(undo, async (db) => {
    const { top, run } = await choose(db, store, input, "undo");
    const changes = run ? changesOf(db, run).filter(({ is_undone }) => !is_undone || run.is_cut_off) : [];
    const overwritten = named(changes, input.overwrite, top, "undo");
    if (!run || !changes.length) return { execution_id: top.id, restored: [], removed: [], kept: [] };
    await requireNoWork(store, run);
    if (!input.even_if_head_moved && run.head !== (await headOf(run.root, store.settings.home))) {
      throw new AtnError(
        "refused",
        `HEAD has moved in ${run.root} since ${top.id} began. Undo would change the files, and leave the commits. ` +
          "To go ahead, add --yes, or in the API, even_if_head_moved.",
      );
    }
    for (const change of overwritten) takeOver(db, run, change, "after");
    const moves = changes.map(({ path, before, after, is_shared }) => ({
      path,
      from: after,
      to: before,
      // Only an empty folder is ever removed, so it does not matter who else has used it.
      isKept: Boolean(is_shared) && (isListed(before) || isListed(after)),
    }));
    return apply(db, store, { top, run, moves, isUndo: true });
  });
}

export async function redoRun({ store, undo }: Parts, input: Which & { overwrite: string[] }): Promise<Restoration> {
  return whenStill(undo, async (db) => {
    const { top, run } = await choose(db, store, input, "redo");
    // A file that an earlier redo kept is still undone.
    const undone = run ? changesOf(db, run).filter(({ is_undone }) => is_undone || run.is_cut_off) : [];
    if (!run || !(run.undone_order || undone.length))
      throw new AtnError("missing", `${top.id} has not been undone, so there is nothing to redo.`);
    await requireNoWork(store, run);
    for (const change of named(undone, input.overwrite, top, "redo")) takeOver(db, run, change, "before");
    const moves = undone.map(({ path, before, after }) => ({ path, from: before, to: after, isKept: false }));
    return apply(db, store, { top, run, moves, isUndo: false });
  });
}

/** A program's own tool may ignore an interrupt, so the wait for it has an end. */
async function whenStill<Result>(undo: Undo, work: (db: Database) => Promise<Result>): Promise<Result> {
  const recorder = await undo.recorder();
  await Promise.race([recorder.woundDown(), setTimeout(WIND_DOWN_MS, undefined, { ref: false })]);
  return recorder.exclusively(work);
}

/** The changes to these files, and to all in these folders. */
function named(changes: RecordedChange[], paths: string[], top: Execution, action: string): RecordedChange[] {
  const found = paths.flatMap((wanted) => {
    const folder = wanted && join(wanted, "/");
    const inside = changes.filter(({ path }) => folder === "./" || (folder && `${path}/`.startsWith(folder)));
    if (inside.length) return inside;
    const fix = "Give its path from the workspace, as `atn diff` does.";
    throw new AtnError("invalid", `${top.id} has nothing left to ${action} in "${wanted}". ${fix}`);
  });
  return [...new Set(found)];
}

/** Saves what lies at a path now as the side that is to be replaced, so that the opposite command brings it back. */
function takeOver(db: Database, run: Run, change: RecordedChange, side: "before" | "after"): void {
  const file = join(run.root, change.path);
  const folder = resolve(file, "..");
  const now = destination(folder) === folder ? versionAt(file, db.save) : undefined;
  const target = side === "after" ? change.before : change.after;
  if (now === undefined || now === target || isFolder(now) || !isSaved(now) || !isSaved(target)) return;
  Object.assign(change, { [side]: now, is_shared: 0 });
  db.run(`update changes set ${side} = ?, is_shared = 0 where run = ? and path = ?`, now, run.key, change.path);
}

interface Plan {
  top: Execution;
  run: Run;
  moves: Move[];
  isUndo: boolean;
}

async function apply(db: Database, store: Store, { top, run, moves, isUndo }: Plan): Promise<Restoration> {
  if (run.is_cut_off) {
    for (const folder of new Set(moves.map(({ path }) => dirname(join(run.root, path))))) await removeDrafts(folder);
  }
  markMoving(db, run, store.settings.clock.now());
  db.commit();
  const outcomes = await restore(db, run.root, moves);
  const shown = moves.filter(({ from, to }) => isListed(from) || isListed(to)).map(({ path }) => path);
  const isDone = (path: string) => outcomes.get(path) !== "kept";
  const kept = shown.filter((path) => !isDone(path));
  await tellConversation(store, top, isUndo, shown.filter(isDone), kept);
  markMoved(db, run, moves.map(({ path }) => path).filter(isDone), isUndo);
  const restored = shown.filter((path) => outcomes.get(path) === "restored");
  const gone = new Set(moves.filter(({ to }) => !isListed(to)).map(({ path }) => path));
  return { execution_id: top.id, restored, removed: restored.filter((path) => gone.has(path)), kept };
}

const ORDERS = {
  diff: "changed_order is not null order by undone_order is not null and not is_cut_off, changed_order desc",
  undo: "changed_order is not null and (undone_order is null or is_cut_off) order by changed_order desc",
  redo: "undone_order is not null order by undone_order desc",
};

/** A run that made no writing call has no record. */
async function choose(
  db: Database,
  store: Store,
  { execution_id, cwd }: Which,
  action: keyof typeof ORDERS,
): Promise<{ top: Execution; run: Run | undefined }> {
  const { config } = store.settings;
  if (execution_id) {
    const top = await store.read(async (tx) => executions.get(tx, runOf(await executions.get(tx, execution_id))));
    const run = findRun(db, keyOf(top));
    const why = whyUnrecorded(store, top, run);
    if (why) throw new AtnError("missing", `There is no record of what ${top.id} changed: ${why}.`);
    return { top, run };
  }
  if (!cwd) throw new AtnError("invalid", "Give an execution_id, or a cwd for the last run that changed that folder.");

  const folder = destination(cwd);
  const text = `select * from runs where is_dropped = 0 and active_at >= ? and ${ORDERS[action]}`;
  for (const run of db.all<Run>(text, horizon(store.settings)).filter(({ root }) => isInside(folder, root))) {
    const within = folder === run.root ? "" : `${relative(run.root, folder)}/`;
    if (!changesOf(db, run).some((change) => isShown(change) && change.path.startsWith(within))) continue;
    const top = await store.read((tx) => executions.findListed(tx, run.execution_id));
    if (top && keyOf(top) === run.key) return { top, run };
  }
  const nothing = {
    diff: `No recorded run has changed ${cwd}.`,
    undo: `There is nothing to undo in ${cwd}.`,
    redo: `There is nothing to redo in ${cwd}.`,
  };
  const isTooLarge = db.get("select 1 from too_large where root = ?", folder);
  const off = config.undo.enabled ? "" : " `undo.enabled` is false in the config.";
  const large = isTooLarge ? " It is too large for the changes of commands to be recorded." : "";
  const inHome = isInside(folder, destination(store.settings.home)) ? " Work inside ATN's home is not recorded." : "";
  throw new AtnError("missing", nothing[action] + (off || large || inHome));
}

function whyUnrecorded({ settings }: Store, top: Execution, run: Run | undefined): string | undefined {
  const { enabled, keep, max_mb } = settings.config.undo;
  if (run?.is_dropped) return `it was deleted to keep the record within ${max_mb} MB (\`undo.max_mb\`)`;
  if ((run?.active_at ?? top.ended_at ?? Number.POSITIVE_INFINITY) < horizon(settings))
    return `records expire after ${keep}${typeof keep === "number" ? "s" : ""} (\`undo.keep\`)`;
  if (run) return undefined;
  if (top.origin !== "owner") return "only the runs that you start are recorded";
  if (isInside(resolve(settings.home, top.place.root), settings.home)) return "it worked inside ATN's home";
  return enabled ? undefined : "`undo.enabled` is false in the config";
}

async function requireNoWork(store: Store, { root }: Run): Promise<void> {
  const { home } = store.settings;
  for (const { id, agent_id, place } of await store.read(executions.openPlaces)) {
    const folder = resolve(home, place.root);
    if (isInside(folder, home) || !existsSync(folder) || !overlap(destination(folder), root)) continue;
    const fix = `Let it end, or end it with \`atn interrupt ${agent_id}\`.`;
    throw new AtnError("refused", `${id} is still at work in ${folder}. ${fix}`);
  }
}

/** The message starts nothing, and is read with the conversation's next one. It is not routed, which would make that the latest. */
async function tellConversation(store: Store, top: Execution, isUndo: boolean, done: string[], kept: string[]) {
  if (!done.length) return;
  const list = (paths: string[]) => {
    const named = paths.slice(0, MOST_NAMED).map((path) => JSON.stringify(path));
    return named.join(", ") + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "");
  };
  const lines = [
    isUndo
      ? `The owner ran undo on the changes of ${top.id}. These files are as they were before it: ${list(done)}.`
      : `The owner ran redo on the changes of ${top.id}. These files are as it left them again: ${list(done)}.`,
    kept.length > 0 && `These were left as they are: ${list(kept)}.`,
    "Read a file again before you rely on it.",
  ];
  await store.transact(async (tx) => {
    const conversation = await conversations.find(tx, top.conversation);
    if (!conversation || conversation.state === "removed") return;
    await hold(tx, top.agent_id);
    await messages.append(tx, {
      agent_id: top.agent_id,
      source: SOURCES.runtime,
      source_execution: null,
      kind: "alarm",
      type: "info",
      priority: "high",
      content: tx.settings.secrets.mask(lines.filter(Boolean).join(" ")),
      data: null,
      attachments: [],
      provenance: { origin: "agent", hops: 0 },
      conversation: conversation.id,
      execution_id: null,
      quiet: true,
      is_read: false,
      created_at: tx.now,
    });
  }, top.agent_id);
}
