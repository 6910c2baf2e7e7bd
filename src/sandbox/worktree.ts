/** A worktree is made and taken apart under a draft name, so whatever has the real name is whole. */

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { AtnError, messageOf } from "../core/errors.ts";
import type { Sample, WorktreeState } from "../core/records.ts";
import { glimpse } from "../core/text.ts";
import { git } from "./git.ts";
import { destination } from "./links.ts";
import { linkedGitDirs, pointer, type Repository, repositoryAround, repositoryAt, smallFile } from "./repository.ts";
import { removeTree } from "./scratch.ts";
import { type Leftovers, saveLeftovers } from "./worktree-leftovers.ts";
import { forgetRecord, type WorktreeRecord } from "./worktree-record.ts";

export interface Worktree {
  /** Absolute: `worktrees/<id>` in the ATN home. */
  path: string;
  branch: string;
}

/** A file in the `gitDir` of a worktree that outlived its agent. */
const KEPT = "atn-kept";
const SQUASHED = "refs/atn-squashed";
const SAMPLE_SIZE = 5;

let last: Promise<unknown> = Promise.resolve();

/** One at a time, or two branches that hold the same work could each be dropped for the other. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const turn = last.then(work, work);
  last = turn;
  return turn;
}

/** The worktrees that are being made, by their real paths. */
const making = new Map<string, Promise<void>>();

/** Adds to a new worktree while it is still a draft. `start` is the commit that it has checked out. */
export type Furnish = (made: { source: Repository; draft: Repository; start: string }) => Promise<void>;

/** Makes a worktree on a new branch from the HEAD of `base`, unless it is there already. */
export async function ensureWorktree(
  { base, path, branch }: Worktree & { base: string },
  furnish?: Furnish,
): Promise<void> {
  const top = destination(path);
  const source = repositoryAround(destination(base), dirname(dirname(top)));
  if (!source) {
    const fix = "Run `git init` and commit there, or give the agent a folder as its workspace.";
    throw new AtnError("invalid", `Cannot make a worktree of ${base}: it is not in a git repository. ${fix}`);
  }
  try {
    while (making.has(top)) await Promise.allSettled([making.get(top)]);
    if (existsSync(top)) return await reuse(source, top);
    const made = make(source, top, branch, furnish).finally(() => making.delete(top));
    making.set(top, made);
    await made;
  } catch (cause) {
    if (cause instanceof AtnError) throw cause;
    const fix = `Check that ${source.commonDir} and ${dirname(top)} can be written, and that the disk has room.`;
    throw new AtnError("refused", `Cannot make a worktree of ${base}: ${messageOf(cause)}. ${fix}`, { cause });
  }
}

