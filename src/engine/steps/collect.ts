import { stepIndex } from "../../core/definition.ts";
import { toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { isOff, isOpen } from "../../core/lifecycle.ts";
import { takeOutcome } from "../../operations/await-agent.ts";
import * as agents from "../../store/agents.ts";
import * as executions from "../../store/executions.ts";
import * as messages from "../../store/messages.ts";
import { hold } from "../../store/trees.ts";
import { keepWaiting, waitsFor } from "../waits.ts";
import { permit, type StepType } from "./step.ts";

export const collectStep: StepType<"collect"> = async (worker, { from_step, timeout = 120 }, context) => {
  const sent = context.outputs[stepIndex(worker.execution.definition.steps ?? [], from_step)];
  const { target: source, message_id } = sent as { target: string; message_id: number };
  const refusal = (why: string) => new AtnError("refused", `Cannot collect from ${source}: ${why}`);
  await permit(worker, context, { type: "collect", input: { agent_id: source } });

  await worker.anywhere(() => hold(worker.tx, source));
  const { tx, execution } = worker;
  const agent = await agents.find(tx, source);
  const message = await messages.find(tx, message_id);
  if (!agent || !message) throw refusal("it has been removed.");
  const reader = message.execution_id ? await executions.find(tx, message.execution_id) : undefined;
  if (!reader && isOff(agent)) throw refusal(`it is ${agent.idle}.`);
  if (!reader && message.quiet) throw refusal("its execution ended before it read the message.");

  if (!reader || isOpen(reader.status)) {
    if (reader && (await waitsFor(tx, reader, execution.id))) throw refusal("it is itself waiting for this pipeline.");
    await keepWaiting(worker, reader?.id, toMs(timeout));
    throw refusal(`it timed out after ${toMs(timeout) / 1000} s${reader ? "" : ", and the message was never read"}.`);
  }
  await takeOutcome(tx, execution, reader);
  if (reader.error !== null)
    throw refusal(`${reader.id} ${reader.status === "failed" ? "failed" : "was killed"}. ${reader.error}`);
  return { source, data: reader.output, execution_id: reader.id };
};
