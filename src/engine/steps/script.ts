import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { OWNER, type StepConfig } from "../../core/definition.ts";
import { toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { activityOf } from "../../core/lifecycle.ts";
import { folderOf } from "../../core/places.ts";
import type { Output } from "../../core/records.ts";
import { unmask, unmaskAll } from "../../core/secrets.ts";
import { outputText, withoutMiddle } from "../../core/text.ts";
import { cleanOutput } from "../../sandbox/terminal.ts";
import type { CommandResult } from "../../sandbox/workspace.ts";
import * as agents from "../../store/agents.ts";
import type { Tx } from "../../store/store.ts";
import { type Grant, grantOf } from "../../supervisor/authority.ts";
import { givingWay } from "../../system/give-way.ts";
import { recordChanges } from "../../undo/undo.ts";
import { Final, saveProgress, type WorkerContext } from "../context.ts";
import { complaintsAbout, isHooked } from "../hooks.ts";
import { allowedHosts, consentToHosts } from "../tools/consent.ts";
import { type Masking, maskingIn } from "../tools/masks.ts";
import { prepareWorkspace } from "../workspace.ts";
import { permit, type StepContext, type StepType, wholeText } from "./step.ts";

const MOST_BYTES = 16 * 1024 * 1024;

export const scriptStep: StepType<"script"> = async (worker, config, context) => {
  if (activityOf(worker.execution, "in_flight")) {
    const more = worker.execution.progress.changed
      ? ", and until the watched output changes, only `atn run` will run it"
      : "";
    throw new Final(`ATN stopped while the script ran, so its outcome is unknown. It was not run again${more}.`);
  }
  const ended = activityOf(worker.execution, "checking_script");
  if (ended) return conclude(worker, config, context, await grantOf(worker.tx, worker.execution), ended.result);
  const isOwners = !worker.execution.authors.length;
  const confinement = isOwners ? undefined : await worker.outside(worker.sandbox.confinement);
  const input = { command: config.command };

  // It runs again only if it failed for want of a host that the owner has then allowed.
  for (;;) {
    await worker.checkpoint();
    const grant = await permit(worker, context, { type: "script", input, confinement });
    const held = activityOf(worker.execution, "held");
    const refusal =
      held && (await consentToHosts(worker, { subject: `step ${context.index}`, tool: "bash", input }, held.hosts));
    if (refusal) throw new Final(`${held.text} The owner was asked. ${refusal}`);
    const network = isOwners ? [] : [...grant.network, ...(await allowedHosts(worker.tx, worker.execution, input))];
    const folder = isOwners ? await ownFolder(worker.tx, worker.execution.agent_id) : undefined;

    await saveProgress(worker.tx, worker.execution, { activity: { is: "in_flight" } });
    const run = () => runScript(worker, config, context, { ...grant, network }, folder);
    const result = await worker.outside(() => recordChanges(worker, run));
    const hosts = result.exitCode === 0 ? [] : result.blockedHosts.filter((host) => !network.includes(host));
    if (!hosts.length) return conclude(worker, config, context, grant, result);
    const activity = { is: "held", text: failureOf(result, config), hosts } as const;
    await saveProgress(worker.tx, worker.execution, { activity, crashes: undefined });
  }
};

/** The result is stored before any `after_tool` hook runs, since a hook may wait for the owner or be cut off. */
async function conclude(
  worker: WorkerContext,
  config: StepConfig<"script">,
  { index }: StepContext,
  grant: Grant,
  result: CommandResult,
): Promise<Output> {
  const use = { name: "bash", input: { command: config.command }, subject: `step ${index}` };
  if (isHooked(grant, use)) {
    await saveProgress(worker.tx, worker.execution, { activity: { is: "checking_script", result } });
  }
  const complaints = await complaintsAbout(worker, grant, use, {
    text: result.stdout,
    is_error: result.exitCode !== 0,
  });
  await saveProgress(worker.tx, worker.execution, { activity: undefined, crashes: undefined });
  return outputOf({ ...result, stderr: [result.stderr, ...complaints].join("\n") }, config);
}

async function ownFolder(tx: Tx, agentId: string): Promise<string> {
  const agent = await agents.get(tx, agentId);
  const folder = resolve(tx.settings.home, folderOf(agent));
  if (!agent.file || existsSync(folder)) return folder;
  throw new AtnError(
    "missing",
    `It runs in ${folder}, which is not there. In a cluster, every node needs that folder.`,
  );
}

/** With a `folder` it is the owner's own, and runs there, unconfined. */
async function runScript(
  worker: WorkerContext,
  { command: stored, timeout = 60 }: StepConfig<"script">,
  { index, previous, inbox }: StepContext,
  grant: Grant,
  folder: string | undefined,
): Promise<CommandResult> {
  const { execution, signal } = worker;
  const workspace = await prepareWorkspace(worker, grant);
  const stem = join(await workspace.scratch(), `inbox-${crypto.randomUUID().slice(0, 8)}`);
  const { secrets } = worker.store.settings;
  const masking = maskingIn(secrets, { ...workspace, root: folder ?? workspace.root });
  // The store has everything with its secrets masked, and a script must run as it was written, on what it was given.
  const messages = inbox.map((message) =>
    folder && message.source === OWNER ? unmaskAll(message, secrets.secretOf) : message,
  );
  // Each may be large, so they are made one at a time, with room for other work between.
  const files = {
    [`${stem}.json`]: () => JSON.stringify(messages),
    [`${stem}.txt`]: () => messages.map(wholeText).filter(Boolean).join("\n\n"),
  };
  const env = {
    ...{ AGENT_ID: execution.agent_id, EXECUTION_ID: execution.id, STEP_INDEX: String(index) },
    ...{ ATN_INBOX: `${stem}.json`, ATN_INBOX_TEXT: `${stem}.txt`, ATN_WORKSPACE: workspace.root },
  };
  const text = inputFrom(previous, masking);
  const command = unmask(stored, (mask) => secrets.secretOf(mask) ?? refuse(`Its command holds ${mask}`));
  // Line tools such as `read` and `wc -l` miss a last line that has no end.
  const script = { command, env, stdin: text && `${text}\n`, timeoutMs: toMs(timeout), signal, maxBytes: MOST_BYTES };
  try {
    for (const [path, content] of Object.entries(files))
      await writeFile(path, await givingWay(content), { flag: "wx" });
    if (!folder) return masking.mask(await workspace.run(script));
    await mkdir(folder, { recursive: true });
    return masking.mask(await worker.sandbox.runUnconfined({ ...script, cwd: folder }));
  } finally {
    await Promise.all(Object.keys(files).map((path) => rm(path, { force: true })));
  }
}

/** What one script printed reaches the next as it was. A mask from anywhere else might be written over its secret. */
function inputFrom(previous: Output | undefined, { secretOf }: Masking): string {
  const isPrinted = previous !== undefined && "exit_code" in previous;
  return unmask(outputText(previous), (mask) =>
    isPrinted ? secretOf(mask) : secretOf(mask) && refuse(`Its input holds ${mask}`),
  );
}

function refuse(what: string): never {
  throw new Final(`${what}, a masked secret that ATN cannot restore here, so the script did not run.`);
}

function outputOf(result: CommandResult, config: StepConfig<"script">): Output {
  const { stdout, stderr, exitCode, timedOut, cut } = result;
  if (timedOut || exitCode !== 0) throw new AtnError("refused", failureOf(result, config));
  if (cut) throw new AtnError("too_large", "It printed more than 16 MiB. Have it write a file, and print the path.");
  return { stdout: stdout.trim(), stderr: cleanOutput(stderr).trim(), exit_code: exitCode };
}

function failureOf(result: CommandResult, { timeout = 60 }: StepConfig<"script">): string {
  const { stdout, stderr, exitCode, timedOut, blockedHosts } = result;
  const parts = [
    timedOut ? `It timed out after ${toMs(timeout) / 1000} s.` : `It exited with status ${exitCode}.`,
    blockedHosts.length > 0 && `The sandbox kept it from ${blockedHosts.join(", ")}, which \`network\` does not list.`,
    withoutMiddle(cleanOutput(stderr).trim() || cleanOutput(stdout).trim(), 1500),
  ];
  return parts.filter(Boolean).join(" ");
}
