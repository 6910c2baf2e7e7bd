/** Makes a worktree fit to work in: checked out, with its ignored files, and set up by the owner's command. */
import type { WorktreeEntry } from "../../core/config.ts";
import { OWNER } from "../../core/definition.ts";
import { toMs } from "../../core/duration.ts";
import { storedPath } from "../../core/places.ts";
import { glimpse, withoutMiddle } from "../../core/text.ts";
import { destination } from "../../sandbox/links.ts";
import { repositoryAt } from "../../sandbox/repository.ts";
import type { Policy, Workspace } from "../../sandbox/workspace.ts";
import { ensureWorktree, type Worktree } from "../../sandbox/worktree.ts";
import { copyIncluded } from "../../sandbox/worktree-include.ts";
import { recordOf, saveRecord } from "../../sandbox/worktree-record.ts";
import { from, post } from "../../supervisor/post.ts";
import { abortable } from "../../system/abortable.ts";
import type { WorkerContext } from "../context.ts";
import { maskingIn } from "../tools/masks.ts";
import { settingsFor } from "./settings.ts";

/** The agent's workspace, with these changes to what it may touch. */
type Open = (reach: Partial<Policy>) => Workspace;

const MOST_NAMED = 10;

/** By path. An agent's conversations share its worktree, and may begin together. */
const settingUp = new Map<string, Promise<void>>();

export async function readyWorktree(worker: WorkerContext, worktree: Worktree & { base: string }, open: Open) {
  const { path, base } = worktree;
  const { config, home } = worker.store.settings;
  await ensureWorktree(worktree, async ({ source, draft, start }) => {
    const { include: patterns = [] } = settingsFor(config, source);
    const { readable } = open({ root: base, worktree: undefined, readOnly: true });
    const madeAt = Date.now();
    const copied = await copyIncluded({ source, draft, patterns, readable });
    await saveRecord(path, { base: storedPath(base, home), start, madeAt, note: copyNote(copied) });
  });

  while (settingUp.has(path)) await abortable(Promise.allSettled([settingUp.get(path)]), worker.signal);
  const record = recordOf(path);
  const tree = record && !record.readyAt && repositoryAt(destination(path));
  if (!tree) return;
  // One that is cut off, by a crash or an interruption, is run again by the next execution.
  const done = setUp(worker, settingsFor(config, tree), open, base)
    .then((outcome) => saveRecord(path, { ...record, readyAt: Date.now(), note: `${record.note} ${outcome}`.trim() }))
    .finally(() => settingUp.delete(path));
  settingUp.set(path, done);
  await done;
}

function copyNote(copied: string[] | undefined): string {
  if (!copied)
    return "The ignored files that this worktree should have were not copied: they are over 200,000 or 2 GiB.";
  if (!copied.length) return "This worktree began without the files that git ignores, such as installed packages.";
  const tops = [...new Set(copied.map((path) => glimpse(path.replace(/\/.*/s, "/"), 60)))];
  const names = tops.slice(0, MOST_NAMED).join(", ") + (tops.length > MOST_NAMED ? ", …" : "");
  return `Of the files that git ignores, this worktree was given copies of those in: ${names}.`;
}

/** Gives what the agent is told of it. After a failure the agent goes on, and may be able to mend it. */
async function setUp(worker: WorkerContext, settings: WorktreeEntry, open: Open, base: string): Promise<string> {
  const { setup: command } = settings;
  if (!command) return "";
  const failure = await failureOf(worker, { ...settings, command }, open, base);
  const outcome = `The set-up command for worktrees, \`${glimpse(command)}\`, ${failure ?? "has run here."}`;
  if (!failure) return outcome;
  const content = `In the worktree of ${worker.execution.agent_id}: ${outcome}`;
  const alarm = {
    agent_id: OWNER,
    ...from(worker.execution),
    kind: "alarm",
    type: "alert",
    priority: "normal",
  } as const;
  await worker.store.transact((tx) => post(tx, { ...alarm, content }));
  return outcome;
}

async function failureOf(
  worker: WorkerContext,
  { command, network = [], timeout = "10m" }: WorktreeEntry & { command: string },
  open: Open,
  base: string,
): Promise<string | undefined> {
  // It may run the project's own scripts.
  if ((await worker.sandbox.confinement()) === "unavailable") return "did not run, as no sandbox can run here.";
  const { workspace, mask } = maskingIn(worker.store.settings.secrets, open({ network, readOnly: false }));
  const { stdout, exitCode, timedOut, blockedHosts } = await workspace.run({
    command,
    env: { ATN_WORKTREE_BASE: base },
    timeoutMs: toMs(timeout),
    signal: worker.signal,
    maxBytes: 1024 * 1024,
    mergeOutput: true,
    cleanOutput: true,
  });
  if (exitCode === 0 && !timedOut) return undefined;
  const output = withoutMiddle(mask(stdout).trim(), 2000);
  const lines = [
    timedOut ? "timed out." : `failed with status ${exitCode}.`,
    blockedHosts.length > 0 &&
      `The sandbox kept it from ${blockedHosts.join(", ")}, which its \`network\` does not list.`,
    // Every line is marked, so that a project cannot end its quotation and go on in ATN's voice.
    output && `It printed:\n${output.replace(/^/gm, "> ")}`,
  ];
  return lines.filter(Boolean).join(" ");
}
