/**
 * Decides whose each change is. A workspace is scanned whenever the set of runs with a command at work in it changes.
 * What a scan finds belongs to those runs, and with none at work, to nobody. A file tool names its file, and needs no scan.
 */
import { dirname, join, relative, resolve } from "node:path";
import { AtnError, messageOf } from "../core/errors.ts";
import { isInside, undoFolder } from "../core/places.ts";
import type { Execution } from "../core/records.ts";
import { destination } from "../sandbox/links.ts";
import { isInGit } from "../sandbox/reach.ts";
import type { Workspace } from "../sandbox/workspace.ts";
import * as executions from "../store/executions.ts";
import { runOf } from "../supervisor/approvals.ts";
import { alertOwner } from "../supervisor/post.ts";
import { type Database, openDatabase } from "./database.ts";
import { lastEnd, watchForEnd } from "./host-end.ts";
import { headOf } from "./project.ts";
import { recover } from "./recovery.ts";
import { findRun, keyOf, noteChanges, noteGap, openRun, type Run, type SeenChange } from "./runs.ts";
import { TooLarge, tooLargeGap } from "./scan.ts";
import { isSweepDue, sweep } from "./sweep.ts";
import type { UndoOptions } from "./undo.ts";
import { statsAt, versionOf } from "./versions.ts";
import { createWorkspaces, overlap, reachedBy } from "./workspaces.ts";

interface CommandOptions {
  signal: AbortSignal;
  /** It can write only in its execution's own folder. */
  isConfined: boolean;
}

export interface Recorder {
  aroundCommand<Result>(execution: Execution, options: CommandOptions, work: () => Promise<Result>): Promise<Result>;
  /** For a tool that changes only the files that it asks the workspace for. It covers ignored files too. */
  aroundFileTool<Result>(
    execution: Execution,
    workspace: Workspace,
    work: (watched: Workspace) => Promise<Result>,
  ): Promise<Result>;
  /** Has the record to itself, with all that commands have done so far in it. */
  exclusively<Result>(work: (db: Database) => Promise<Result>): Promise<Result>;
  /** Resolves once the commands of executions that have ended, as by an interrupt, have ended too. */
  woundDown(): Promise<unknown>;
  sweep(): Promise<void>;
  close(): Promise<void>;
}

/** A run in a folder. */
interface Party {
  id: string;
  root: string;
  /** The part of it in which these commands can write. */
  reach: string;
  /** The execution that began it, if it is the owner's and this is its workspace. Only then is it recorded. */
  top?: Execution | undefined;
}

interface AtWork extends Party {
  calls: number;
  /** Set while the scans can say what it changes. */
  run?: Run | undefined;
}

