/** Makes a script's calls, in order. Each commits with the count of those made, so a crash neither loses nor repeats one. */
import { Duration, isDuration, toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import type { ScriptCall } from "../../core/workflow.ts";
import { createAgent } from "../../operations/create-agent.ts";
import { attempt, perform, Runaway } from "../../operations/operation.ts";
import * as agents from "../../store/agents.ts";
import { emit } from "../../store/events.ts";
import * as scripts from "../../store/scripts.ts";
import { type Grant, grantOf } from "../../supervisor/authority.ts";
import type { WorkerContext } from "../context.ts";
import { complaintsAbout, isHooked, permitCall, type ToolUse } from "../hooks.ts";
import { whyAsk } from "../tools/consent.ts";
import { askIfAtLimit } from "./limit.ts";
import { progressOf, saveScript } from "./progress.ts";

const TOOL = "create_agent";

export async function makeCall(worker: WorkerContext, call: ScriptCall): Promise<void> {
  const { calls: number } = progressOf(worker);
  if (call.type === "agent") await callAgent(worker, number, Object(call.fields));
  else if (call.type === "sleep") await callSleep(worker, number, call.duration);
  else log(worker, String(call.text));
  await saveScript(worker, { calls: number + 1, checking: undefined });
}

function log({ tx, execution }: WorkerContext, text: string): void {
  emit(tx, "script.logged", execution, { text: tx.settings.secrets.mask(text.toWellFormed()) });
}

function refuse({ tx, execution }: WorkerContext, number: number, why: string): Promise<void> {
  return scripts.openCall(tx, execution, { number, due: 0, complaint: tx.settings.secrets.mask(why) });
}

function callSleep(worker: WorkerContext, number: number, given: unknown): Promise<void> {
  const { tx, execution } = worker;
  if ((typeof given === "number" || typeof given === "string") && (isDuration(given) || toMs(given) === 0)) {
    return scripts.openCall(tx, execution, { number, due: tx.now + Math.max(1, toMs(given)) });
  }
  const expected = Duration.safeParse(given).error?.issues[0]?.message;
  return refuse(worker, number, `sleep: ${expected}, not ${glimpse(String(JSON.stringify(given)), 40)}.`);
}

/** It goes through all that a model's call to `create_agent` does. */
async function callAgent(worker: WorkerContext, number: number, input: Record<string, unknown>): Promise<void> {
  const grant = await grantOf(worker.tx, worker.execution, [TOOL]);
  const { seed, checking, running, failed } = progressOf(worker);
  const use = { name: TOOL, input, subject: `call ${number} ${seed}` };
  const child = checking ?? (await startChild(worker, grant, use));
  if (child instanceof AtnError) {
    await refuse(worker, number, child.message);
    return saveScript(worker, { failed: failed + 1 });
  }
  if (!checking) {
    await scripts.openCall(worker.tx, worker.execution, { number, child });
    await saveScript(worker, { running: running + 1, checking: child });
  }
  if (!isHooked(grant, use)) return;

  const result = { text: JSON.stringify({ agent_id: child }), is_error: false };
  const complaint = (await complaintsAbout(worker, grant, use, result)).join("\n\n");
  if (!complaint) return;
  log(worker, `${child}: ${complaint}`);
  await scripts.addComplaint(worker.tx, worker.execution.id, number, complaint);
}

/** Returns the child's id, or why there is none. */
async function startChild(
  worker: WorkerContext,
  grant: Grant,
  use: ToolUse & { input: Record<string, unknown> },
): Promise<string | AtnError> {
  const refused = (why: string) => new AtnError("refused", why);
  if (use.input.context === "fork") return refused("context: a script has no conversation to fork.");
  if (!grant.tools.includes(TOOL)) return refused(`The agent that wrote this script may no longer use ${TOOL}.`);
  const limit = await askIfAtLimit(worker);
  const refusal = await permitCall(worker, grant, use, whyAsk(use, grant));
  if (refusal) return refused(refusal);

  const outcome = await worker.anywhere(() => {
    const { tx, execution } = worker;
    const isBeyondLimit = limit !== undefined && !limit.refusal;
    const caller = { id: execution.agent_id, execution, fields: execution.definition, isBeyondLimit };
    return attempt(tx, execution, async () => {
      const { agent_id } = await perform(tx, createAgent, caller, use.input);
      if ((await agents.get(tx, agent_id)).status === "running") return agent_id;
      throw refused("A child with a schedule, or that is not active, has no result to wait for.");
    });
  });
  return outcome instanceof Runaway && limit?.refusal
    ? refused(`${outcome.message} The owner was asked. ${limit.refusal}`)
    : outcome;
}
