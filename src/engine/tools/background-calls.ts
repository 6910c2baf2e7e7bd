/** The calls of `bash` that start, read or stop a command in the background. */
import type { BackgroundCommand } from "../../core/records.ts";
import { glimpse } from "../../core/text.ts";
import { cleanOutput } from "../../sandbox/terminal.ts";
import type { Policy, Workspace } from "../../sandbox/workspace.ts";
import type { Grant } from "../../supervisor/authority.ts";
import { BashInput } from "../../tools/bash.ts";
import { MB } from "../../tools/text.ts";
import type { ToolOutput } from "../../tools/tool.ts";
import { recordChanges } from "../../undo/undo.ts";
import type { Running } from "../background.ts";
import { saveProgress, type WorkerContext } from "../context.ts";
import { workspaceOf } from "../workspace.ts";
import { maskingIn } from "./masks.ts";
import { type CheckedCall, reachOf, spill } from "./outward.ts";

const MOST_AT_ONCE = 16;
const LAST_CHARS = 4000;
const JOB_SECONDS = { usual: 3600, most: 86_400 };

const refused = (text: string): ToolOutput => ({ text, isError: true });

/** Reading or stopping runs nothing, so it needs no approval. */
export function isLook(name: string, { command, read, stop }: Record<string, unknown>): boolean {
  return name === "bash" && !command && (read ?? stop) !== undefined;
}

/** Input that is wrong is left to the tool, which says how. */
export function isBackground({ call, input }: CheckedCall): boolean {
  return (
    call.name === "bash" && (isLook(call.name, input) || "background" in input) && BashInput.safeParse(input).success
  );
}

export async function callBackground(
  worker: WorkerContext,
  checked: CheckedCall,
  grant: Grant,
  listens: boolean,
): Promise<ToolOutput> {
  const { command, background: kind, timeout, read, stop } = BashInput.parse(checked.input);
  if (!command || !kind) return look(worker, stop || read || 0, Boolean(stop));
  if (kind === "job" && !listens) return refused("This step reads no messages, so run that in the foreground.");
  const { background = [], last_background = 0 } = worker.execution.progress;
  if (background.length >= MOST_AT_ONCE) return refused(`${MOST_AT_ONCE} commands are running. Stop one, or wait.`);

  const started: BackgroundCommand = { id: last_background + 1, kind, command: glimpse(command, 100) };
  const ended = new AbortController();
  const reach: Partial<Policy> = { ...(await reachOf(worker, grant, checked, ended.signal)), loopback: worker.signal };
  const workspace = workspaceOf(worker, grant, reach);
  const seconds = kind === "job" ? Math.min(timeout ?? JOB_SECONDS.usual, JOB_SECONDS.most) : Number.POSITIVE_INFINITY;
  await saveProgress(worker.tx, worker.execution, {
    activity: { is: "in_flight" },
    background: [...background, worker.tx.settings.secrets.mask(started)],
    last_background: started.id,
  });
  await worker.outside(async () => {
    worker.signal.throwIfAborted();
    worker.background.start(started.id, (signal) => {
      const running = launch(worker, workspace, { kind, command, seconds }, signal);
      return { ...running, ended: running.ended.finally(() => ended.abort()) };
    });
  });
  const next =
    kind === "job"
      ? "Its end will come as a message. To wait for it, end your turn."
      : "Your other commands can reach it, and it ends when you finish.";
  return { text: `Started as ${kind} ${started.id}. ${next}` };
}

function launch(
  { store, undo, execution }: WorkerContext,
  workspace: Workspace,
  { kind, command, seconds }: Pick<BackgroundCommand, "kind" | "command"> & { seconds: number },
  signal: AbortSignal,
): Running {
  const { mask } = maskingIn(store.settings.secrets, workspace);
  let printed = () => "";

  async function output(): Promise<string> {
    const text = mask(cleanOutput(printed())).trimEnd();
    if (text.length <= LAST_CHARS) return text || "[No output]";
    const where = await spill(workspace, text).then(
      (path) => ` The rest is in ${path}.`,
      () => "",
    );
    return `[The end of ${text.length} characters.${where}]\n${text.slice(-LAST_CHARS).toWellFormed()}`;
  }

  async function run(): Promise<string> {
    const { exitCode, timedOut, blockedHosts } = await workspace.run({
      command,
      timeoutMs: Math.ceil(seconds * 1000),
      signal,
      maxBytes: MB,
      mergeOutput: true,
      onStart(read) {
        printed = read;
      },
    });
    const ending = timedOut ? `timed out after ${seconds} s, and was ended.` : `ended with exit code ${exitCode}.`;
    const blocked = blockedHosts.length ? ` The sandbox kept it from ${blockedHosts.join(", ")}.` : "";
    return `${ending}${blocked}\n${await output()}`;
  }

  // The owner goes on editing while a server runs, and undo must not take that for the run's work.
  return { output, ended: kind === "job" ? recordChanges({ undo, execution, signal }, run, workspace) : run() };
}

async function look(worker: WorkerContext, id: number, isStop: boolean): Promise<ToolOutput> {
  const { background = [], last_background = 0 } = worker.execution.progress;
  const running = background.some((each) => each.id === id) && worker.background.find(id);
  if (!running) {
    const ids = background.map((each) => each.id).join(", ") || "none";
    if (id < 1 || id > last_background) return refused(`There is no background command ${id}. Running now: ${ids}.`);
    return { text: "It is no longer running. Unless you stopped it, a message says how it ended." };
  }
  const output = await worker.outside(async () => {
    if (isStop) await worker.background.stop(id);
    return running.output();
  });
  return { text: `${output}\n[${isStop ? "It has been stopped" : "It is still running"}]` };
}
