/** A pipeline: its steps in order. Each output is an entry, so their count says where to go on from. */

import type { Step } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { awaitingOwner } from "../core/lifecycle.ts";
import type { Execution, Output } from "../core/records.ts";
import { fingerprint, glimpse, outputText } from "../core/text.ts";
import { checkerFor } from "../definitions/json-schema.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as follows from "../store/follows.ts";
import type { Tx } from "../store/store.ts";
import { wait } from "../supervisor/status.ts";
import { Final, type Machine, type Move, prepared, saveProgress, type WorkerContext } from "./context.ts";
import { cognitiveStep } from "./steps/cognitive.ts";
import { collectStep } from "./steps/collect.ts";
import { messageStep } from "./steps/message.ts";
import { pullStep } from "./steps/pull.ts";
import { scriptStep } from "./steps/script.ts";
import type { StepContext, StepType } from "./steps/step.ts";
import { type Check, valueIn } from "./thread/settle.ts";
import { clearCall } from "./waits.ts";
import { completer } from "./workspace.ts";

const STEP_TYPES: { [Type in Step["type"]]: StepType<Type> } = {
  script: scriptStep,
  cognitive: cognitiveStep,
  message: messageStep,
  pull: pullStep,
  collect: collectStep,
};

export function pipeline(run: WorkerContext): Machine {
  return prepared(async (tx, { id, definition, conversation }) => {
    const outputs = (await entries.ofKind(tx, id, "step")).map(({ body }) => body.output);
    const letters = (await entries.ofKind(tx, id, "message")).filter((entry) => entry.conversation === conversation);
    const inbox = letters.map(({ body }) => body.message);
    return async () =>
      steps(run, outputs, inbox, definition.output_schema && (await checkerFor(definition.output_schema)));
  });
}

function steps(run: WorkerContext, outputs: Output[], inbox: StepContext["inbox"], check: Check | undefined): Machine {
  const { steps = [], output_schema } = run.execution.definition;
  const latest = () => outputs.findLast((_, index) => steps[index]?.type !== "message");
  const hashOf = (index: number) => fingerprint(outputText(outputs[index]));
  const end = completer(run);
  let current: Machine | undefined;

  async function begin(tx: Tx, execution: Execution, step: Step): Promise<Machine> {
    const index = outputs.length;
    const about = { index, type: step.type, name: step.name };
    if (execution.progress.step !== index) {
      await saveProgress(tx, execution, { step: index });
      await emit(tx, "step.started", execution, about);
    }
    async function finish(tx: Tx, execution: Execution, given: Output): Promise<undefined> {
      const output = tx.settings.secrets.mask(given);
      await entries.append(tx, execution, execution.conversation, { kind: "step", ...about, output });
      await emit(tx, "step.completed", execution, { ...about, preview: glimpse(outputText(output)) });
      await clearCall(tx, execution);
      await saveProgress(tx, execution, { step: undefined, turns: undefined, restart: undefined });
      outputs.push(output);
      current = undefined;
    }
    const make = STEP_TYPES[step.type] as StepType<Step["type"]>;
    return make(step.config, { run, index, outputs, previous: latest(), inbox, finish });
  }

  async function stopsHere(tx: Tx, execution: Execution): Promise<boolean> {
    const { agent_id, origin, progress } = execution;
    const index = outputs.length - 1;
    const rule = steps[index]?.stop_if;
    if (rule === "empty") return !outputText(outputs[index]).trim();
    if (rule !== "unchanged") return false;
    const changed = { [index]: hashOf(index) };
    const seen = (await agents.get(tx, agent_id)).seen[index];
    if (seen === changed[index]) return true;
    if (seen === awaitingOwner(changed)[index] && origin !== "owner") {
      const advice = `Check what that run did. \`atn run ${agent_id}\` runs it again, and a new value runs as usual.`;
      throw new Final(`This value waits for you, as the outcome of its last run is unknown. ${advice}`);
    }
    await saveProgress(tx, execution, { changed: { ...progress.changed, ...changed } });
    return false;
  }

  /** The schema is of the output if it asks only for keys that the output has, and else of the JSON in its text. */
  function checked(output: Output | undefined): Output | undefined {
    if (!check) return output;
    const required = Array.isArray(output_schema?.required) ? output_schema.required : [];
    const isOfOutput = required.length > 0 && required.every((key) => output && key in output);
    const verdict = isOfOutput ? { fault: check(output) } : valueIn(outputText(output), check);
    if ("value" in verdict) return { ...output, ...verdict };
    if (verdict.fault) throw new AtnError("refused", `The output does not match output_schema: ${verdict.fault}`);
    return output;
  }

  async function complete(tx: Tx, execution: Execution, isStopped: boolean): Promise<Move> {
    if (await follows.isHeld(tx, execution.id)) return wait(tx, execution, "children");
    const output = isStopped ? undefined : checked(latest());
    const watched = [...outputs.keys()].filter((index) => steps[index]?.stop_if === "unchanged");
    if (watched.length) {
      const { id, seen } = await agents.get(tx, execution.agent_id);
      await agents.update(tx, id, {
        seen: { ...seen, ...Object.fromEntries(watched.map((index) => [index, hashOf(index)])) },
      });
    }
    return end(tx, execution, output, isStopped);
  }

  return async (tx, execution) => {
    if (current) return current(tx, execution);
    const step = steps[outputs.length];
    const isStopped = execution.progress.step === undefined && (await stopsHere(tx, execution));
    if (isStopped || !step) return complete(tx, execution, isStopped);
    current = await begin(tx, execution, step);
    return undefined;
  };
}
