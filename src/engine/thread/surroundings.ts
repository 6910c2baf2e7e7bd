/** What an agent is told of where it stands: who it is, its machine and workspace, and what became of its children. */
import { readdirSync } from "node:fs";
import { machine, type } from "node:os";
import { worktreeOf } from "../../core/places.ts";
import type { Execution } from "../../core/records.ts";
import { glimpse } from "../../core/text.ts";
import { gitState } from "../../sandbox/git-state.ts";
import type { Workspace } from "../../sandbox/workspace.ts";
import { recordOf } from "../../sandbox/worktree-record.ts";
import * as executions from "../../store/executions.ts";
import type { Tx } from "../../store/store.ts";
import type { Grant } from "../../supervisor/authority.ts";
import { prompt } from "../../system/package.ts";
import { perTick } from "../../system/per-tick.ts";
import type { WorkerContext } from "../context.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Notes } from "./notes.ts";
import { setUpNotes } from "./set-up.ts";
import type { Thread } from "./thread.ts";

const MOST_NAMED = 30;
const tops = perTick<Promise<string | undefined>>();
const gitStates = perTick<Promise<string | undefined>>();

interface Setting {
  toolbox: Toolbox;
  workspace: Workspace;
  grant: Grant;
  /** Its id and its parent's, if it reads messages. */
  identity: string | undefined;
  /** Its model has not yet replied in this conversation. */
  isNew: boolean;
  /** Its conversation begins with its creator's. */
  isForked: boolean;
}

export async function surroundings(
  worker: WorkerContext,
  { toolbox, workspace, grant, identity, isNew, isForked }: Setting,
): Promise<Notes> {
  const { execution, store } = worker;
  const { home } = store.settings;
  const hasFiles = toolbox.has("read_file") || toolbox.has("bash");
  const branch = worktreeOf(execution.agent_id).branch;
  // Agents that have these in common may read the same files.
  const view = JSON.stringify([home, workspace.root, grant.within, execution.place.base]);
  const place = [
    identity,
    hasFiles &&
      `Your workspace is ${workspace.root}, on ${type() === "Darwin" ? "macOS" : type()} (${machine()}). Give paths relative to it.`,
    hasFiles && execution.place.base && `It is a git worktree on the branch ${branch}. Commit your work there.`,
    toolbox.has("bash") && aboutSandbox(store.settings.config.sandbox, grant),
  ];
  return {
    forked: isForked ? prompt("forked") : undefined,
    guest: identity && execution.provenance.guest !== undefined && !execution.started_by ? prompt("guest") : undefined,
    place: place.filter(Boolean).join("\n"),
    worktree: hasFiles && execution.place.base ? recordOf(workspace.root)?.note : undefined,
    // Once it has begun, the changes are its own.
    git: hasFiles && !execution.used_model ? await gitStates(view, () => gitState(workspace.root, home)) : undefined,
    files: hasFiles && isNew ? await tops(view, () => topOf(workspace)) : undefined,
    ...(await setUpNotes(worker, toolbox, workspace, view, Boolean(identity))),
    connectors: aboutConnectors(toolbox),
  };
}

/** It saves a model a call, and keeps a small one from making up names. */
async function topOf(workspace: Workspace): Promise<string | undefined> {
  try {
    const entries = readdirSync(workspace.root, { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
    if (!entries.length) return undefined;
    await workspace.readable(".");
    return `The workspace holds: ${someOf(entries.map((entry) => glimpse(entry.name, 60) + (entry.isDirectory() ? "/" : "")))}`;
  } catch {
    return undefined;
  }
}

const someOf = (names: string[]) => names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : "");

function aboutSandbox(isOn: boolean, { readOnly, network }: Grant): string {
  if (!isOn) return "Commands run with no sandbox.";
  const writes = readOnly ? "$TMPDIR" : "the workspace and $TMPDIR";
  const hosts = network.length ? `They can reach ${network.join(", ")}; for any other host` : "For any network host";
  return `Commands run in a sandbox, and can write only in ${writes}. ${hosts} the owner is asked.`;
}

function aboutConnectors({ trouble, instructions }: Toolbox): string | undefined {
  // Every line is marked, so that a server cannot end its quotation and go on in ATN's voice.
  const quotations = instructions.map(
    ({ connector, text }) => `The connector ${connector} says:\n${text.replace(/^/gm, "> ")}`,
  );
  if (quotations.length) quotations.unshift(prompt("connector-instructions"));
  return [...trouble, ...quotations].join("\n\n") || undefined;
}

/** A read-only run's root is asked for a plan. A conversation that was told so also hears when that is over. */
export function aboutPlan({ provenance, started_by, authors }: Execution, thread: Thread): string | undefined {
  if (!provenance.read_only) return thread.notes.has("plan") ? prompt("plan-over") : undefined;
  return started_by || authors.length ? prompt("read-only") : `${prompt("read-only")} ${prompt("plan")}`;
}

/** If the conversation's last execution was ended early, the children that ended with it. No notice tells of those. */
export async function stoppedChildren(tx: Tx, { id }: Execution, { reply }: Thread): Promise<string | undefined> {
  const last = reply && reply.execution_id !== id ? await executions.find(tx, reply.execution_id) : undefined;
  const stopped = last?.error ? await executions.endedWith(tx, last) : [];
  if (!last || !stopped.length) return undefined;
  const why = last.status === "killed" ? "was interrupted" : "failed";
  return `Your last run (${last.id}) ${why}, which also stopped ${someOf(stopped)}. ${prompt("children-stopped")}`;
}
