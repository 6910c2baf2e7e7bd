/**
 * Finds what has changed in a workspace since the last scan, and saves the new contents. It costs one `lstat` for each
 * file. Git could do this too, but it keeps one bit of a mode, no empty folder and nothing in a nested repository.
 */
import { readdirSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isInside } from "../core/places.ts";
import { type Repository, repositoryAround, repositoryAt } from "../sandbox/repository.ts";
import { trackedDespiteRules } from "./project.ts";
import { judgeIn, NO_RULES, type Rules, rulesAbove, withRulesOf } from "./rules.ts";
import type { SeenChange } from "./runs.ts";
import { isFolder, MOST_FILE_BYTES, type Save, statsAt, versionOf } from "./versions.ts";

const MOST_FILES = 200_000;

/** A name in a folder. A tuple, since a large project has many, and every process reads them all. */
type Entry = [name: string, version: string | typeof IGNORED, ctime: number, inode: number, size: number];

/** An ignored name is noted too, so that it does not pass for a new file once the rules let it in. */
const IGNORED = null;
/** In place of the inode of something so new that it could change again within the same tick of the disk's clock. */
const UNSETTLED = -1;

export interface Listing {
  ctime: number;
  inode: number;
  /** The rules that its names were judged by. */
  rules: string;
  entries: Entry[];
  /** At the top of a repository: what it tracks although a pattern ignores it, and the state of its index then. */
  tracked?: { rules: string; indexAt: number | undefined; paths: string[] } | undefined;
}

/** By path from the workspace, which is itself the empty one. */
export type Listings = Map<string, Listing>;

export interface ScanOptions {
  root: string;
  home: string;
  listings: Listings;
  /** Real paths that are never entered or read. */
  hidden: Set<string>;
  /** Real paths that are covered even if they are ignored. */
  wanted: string[];
  /** A call has been at work since the last scan, so what that scan covered is compared even if it is now ignored. */
  isWatched: boolean;
  /** Whether git may be asked again which files it tracks. That takes a process, so it is done once in a run. */
  mayAskGit: boolean;
  mostBytes: number;
  save: Save;
  /** Lets other work go on. */
  pause(): Promise<void>;
}

export interface Scan {
  /** A file that was touched and is the same is among them. */
  changes: SeenChange[];
  /** The listings that differ now, with nothing for a folder that has gone. */
  listings: Map<string, Listing | undefined>;
}

/** Its message says how much the workspace holds. */
export class TooLarge extends Error {}

export const tooLargeGap = (size: string) => `What its commands changed is missing, since the workspace held ${size}.`;

interface Folder {
  path: string;
  stats: Stats | undefined;
  around: Rules;
  /** It was not there at the last scan, so neither was anything in it. */
  isNew: boolean;
  /** It is entered only for the sake of certain files. */
  isIgnored: boolean;
}

