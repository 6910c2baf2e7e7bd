/** Makes a script's calls, in order. Each commits with the count of those made, so a crash neither loses nor repeats one. */
import { Duration, isDuration, toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import type { ScriptCall } from "../../core/workflow.ts";
import { createAgent } from "../../operations/create-agent.ts";
import { attempt, perform } from "../../operations/operation.ts";
import * as agents from "../../store/agents.ts";
import { emit } from "../../store/events.ts";
import * as scripts from "../../store/scripts.ts";
import { grantOf } from "../../supervisor/authority.ts";
import type { WorkerContext } from "../context.ts";
import { consent, whyAsk } from "../tools/consent.ts";
import { askIfAtLimit } from "./limit.ts";
import { progressOf, saveScript } from "./progress.ts";

const TOOL = "create_agent";

export async function makeCall(worker: WorkerContext, call: ScriptCall): Promise<void> {
  const { calls: number, running, failed } = progressOf(worker);
  const made = { calls: number + 1 };
  if (call.type === "log") {
    const text = worker.tx.settings.secrets.mask(String(call.text).toWellFormed());
    emit(worker.tx, "script.logged", worker.execution, { text });
    return saveScript(worker, made);
  }
  const outcome = call.type === "sleep" ? dueAfter(worker, call.duration) : await startChild(worker, call.fields);
  const { tx, execution } = worker;
  if (outcome instanceof AtnError) {
    await scripts.openCall(tx, execution, { number, due: 0, error: tx.settings.secrets.mask(outcome.message) });
    return saveScript(worker, { ...made, failed: failed + Number(call.type === "agent") });
  }
  await scripts.openCall(tx, execution, { number, ...outcome });
  await saveScript(worker, { ...made, running: running + Number("child" in outcome) });
}

function dueAfter({ tx }: WorkerContext, given: unknown): { due: number } | AtnError {
  const duration = given as Duration;
  const isPlain = typeof given === "number" || typeof given === "string";
  if (isPlain && (isDuration(duration) || toMs(duration) === 0)) return { due: tx.now + Math.max(1, toMs(duration)) };
  const expected = Duration.safeParse(given).error?.issues[0]?.message;
  return new AtnError("invalid", `sleep: ${expected}, not ${glimpse(String(JSON.stringify(given)), 40)}.`);
}

/** With the checks of a model's call to `create_agent`. */
async function startChild(
  worker: WorkerContext,
  input: Record<string, unknown>,
): Promise<{ child: string } | AtnError> {
  const refusal = await whyNot(worker, Object(input));
  if (refusal) return new AtnError("refused", refusal);
  const limit = await askIfAtLimit(worker);
  const isBeyondLimit = limit !== undefined && !limit.refusal;

  const outcome = await worker.anywhere(() => {
    const { tx, execution } = worker;
    const caller = { id: execution.agent_id, execution, fields: execution.definition, isBeyondLimit };
    return attempt(tx, execution, async () => {
      const { agent_id } = await perform(tx, createAgent, caller, input);
      if ((await agents.get(tx, agent_id)).status === "running") return { child: agent_id };
      throw new AtnError(
        "invalid",
        "agent: a child with a schedule, or that is not active, has no result to wait for.",
      );
    });
  });
  const isStoppedShort = outcome instanceof AtnError && outcome.name === "Runaway" && limit?.refusal;
  return isStoppedShort ? new AtnError("refused", `${outcome.message} The owner was asked. ${limit.refusal}`) : outcome;
}

async function whyNot(worker: WorkerContext, input: Record<string, unknown>): Promise<string | undefined> {
  if (input.context === "fork") return "context: a script has no conversation to fork. Put it all in the prompt.";
  const grant = await grantOf(worker.tx, worker.execution, [TOOL]);
  if (!grant.tools.includes(TOOL))
    return `It counts as ${TOOL}, which the agent that wrote the script may no longer use.`;
  const { seed, calls } = progressOf(worker);
  const why = whyAsk({ name: TOOL }, grant);
  const denial =
    why && (await consent(worker, { subject: `call ${calls} ${seed}`, tool: TOOL, input, hosts: null, why }));
  return denial && `This call needs the owner's approval, and did not run. ${denial}`;
}