/** What a worktree holds that `base`, the folder it was made from, lacks. Throws an `AtnError` if git cannot tell. */
export async function worktreeState({ base, path, branch }: Worktree & { base: string }): Promise<WorktreeState> {
  const top = destination(path);
  const [tree, source] = [repositoryAt(top), repositoryAround(destination(base), dirname(dirname(top)))];
  if (!tree || tree.commonDir !== source?.commonDir) {
    throw new AtnError("missing", `${path} is not a worktree of ${base}. One of them was moved or removed.`);
  }
  const ref = `refs/heads/${branch}`;
  const baseHead = await git(source, "rev-parse", "HEAD");
  const subjects = async (...range: string[]) => {
    const lines = await git(tree, "log", "--ignore-missing", "--format=-%s", ...range, `^${baseHead}`, "--");
    // The dash keeps a line for a commit with no subject.
    return sample(lines ? lines.split("\n").map((line) => glimpse(line.slice(1))) : []);
  };
  const flags = ["--porcelain", "-z", "--branch", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
  // The first entry names the branch, and each other is two letters, a space and a path.
  const entries = (await git(tree, "status", ...flags)).split("\0").slice(1, -1);
  return {
    commits: await subjects(ref),
    commits_off_branch: await subjects("HEAD", `^${ref}`),
    uncommitted: sample([...new Set(entries.map((entry) => entry.slice(3)))]),
  };
}

function sample(all: string[]): Sample {
  return { count: all.length, first: all.slice(0, SAMPLE_SIZE) };
}

/** Removes a worktree and its branch, unless they hold work that is nowhere else. Ignored files are not work. */
export async function dropWorktree({ path, branch }: Worktree): Promise<{ kept?: string }> {
  const top = destination(path);
  await Promise.allSettled([making.get(top)]);
  return inTurn(async () => {
    await Promise.all([draftOf(top), remainsOf(top)].map(removeTree));
    if (!existsSync(top)) return forgetRecord(top).then(() => ({}));
    const tree = repositoryAt(top);
    if (!tree) return { kept: `Kept ${path}, since its repository has moved or is gone.` };
    requireNoLinks(tree, branch);

    const work = await workIn(tree, branch).catch(() => "work that git could not check");
    if (work) {
      await replace(join(tree.gitDir, KEPT), "");
      return { kept: `Kept the branch ${branch} and its worktree ${path}, which hold ${work}.` };
    }
    await unlink(tree, branch);
    await removeTree(remainsOf(top));
    return {};
  });
}

/** What outlives a merged worktree. */
export interface Saved {
  files: Leftovers | undefined;
  /** The ref that holds the commits of a branch that was squashed. */
  ref: string | undefined;
}

/**
 * The same, but only if the branch has moved on from `start` and been merged, and with nothing lost.
 * `whileUnused` runs the step that takes it away, unless an agent may have worked there since the call began.
 */
export function dropIfMerged(
  { base, path, branch, start, ...times }: Worktree & WorktreeRecord,
  whileUnused: (step: () => Promise<Saved>) => Promise<void>,
): Promise<void> {
  return inTurn(async () => {
    const top = destination(path);
    const home = dirname(dirname(top));
    await removeTree(remainsOf(top));
    const tree = repositoryAt(top);
    if (!tree || existsSync(join(tree.gitDir, "locked"))) return;
    requireNoLinks(tree, branch);
    const tip = await git(tree, "rev-parse", `refs/heads/${branch}`);
    if (tip === start) return;
    // Another agent's branch counts only if it is the one that this was made from.
    const source = repositoryAround(destination(base), home);
    const baseHead = source?.commonDir === tree.commonDir ? await git(source, "rev-parse", "HEAD") : undefined;
    const others = ["--not", ...(baseHead ? [baseHead] : []), `--exclude=${dirname(branch)}/*`, "--branches"];
    const isMerged = !(await git(tree, "rev-list", "-1", tip, ...others, "--"));
    if (!isMerged && !(baseHead && (await isSquashed(tree, tip, baseHead)))) return;
    if ((await hasChanges(tree)) || (await hasOwnCommits(tree, branch, ["HEAD", `^${tip}`]))) return;

    // A detached HEAD holds commits only until it moves.
    const hasOnlyCopy = await hasOwnCommits(tree, branch, [tip]);
    const ref = hasOnlyCopy ? `${SQUASHED}/${basename(top)}-${tip.slice(0, 8)}` : undefined;
    if (ref) await git(tree, "update-ref", "--no-deref", ref, tip);
    const files = await saveLeftovers(tree, times, join(home, "saved"));
    try {
      await whileUnused(() => unlink(tree, branch).then(() => ({ files, ref })));
    } finally {
      if (files && existsSync(top)) await removeTree(files.folder);
    }
    await removeTree(remainsOf(top));
  });
}

/** Whether a branch changes something, and merging it into `head` would change nothing, as after a squash or a rebase. */
async function isSquashed(tree: Repository, tip: string, head: string): Promise<boolean> {
  // It fails on a conflict, and before git 2.38.
  const merged = await git(tree, "merge-tree", "--write-tree", head, tip).catch(() => undefined);
  if (merged !== (await git(tree, "rev-parse", `${head}^{tree}`))) return false;
  const fork = await git(tree, "merge-base", head, tip);
  return (await git(tree, "diff-tree", "--name-only", fork, tip, "--")) !== "";
}

/** Frees a worktree's name and its branch, which is quick. Its files are then its remains. */
async function unlink(tree: Repository, branch: string): Promise<void> {
  const remains = { ...tree, top: remainsOf(tree.top), gitDir: tree.commonDir };
  await rename(tree.top, remains.top);
  await remove(tree.gitDir);
  if (!(await isCheckedOut(remains, branch)))
    await git(remains, "update-ref", "-d", "--no-deref", `refs/heads/${branch}`);
  await forgetRecord(tree.top);
}

/** Furnishing may be slow, so several worktrees are furnished side by side. */
async function make(source: Repository, top: string, branch: string, furnish?: Furnish): Promise<void> {
  const made = await inTurn(() => createDraft(source, top, branch));
  await furnish?.({ source, ...made });
  await rename(made.draft.top, top);
}

async function createDraft(source: Repository, top: string, branch: string) {
  const { commonDir } = source;
  const ref = `refs/heads/${branch}`;
  const name = `${basename(top)}-${createHash("sha256").update(top).digest("hex").slice(0, 8)}`;
  const draft = { top: draftOf(top), gitDir: join(commonDir, "worktrees", name), commonDir };
  requireNoLinks(draft, branch);
  const head = await git(source, "rev-list", "-1", "--ignore-missing", "HEAD", "--");
  if (!head)
    throw new AtnError("invalid", `Cannot make a worktree of ${source.top}: it has no commit. Make one first.`);

  await requireFreeName(source, branch);
  await removeTree(draft.top);
  await Promise.all([draft.gitDir, join(commonDir, `${ref}.lock`)].filter(existsSync).map(remove));
  if (await isCheckedOut(source, branch)) {
    const fix = "Remove that worktree (see `git worktree list`), or give the agent another id.";
    throw new AtnError("refused", `The branch ${branch} of ${source.top} is checked out elsewhere. ${fix}`);
  }
  if (await hasOwnCommits(source, branch, [ref, `^${head}`])) {
    const fix = "Merge, rename or delete it, or give the agent another id.";
    throw new AtnError("refused", `The branch ${branch} of ${source.top} holds earlier, unmerged work. ${fix}`);
  }

  // `git worktree add` would read the repository's config, so its files are written as gitrepository-layout(5) has them.
  await mkdir(draft.top, { recursive: true });
  await mkdir(draft.gitDir, { recursive: true });
  if (existsSync(join(commonDir, "reftable"))) await mkdir(join(draft.gitDir, "reftable"));
  await replace(join(draft.gitDir, "gitdir"), `${join(top, ".git")}\n`);
  await replace(join(draft.gitDir, "commondir"), "../..\n");
  await replace(join(draft.gitDir, "HEAD"), "ref: refs/heads/.invalid\n");
  await replace(join(draft.top, ".git"), `gitdir: ${draft.gitDir}\n`);
  await git(source, "update-ref", "--no-deref", ref, head);
  await git(draft, "symbolic-ref", "HEAD", ref);
  await git(draft, "read-tree", "--reset", "-u", head);
  return { draft, start: head };
}

/** Git keeps branches like files, so `atn` and `atn/a` cannot both exist, nor `atn/a` and `atn/a/b`. */
async function requireFreeName(source: Repository, branch: string): Promise<void> {
  const related = await git(source, "for-each-ref", "--format=%(refname:lstrip=2)", `refs/heads/${dirname(branch)}`);
  const other = related.split("\n").find((name) => branch.startsWith(`${name}/`) || name.startsWith(`${branch}/`));
  if (!other) return;
  throw new AtnError(
    "refused",
    `Cannot make the branch ${branch} in ${source.top}: git does not allow it beside the branch ${other}. ` +
      `Rename that one with \`git branch -m ${other} <new name>\`, or give the agent a folder as its workspace.`,
  );
}

async function reuse(source: Repository, top: string): Promise<void> {
  const gitDir = pointer(join(top, ".git"));
  if (!gitDir || !linkedGitDirs(source.commonDir).includes(gitDir)) {
    const fix = "Run the agent from the repository that it began in, or move that folder away.";
    throw new AtnError("refused", `${top} is not a worktree of ${source.top}. ${fix}`);
  }
  if (existsSync(join(gitDir, KEPT))) {
    const fix = "Take what you need and run `git worktree remove` on it, or give the agent another id.";
    throw new AtnError("refused", `${top} holds the work of an agent that was removed. ${fix}`);
  }
  // The ATN home has moved.
  if (!repositoryAt(top)) await replace(join(gitDir, "gitdir"), `${join(top, ".git")}\n`);
}

/** What would be lost with a worktree and its branch, in words. */
async function workIn(tree: Repository, branch: string): Promise<string> {
  const changed = await hasChanges(tree);
  const unmerged = await hasOwnCommits(tree, branch, ["HEAD", `refs/heads/${branch}`]);
  return [unmerged && "unmerged commits", changed && "uncommitted changes"].filter(Boolean).join(" and ");
}

async function hasChanges(tree: Repository): Promise<boolean> {
  // Git would look into a submodule under that submodule's own config, so any that is checked out counts as changed.
  const submodules = (await git(tree, "ls-files", "--stage", "-z")).matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g);
  return (
    [...submodules].some(([, folder = ""]) => existsSync(join(tree.top, folder, ".git"))) ||
    (await git(tree, "status", "--porcelain", "--ignore-submodules=all")) !== "" ||
    // Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`.
    /(^|\0)[a-zS] /.test(await git(tree, "ls-files", "-v", "-z"))
  );
}