export async function scan(options: ScanOptions): Promise<Scan> {
  const { root, home, listings, hidden, isWatched, mostBytes, save, pause } = options;
  const found: Scan = { changes: [], listings: new Map() };
  /** Nothing is read until the whole workspace is known to be within the limits. */
  const unread: { path: string; stats: Stats; entry: Entry; was: Entry | undefined; isNews: boolean }[] = [];
  const wantedIn = new Map<string, Set<string>>();
  const total = { files: 0, bytes: 0 };
  const now = Date.now();
  const realOf = (path: string) => (path ? `${root}/${path}` : root);

  function want(real: string): void {
    for (let inner = real; inner !== root && isInside(inner, root); inner = dirname(inner)) {
      wantedIn.set(dirname(inner), (wantedIn.get(dirname(inner)) ?? new Set<string>()).add(basename(inner)));
    }
  }

  function inodeOf({ ino, ctimeMs }: Stats): number {
    // Some disks keep only whole seconds, or every second one.
    return now - ctimeMs < (ctimeMs % 1000 ? 20 : 2000) ? UNSETTLED : ino;
  }

  function count(size: number): void {
    total.bytes += size > MOST_FILE_BYTES ? 0 : size;
    if (++total.files > MOST_FILES)
      throw new TooLarge(`over ${MOST_FILES.toLocaleString("en-US")} files that are not ignored`);
    if (total.bytes > mostBytes) throw new TooLarge(`over ${mostBytes / 2 ** 20} MB that is not ignored`);
  }

  /** Drops the listings from a folder down. */
  function forget(path: string, isNews: boolean): void {
    for (const [name, before, beforeAt] of listings.get(path)?.entries ?? []) {
      const inner = `${path}/${name}`;
      if (isFolder(before)) forget(inner, isNews);
      if (isNews && before !== IGNORED) found.changes.push({ path: inner, before, after: null, beforeAt });
    }
    found.listings.set(path, undefined);
  }

  async function trackedIn(repository: Repository, rules: Rules, old: Listing["tracked"]) {
    const indexAt = statsAt(join(repository.gitDir, "index"))?.ctimeMs;
    if (old?.rules === rules.key && (old.indexAt === indexAt || !options.mayAskGit)) return old;
    return { rules: rules.key, indexAt, paths: indexAt ? await trackedDespiteRules(repository) : [] };
  }

  async function visit(folder: Folder): Promise<void> {
    const { path, stats } = folder;
    const real = realOf(path);
    const old = listings.get(path);
    const hasSameNames = old && old.ctime === stats?.ctimeMs && old.inode === stats.ino;
    const names = hasSameNames ? old.entries.map((entry) => entry[0]) : stats ? namesIn(real) : [];
    if (!names) return;

    const hasGit = names.includes(".git");
    const repository = !path ? repositoryAround(root, home) : hasGit ? repositoryAt(real) : undefined;
    const around = repository ? rulesAbove(real, repository) : folder.around;
    const rules = names.includes(".gitignore") ? withRulesOf(join(real, ".gitignore"), real, around) : around;
    const tracked = repository && (await trackedIn(repository, rules, old?.tracked));
    for (const each of tracked?.paths ?? []) want(each);
    const wanted = wantedIn.get(real);
    const key = `${folder.isIgnored ? "*" : rules.key} ${wanted ? [...wanted].sort().join("/") : ""}`;
    const listing = { ctime: stats?.ctimeMs ?? 0, inode: stats ? inodeOf(stats) : UNSETTLED, rules: key, tracked };
    const isJudged = old?.rules === key;
    const ignores = judgeIn(real, rules);
    const earlier = hasSameNames ? undefined : new Map(old?.entries.map((entry) => [entry[0], entry]));
    const entries: Entry[] = [];
    const inside: Folder[] = [];
    let isSame = hasSameNames && isJudged && tracked === old.tracked;

    /** The entry for a name as it is now. It is `was` itself if nothing has changed. */
    function entryFor(name: string, was: Entry | undefined): Entry | undefined {
      if (hasSameNames && isJudged && was?.[1] === IGNORED) return was;
      const file = `${real}/${name}`;
      const stats = statsAt(file);
      const isUntouched = was && was[2] === stats?.ctimeMs && was[3] === stats.ino && was[4] === stats.size;
      if (isUntouched && isJudged) {
        count(stats.size);
        return was;
      }

      const inner = path ? `${path}/${name}` : name;
      const before = was?.[1] ?? null;
      const isNews = was ? before !== IGNORED : Boolean(old) || folder.isNew;
      const isDirectory = stats?.isDirectory() ?? false;
      const isOrdinary = isDirectory || stats?.isFile() || stats?.isSymbolicLink();
      if (!stats || !isOrdinary || name === ".git" || hidden.has(file)) {
        if (isFolder(before)) forget(inner, !hidden.has(file));
        if (before && !hidden.has(file)) found.changes.push({ path: inner, before, after: null, beforeAt: was?.[2] });
        return stats && [name, IGNORED, 0, 0, 0];
      }

      const isKnown = isJudged && before && isFolder(before) === isDirectory && !wanted?.has(name);
      const isIgnored = !isKnown && (folder.isIgnored || ignores(file, isDirectory));
      if (isIgnored && !wanted?.has(name)) {
        if (!isWatched || !before) {
          if (isFolder(before)) forget(inner, false);
          return [name, IGNORED, 0, 0, 0];
        }
        // The next scan judges it again.
        listing.rules = "";
      }

      if (isDirectory) {
        const after = versionOf(file, stats);
        inside.push({ path: inner, stats, around: rules, isNew: isNews && !isFolder(before), isIgnored });
        if (after === before) return was;
        if (isNews) found.changes.push({ path: inner, before, after, beforeAt: was?.[2], afterAt: stats.ctimeMs });
        return [name, after, 0, 0, 0];
      }
      count(stats.size);
      if (isUntouched) return was;
      if (isFolder(before)) forget(inner, true);
      const entry: Entry = [name, "", stats.ctimeMs, inodeOf(stats), stats.size];
      unread.push({ path: inner, stats, entry, was, isNews });
      return entry;
    }

    const gone = earlier ? [...new Set(earlier.keys()).difference(new Set(names))] : [];
    for (const [at, name] of [...names, ...gone].entries()) {
      const was = earlier ? earlier.get(name) : old?.entries[at];
      let entry = was;
      try {
        entry = entryFor(name, was);
      } catch (error) {
        // What cannot be looked at counts as unchanged.
        if (!(error as NodeJS.ErrnoException).syscall) throw error;
        entry ??= [name, IGNORED, 0, 0, 0];
      }
      if (entry) entries.push(entry);
      isSame &&= entry === was;
    }
    if (!isSame) found.listings.set(path, { ...listing, entries });
    await pause();
    for (const each of inside) await visit(each);
  }

  if (root === "/") throw new TooLarge("the whole machine");
  for (const each of options.wanted) want(each);
  const stats = statsAt(root);
  if (stats && !stats.isDirectory()) return found;
  await visit({ path: "", stats, around: NO_RULES, isNew: false, isIgnored: false });

  for (const { path, stats, entry, was, isNews } of unread) {
    const after = versionOf(realOf(path), stats, save);
    entry[1] = after;
    const before = was?.[1] ?? null;
    const isTouched = after !== before || was?.[2] !== stats.ctimeMs;
    if (isNews && isTouched) found.changes.push({ path, before, after, beforeAt: was?.[2], afterAt: stats.ctimeMs });
    await pause();
  }
  return found;
}

function namesIn(folder: string): string[] | undefined {
  try {
    return readdirSync(folder);
  } catch {
    return undefined;
  }
}
