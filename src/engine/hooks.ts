/** Runs the owner's hooks. One that a crash cuts off runs again, and the call that it is about does not. */
import { resolve as resolvePath } from "node:path";
import { askedBy, type ToolIdentity } from "../core/authority.ts";
import { resolve } from "../core/definition.ts";
import { toMs } from "../core/duration.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { type DeclaredHook, HOOK_FAILED, hooksFor } from "../core/hooks.ts";
import { folderOf } from "../core/places.ts";
import { unmask } from "../core/secrets.ts";
import { glimpse, withoutMiddle } from "../core/text.ts";
import type { Workspace } from "../sandbox/workspace.ts";
import * as approvals from "../store/approvals.ts";
import { connectorIds, type Grant, narrowedBy } from "../supervisor/authority.ts";
import { prompt } from "../system/package.ts";
import { MB } from "../tools/text.ts";
import type { ToolOutput } from "../tools/tool.ts";
import { recordChanges } from "../undo/undo.ts";
import { saveProgress, type WorkerContext } from "./context.ts";
import { consent, NO_SANDBOX } from "./tools/consent.ts";
import { maskingIn } from "./tools/masks.ts";
import { clearCall } from "./waits.ts";
import { prepareWorkspace } from "./workspace.ts";

const DEFAULT_TIMEOUT = 60;
const MOST_REFUSALS = 3;
const MOST_CHARS = 8000;

/** A tool call, or a step that counts as one. */
export interface ToolUse extends ToolIdentity {
  input: unknown;
  /** What approvals know it by. */
  subject: string;
}

export function isHooked({ hooks }: Grant, tool: ToolIdentity): boolean {
  return hooksFor(hooks, "before_tool", tool).length + hooksFor(hooks, "after_tool", tool).length > 0;
}

/**
 * Runs the `before_tool` hooks, and then asks the owner if there is a reason `why`. Returns why the call must not run,
 * if it must not.
 */
export async function permitCall(
  worker: WorkerContext,
  grant: Grant,
  use: ToolUse,
  why: string | undefined,
): Promise<string | undefined> {
  const { name: tool, input, subject } = use;
  const hooks = hooksFor(grant.hooks, "before_tool", use);
  // A call that the owner was asked about has passed its hooks.
  if (hooks.length && !(await approvals.about(worker.tx, worker.execution.id, subject))) {
    const [failure] = await runHooks(worker, grant, hooks, subject, { tool, input });
    if (failure) return `It was refused by the owner's hook, and did not run. ${failure}`;
  }
  const refusal = why && (await consent(worker, { subject, tool, input, hosts: null, why }));
  return refusal && `It needs the owner's approval, and did not run. ${refusal}`;
}

/** Returns the call's result, with the output of each hook that failed. The result is stored first. */
export async function afterTool(
  worker: WorkerContext,
  grant: Grant,
  use: ToolUse,
  output: ToolOutput,
): Promise<ToolOutput> {
  const hooks = hooksFor(grant.hooks, "after_tool", use);
  if (!hooks.length) return output;
  const { tx, execution } = worker;
  const text = tx.settings.secrets.mask(output.text);
  await clearCall(tx, execution);
  await saveProgress(tx, execution, { activity: { is: "checking", output: { ...output, text } } });
  const failures = await complaintsAbout(worker, grant, use, { text, is_error: Boolean(output.isError) });
  return { ...output, text: [text, ...failures].join("\n\n") };
}

/** What each `after_tool` hook that fails has to say. */
export async function complaintsAbout(
  worker: WorkerContext,
  grant: Grant,
  use: ToolUse,
  result: { text: string; is_error: boolean },
): Promise<string[]> {
  const hooks = hooksFor(grant.hooks, "after_tool", use);
  const failures = await runHooks(worker, grant, hooks, use.subject, { tool: use.name, input: use.input, result });
  return failures.map((failure) => `${HOOK_FAILED} ${failure}`);
}

/**
 * Runs the `before_finish` hooks, and returns what to tell the model if one fails. It throws instead when that has
 * happened `most` times.
 */
