/** A pipeline: its steps in order. Each output is an entry, so their count says where to go on from. */

import type { Step } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { awaitingOwner } from "../core/lifecycle.ts";
import type { Output } from "../core/records.ts";
import { fingerprint, glimpse, outputText } from "../core/text.ts";
import { checkerFor } from "../definitions/json-schema.ts";
import * as agents from "../store/agents.ts";
import * as attachments from "../store/attachments.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as follows from "../store/follows.ts";
import { grantOf } from "../supervisor/authority.ts";
import { close } from "../supervisor/close.ts";
import { giveWay } from "../system/give-way.ts";
import { Final, saveProgress, type WorkerContext } from "./context.ts";
import { objectionTo } from "./hooks.ts";
import { codeStep, resumeScript } from "./steps/code.ts";
import { cognitiveStep } from "./steps/cognitive.ts";
import { collectStep } from "./steps/collect.ts";
import { messageStep } from "./steps/message.ts";
import { pullStep } from "./steps/pull.ts";
import { scriptStep } from "./steps/script.ts";
import type { StepContext, StepType } from "./steps/step.ts";
import { type Check, valueIn } from "./thread/settle.ts";
import { clearCall } from "./waits.ts";
import { lookAtWorktree } from "./workspace.ts";

const STEP_TYPES: { [Type in Step["type"]]: StepType<Type> } = {
  script: scriptStep,
  cognitive: cognitiveStep,
  message: messageStep,
  pull: pullStep,
  collect: collectStep,
  code: codeStep,
};

export async function runPipeline(worker: WorkerContext): Promise<void> {
  if (worker.execution.progress.script) await resumeScript(worker);
  const { id, definition, conversation, place } = worker.execution;
  const { steps = [], output_schema: schema } = definition;
  // Storing a large message, reading it here and handing it to a step each hold the thread.
  const isLarge = await entries.hasLarge(worker.tx, id);
  if (isLarge) await worker.outside(giveWay);
  const outputs = (await entries.ofKind(worker.tx, id, "step")).map(({ body }) => body.output);
  const received = (await entries.ofKind(worker.tx, id, "message")).filter(
    (entry) => entry.conversation === conversation,
  );
  const filled = await Promise.all(received.map(({ body }) => attachments.filledIn(worker.tx, body)));
  const inbox = filled.map((body) => body.message);
  const check = await worker.outside(async () => {
    if (isLarge) await giveWay();
    return schema && checkerFor(schema);
  });
  const latest = () => outputs.findLast((_, index) => steps[index]?.type !== "message");

  let isStopped = false;
  for (;;) {
    await worker.checkpoint();
    const index = outputs.length;
    const step = steps[index];
    isStopped = worker.execution.progress.step === undefined && (await stopsAfter(worker, steps[index - 1], outputs));
    if (isStopped || !step) break;
    outputs.push(await runStep(worker, step, { index, outputs, previous: latest(), inbox }));
  }

  if (await follows.isHeld(worker.tx, id)) await worker.wait("children");
  const output = isStopped ? undefined : checked(latest(), schema, check);
  // A pipeline cannot go back to work, so the first objection fails it.
  if (!isStopped) {
    const grant = await grantOf(worker.tx, worker.execution);
    await objectionTo(worker, grant, { answer: outputText(output), value: output?.value }, 1);
  }
  const worktree = output && place.base ? await worker.outside(() => lookAtWorktree(worker)) : undefined;
  const whole = output && worktree ? { ...output, worktree } : output;
  await worker.anywhere(async () => {
    await rememberTexts(worker, steps, outputs);
    await close(worker.tx, [worker.execution], { status: "completed", output: whole, silent: isStopped });
  });
}

async function runStep(worker: WorkerContext, step: Step, context: StepContext): Promise<Output> {
  const about = { index: context.index, type: step.type, name: step.name };
  if (worker.execution.progress.step !== context.index) {
    await saveProgress(worker.tx, worker.execution, { step: context.index });
    emit(worker.tx, "step.started", worker.execution, about);
  }
  const given = await (STEP_TYPES[step.type] as StepType<Step["type"]>)(worker, step.config, context);

  const { tx, execution } = worker;
  const output = tx.settings.secrets.mask(given);
  await entries.append(tx, execution, execution.conversation, { kind: "step", ...about, output });
  emit(tx, "step.completed", execution, { ...about, preview: glimpse(outputText(output)) });
  await clearCall(tx, execution);
  await saveProgress(tx, execution, { step: undefined, turns: undefined });
  return output;
}

const hashOf = (output: Output | undefined) => fingerprint(outputText(output));

/** Applies the `stop_if` of the step that has just ended. */
async function stopsAfter(
  { tx, execution }: WorkerContext,
  step: Step | undefined,
  outputs: Output[],
): Promise<boolean> {
  if (step?.stop_if === "empty") return !outputText(outputs.at(-1)).trim();
  if (step?.stop_if !== "unchanged") return false;
  const { agent_id, origin, progress } = execution;
  const index = outputs.length - 1;
  const changed = { [index]: hashOf(outputs[index]) };
  const seen = (await agents.get(tx, agent_id)).seen[index];
  if (seen === changed[index]) return true;
  if (seen === awaitingOwner(changed)[index] && origin !== "owner") {
    const advice = `Check what that run did, then repeat it with \`atn run ${agent_id}\`. A different output runs as usual.`;
    throw new Final(`The last run on this same output was cut off, and its outcome is unknown. ${advice}`);
  }
  await saveProgress(tx, execution, { changed: { ...progress.changed, ...changed } });
  return false;
}

/** For the next run's `stop_if: unchanged`. */
async function rememberTexts({ tx, execution }: WorkerContext, steps: Step[], outputs: Output[]): Promise<void> {
  const watched = [...outputs.entries()].filter(([index]) => steps[index]?.stop_if === "unchanged");
  if (!watched.length) return;
  const { id, seen } = await agents.get(tx, execution.agent_id);
  const hashes = Object.fromEntries(watched.map(([index, output]) => [index, hashOf(output)]));
  await agents.update(tx, id, { seen: { ...seen, ...hashes } });
}

/** The schema is of the output if it asks only for keys that the output has, and else of the JSON in its text. */
function checked(
  output: Output | undefined,
  schema: Record<string, unknown> | undefined,
  check: Check | undefined,
): Output | undefined {
  if (!check || (output && "value" in output && !check(output.value))) return output;
  const required = Array.isArray(schema?.required) ? schema.required : [];
  const isOfOutput = required.length > 0 && required.every((key) => output && key in output);
  const verdict = isOfOutput ? { fault: check(output) } : valueIn(outputText(output), check);
  if ("value" in verdict) return output && { ...output, ...verdict };
  if (verdict.fault) throw new AtnError("refused", `The output does not match output_schema: ${verdict.fault}`);
  return output;
}