async function hasOwnCommits(repository: Repository, branch: string, tips: string[]): Promise<boolean> {
  const others = ["--not", `--exclude=${branch}`, "--branches", "--tags"];
  return (await git(repository, "rev-list", "-1", "--ignore-missing", ...tips, ...others, "--")) !== "";
}

async function isCheckedOut(repository: Repository, branch: string): Promise<boolean> {
  const { commonDir } = repository;
  for (const gitDir of [commonDir, ...linkedGitDirs(commonDir)]) {
    const head = smallFile(join(gitDir, "HEAD")).trim();
    // With reftables, the file is only a placeholder.
    const ask = () => git({ ...repository, gitDir }, "symbolic-ref", "-q", "HEAD").catch(() => "");
    const ref = head.endsWith("/.invalid") ? await ask() : head.replace("ref: ", "");
    if (ref === `refs/heads/${branch}`) return true;
  }
  return false;
}

/** The host writes to these places, and a link that an agent left there would take it elsewhere. */
function requireNoLinks({ gitDir, commonDir }: Repository, branch: string): void {
  const names = [`refs/heads/${branch}`, `logs/refs/heads/${branch}`, "logs/HEAD", "packed-refs", "reftable", SQUASHED];
  const link = [gitDir, ...names.map((name) => join(commonDir, name))].find((path) => destination(path) !== path);
  if (link) throw new AtnError("refused", `Cannot use ${commonDir} for a worktree: ${link} is a link. Remove it.`);
}

function draftOf(top: string): string {
  return `${top}~`;
}

export function remainsOf(top: string): string {
  return `${top}~gone`;
}

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** Never writes through a link. */
async function replace(file: string, text: string): Promise<void> {
  await remove(file);
  await writeFile(file, text, { flag: "wx" });
}