export async function objectionTo(
  worker: WorkerContext,
  grant: Grant,
  answer: { answer: string; value?: unknown },
  most = MOST_REFUSALS,
): Promise<string | undefined> {
  // A plan is not the work that these check, and could not mend what they find.
  if (worker.execution.provenance.read_only) return undefined;
  const refusals = (worker.execution.progress.refusals ?? 0) + 1;
  const hooks = hooksFor(grant.hooks, "before_finish");
  const [failure] = await runHooks(worker, grant, hooks, `finish ${refusals}`, answer);
  if (!failure) return undefined;
  if (refusals >= most) throw new AtnError("refused", `Its before_finish hook did not let it finish. ${failure}`);
  await saveProgress(worker.tx, worker.execution, { refusals });
  return `${prompt("not-finished")}\n${failure}`;
}

/** In order. Only after a call do the others still run once one has failed. */
async function runHooks(
  worker: WorkerContext,
  grant: Grant,
  hooks: DeclaredHook[],
  subject: string,
  facts: object,
): Promise<string[]> {
  const failures: string[] = [];
  for (const [index, hook] of hooks.entries()) {
    const failure = await runHook(worker, grant, hook, `${subject} ${hook.event} ${index}`, facts);
    if (failure) failures.push(`\`${glimpse(hook.command, 200)}\` ${failure}`);
    if (failure && hook.event !== "after_tool") break;
  }
  return failures;
}

async function runHook(
  worker: WorkerContext,
  grant: Grant,
  hook: DeclaredHook,
  subject: string,
  facts: object,
): Promise<string | undefined> {
  const { id, spec, authors } = hook.agent;
  // The command is the owner's, but what it runs, such as the tests, may be an agent's.
  if ((await worker.briefly(worker.sandbox.confinement)) === "unavailable") {
    const input = { command: hook.command };
    const refusal = await consent(worker, { subject, tool: "bash", input, hosts: null, why: NO_SANDBOX });
    if (refusal) return `needs the owner's approval. ${refusal}`;
  }
  const { tx, execution } = worker;
  const { network, readOnly } = await narrowedBy(tx, askedBy(resolve(id, spec, {}), connectorIds(tx)), authors);
  const folder = resolvePath(tx.settings.home, folderOf(hook.agent));
  const given = { hook: hook.event, agent: execution.agent_id, execution_id: execution.id, ...facts };
  const stdin = `${JSON.stringify(tx.settings.secrets.mask(given))}\n`;

  const failure = await worker.outside(async () => {
    try {
      const rights = { ...grant, network, readOnly: readOnly || Boolean(execution.provenance.read_only) };
      const workspace = await prepareWorkspace(worker, rights, { agentId: id, shown: folder });
      return await recordChanges(worker, () => run(worker, workspace, hook, stdin, folder), workspace);
    } catch (error) {
      worker.signal.throwIfAborted();
      return `could not run: ${messageOf(error)}`;
    }
  });
  await worker.checkpoint();
  return failure;
}

async function run(
  { store, signal }: WorkerContext,
  workspace: Workspace,
  { command, timeout = DEFAULT_TIMEOUT }: DeclaredHook,
  stdin: string,
  folder: string,
): Promise<string | undefined> {
  const { secrets } = store.settings;
  const { mask } = maskingIn(secrets, workspace);
  const { stdout, exitCode, timedOut, blockedHosts } = await workspace.run({
    command: unmask(command, (each) => secrets.secretOf(each) ?? each),
    stdin,
    env: { ATN_AGENT_DIR: folder, ATN_WORKSPACE: workspace.root },
    timeoutMs: toMs(timeout),
    signal,
    maxBytes: MB,
    mergeOutput: true,
    cleanOutput: true,
  });
  if (exitCode === 0 && !timedOut) return undefined;
  const ending = timedOut ? `timed out after ${toMs(timeout) / 1000} s.` : `exited with status ${exitCode}.`;
  const blocked = blockedHosts.length ? ` The sandbox kept it from ${blockedHosts.join(", ")}.` : "";
  return `${ending}${blocked}\n${withoutMiddle(mask(stdout).trim(), MOST_CHARS)}`.trim();
}