export function createRecorder(options: UndoOptions): Recorder {
  const { store } = options;
  const { home, clock } = store.settings;
  const workspaces = createWorkspaces(options);
  const atWork = new Set<AtWork>();
  /** Each command that has not ended, with the id of its execution. */
  const commands = new Map<Promise<unknown>, string>();
  /** The last run for which git was asked which files it tracks. */
  let askedFor: string | undefined;
  /** The runs of which a call could not be recorded. The record says so once it can be written again. */
  const missed = new Map<string, Party>();
  let database: Database | undefined;
  let stopWatching: (() => void) | undefined;
  let last: Promise<unknown> = Promise.resolve();
  let hasToldOfFault = false;
  let isClosed = false;

  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = last.then(work);
    last = turn.catch(() => {});
    return turn;
  }

  /** After a fault, it starts afresh from the rows, as after a crash whose time is unknown. */
  async function withDatabase<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
    if (isClosed) throw new AtnError("unavailable", "ATN has been closed.");
    try {
      if (!database) {
        database = openDatabase(undoFolder(home));
        await recover(database, workspaces, lastEnd(undoFolder(home)));
      }
      for (const { top, root } of missed.values()) {
        const run = top && (await runFor(database, top, root));
        if (run) noteGap(database, run, "Some of its changes may be missing, since the record could not be written.");
      }
      const result = await work(database);
      database.commit();
      missed.clear();
      return result;
    } catch (cause) {
      if (cause instanceof AtnError) {
        database?.commit();
        throw cause;
      }
      release();
      for (const party of atWork) {
        if (party.run) missed.set(party.id, party);
        party.run = undefined;
      }
      const fix = "Check that the disk has room. If the record is damaged, delete that folder.";
      const what = `The record for undo in ${undoFolder(home)} cannot be used: ${messageOf(cause)}.`;
      throw new AtnError("refused", `${what} ${fix}`, { cause });
    }
  }

  function release(): void {
    stopWatching?.();
    database?.close();
    [database, stopWatching] = [undefined, undefined];
    workspaces.clearMemory();
  }

  /** The work goes on without the record, and the owner is told once. */
  async function tryTo(party: Party, execution: Execution, work: (db: Database) => Promise<void>): Promise<void> {
    await withDatabase(work).catch(async (error) => {
      if (party.top) missed.set(party.id, party);
      if (hasToldOfFault || isClosed) return;
      hasToldOfFault = true;
      await tellOwner(execution, messageOf(error));
    });
  }

  async function tellOwner(execution: Execution, text: string): Promise<void> {
    await store.transact((tx) => alertOwner(tx, text, execution)).catch(() => {});
  }

  /** Nothing for work in the home, such as a child's in its worktree. */
  async function partyOf(execution: Execution, isConfined = false): Promise<Party | undefined> {
    const rootOf = ({ place }: Execution) => destination(resolve(home, place.root));
    const [id, root] = [runOf(execution), rootOf(execution)];
    if (!store.settings.config.undo.enabled || workspaces.isHidden(root)) return undefined;
    const top = id === execution.id ? execution : await store.read((tx) => executions.findListed(tx, id));
    const isRecorded = top?.origin === "owner" && overlap(root, rootOf(top)) && !workspaces.isHidden(rootOf(top));
    if (!isRecorded) return { id, root, reach: root };
    return { id, root: rootOf(top), reach: isConfined ? root : rootOf(top), top };
  }

  async function runFor(db: Database, top: Execution, root: string): Promise<Run | undefined> {
    const [key, now] = [keyOf(top), clock.now()];
    const head = findRun(db, key)?.head ?? (await headOf(root, home));
    const began_at = Date.now() - (now - (top.started_at ?? now));
    const run = openRun(db, { key, execution_id: top.id, root, head, began_at, active_at: now });
    stopWatching ??= watchForEnd(undoFolder(home));
    return run.is_dropped ? undefined : run;
  }

  const recordedAround = (root: string) => [...atWork].filter((party) => party.run && overlap(party.root, root));

  /** Scans the workspaces around a folder in which commands are being recorded. */
  async function settle(db: Database, folder: string, except: string[] = []): Promise<void> {
    for (const root of new Set(recordedAround(folder).map((party) => party.root))) await look(db, root, { except });
  }

  interface Occasion {
    /** Real paths whose changes are a file tool's. */
    except?: string[];
    /** A run that is about to begin a command. */
    joining?: AtWork;
    signal?: AbortSignal;
  }

  async function look(db: Database, root: string, { except = [], joining, signal }: Occasion): Promise<void> {
    const watching = [...atWork].filter((party) => party.run && party.root === root);
    const parties = joining ? [...watching, joining] : watching;
    const runs = parties.map(({ run }) => run as Run);
    const mayAskGit = Boolean(joining) && askedFor !== joining?.run?.key;
    askedFor = joining?.run?.key ?? askedFor;
    try {
      const seen = await workspaces.look(db, { root, runs, isWatched: watching.length > 0, mayAskGit, signal });
      const changes = seen.filter(({ path }) => !except.includes(join(root, path)));
      for (const [id, own] of Map.groupBy(watching, (party) => party.id)) {
        const others = [...atWork].filter((other) => other.id !== id);
        const inReach = changes.filter(reachedBy(own, root));
        noteChanges(db, own[0]?.run as Run, inReach, { isShared: reachedBy(others, root) });
      }
      if (joining) db.run("delete from too_large where root = ?", root);
    } catch (error) {
      if (!(error instanceof TooLarge) && error !== signal?.reason) throw error;
      if (error instanceof TooLarge) await giveUp(db, root, parties, error.message);
      else if (joining) joining.run = undefined;
    }
  }

  async function giveUp(db: Database, root: string, parties: AtWork[], size: string): Promise<void> {
    const { run, top } = parties.at(-1) as { run: Run; top: Execution };
    const isNews = !db.get("select 1 from too_large where root = ?", root);
    db.run("insert or replace into too_large values (?, ?)", root, run.key);
    workspaces.forget(db, root);
    for (const party of parties) {
      noteGap(db, party.run as Run, tooLargeGap(size));
      stopRecording(db, party);
    }
    db.commit();
    if (!isNews) return;
    const what = `The workspace is too large to record for undo: ${root} holds ${size}.`;
    await tellOwner(
      top,
      `${what} What write_file and edit_file change there is still saved, but not what commands do.`,
    );
  }

  function stopRecording(db: Database, party: AtWork): void {
    if (party.run) db.run("delete from open_calls where run = ? and reach = ?", party.run.key, party.reach);
    party.run = undefined;
  }

  async function begin(party: Party, execution: Execution, signal: AbortSignal): Promise<AtWork> {
    const { id, root, reach, top } = party;
    const joining: AtWork = [...atWork].find(
      (each) => each.id === id && each.root === root && each.reach === reach,
    ) ?? { ...party, calls: 0 };
    if (joining.calls++) return joining;
    let isReady = false;
    if (top || recordedAround(root).length) {
      await tryTo(party, execution, async (db) => {
        const run = top && (await runFor(db, top, root));
        // A workspace that was too large is measured again once in each run.
        const isTooLarge = run && db.get("select 1 from too_large where root = ? and run = ?", root, run.key);
        joining.run = isTooLarge ? undefined : run;
        const roots = new Set(recordedAround(root).map((each) => each.root));
        for (const other of roots) if (other !== root || !joining.run) await look(db, other, {});
        if (joining.run) await look(db, root, { joining, signal });
        if (joining.run) db.run("insert into open_calls (run, reach) values (?, ?)", joining.run.key, reach);
        isReady = true;
      });
    }
    if (!isReady) joining.run = undefined;
    atWork.add(joining);
    return joining;
  }

  async function end(party: AtWork, execution: Execution): Promise<void> {
    if (--party.calls) return;
    if (recordedAround(party.root).length) {
      await tryTo(party, execution, async (db) => {
        await settle(db, party.root);
        stopRecording(db, party);
        await sweepIfDue(db);
      });
    }
    atWork.delete(party);
  }

  async function sweepIfDue(db: Database): Promise<void> {
    db.commit();
    if (isSweepDue(db, store.settings) && (await sweep(db, store))) workspaces.clearMemory();
  }

  /** Saves what lies at a file, and notes the folders that it lacks. */
  function saveBefore(db: Database, run: Run, file: string): SeenChange[] {
    const stats = statsAt(file);
    const [path, before] = [relative(run.root, file), stats ? versionOf(file, stats, db.save) : null];
    db.run("insert into open_calls (run, path, before) values (?, ?, ?)", run.key, path, before);
    const lacksFolder = dirname(file) !== run.root && !statsAt(dirname(file));
    const change = { path, before, after: before, beforeAt: stats?.ctimeMs };
    return [change, ...(lacksFolder ? saveBefore(db, run, dirname(file)) : [])];
  }

  function saveAfter(db: Database, run: Run, saved: SeenChange[]): void {
    const changes = saved.flatMap((change) => {
      const file = join(run.root, change.path);
      const stats = statsAt(file);
      const isTouched = stats && stats.ctimeMs !== change.beforeAt;
      const after = stats ? versionOf(file, stats, db.save) : null;
      return isTouched || after !== change.before ? [{ ...change, after }] : [];
    });
    noteChanges(db, run, changes, { byFileTool: true });
    db.run("delete from open_calls where run = ? and path is not null", run.key);
  }

  return {
    async aroundCommand(execution, { signal, isConfined }, work) {
      const party = await partyOf(execution, isConfined).catch(() => undefined);
      if (!party) return work();
      const command = inTurn(() => begin(party, execution, signal)).then(async (joined) => {
        try {
          return await work();
        } finally {
          await inTurn(() => end(joined, execution));
        }
      });
      commands.set(command, execution.id);
      return command.finally(() => commands.delete(command));
    },

    async aroundFileTool(execution, workspace, work) {
      const party = await partyOf(execution).catch(() => undefined);
      if (!party || (!party.top && !recordedAround(party.root).length)) return work(workspace);
      const { root, top } = party;
      const record = (step: (db: Database) => Promise<void>) => tryTo(party, execution, step);
      const files: string[] = [];
      const saved = new Map<string, SeenChange>();
      let run: Run | undefined;

      async function writable(path: string): Promise<string> {
        const file = await workspace.writable(path);
        if (files.includes(file) || file === root || !isInside(file, root)) return file;
        files.push(file);
        await record(async (db) => {
          await settle(db, file);
          if (!top || workspaces.isHidden(file) || isInGit(file)) return;
          run = await runFor(db, top, root);
          if (run) for (const change of saveBefore(db, run, file)) saved.set(change.path, change);
        });
        return file;
      }

      // The whole call takes one turn, so no scan sees it half done.
      return inTurn(() =>
        work({ ...workspace, writable }).finally(async () => {
          if (!files.length) return;
          await record(async (db) => {
            if (run) saveAfter(db, run, [...saved.values()]);
            await settle(db, root, [...files, ...[...saved.keys()].map((path) => join(root, path))]);
            await sweepIfDue(db);
          });
        }),
      );
    },

    exclusively: (work) =>
      inTurn(() =>
        withDatabase(async (db) => {
          await settle(db, "/");
          db.commit();
          return work(db);
        }),
      ),

    async woundDown() {
      const listed = [...commands];
      const open = new Set(listed.length ? await store.read(executions.openIds) : []);
      return Promise.allSettled(listed.flatMap(([command, id]) => (open.has(id) ? [] : [command])));
    },

    sweep: () =>
      inTurn(() =>
        withDatabase(async (db) => {
          if (await sweep(db, store)) workspaces.clearMemory();
        }),
      ),

    close: () =>
      inTurn(async () => {
        isClosed = true;
        release();
      }),
  };
}
