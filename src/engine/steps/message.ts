import { OWNER, stepIndex } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import { attempt, perform } from "../../operations/operation.ts";
import { postMessage } from "../../operations/post-message.ts";
import * as agents from "../../store/agents.ts";
import type { Tx } from "../../store/store.ts";
import { permit, type StepType } from "./step.ts";

export const messageStep: StepType<"message"> = async (worker, config, context) => {
  const { tx, execution } = worker;
  const { target, msg_type: message_type = "trigger", priority = "normal", data = context.previous } = config;
  const input = {
    target,
    message_type,
    priority,
    ...(typeof data === "string" ? { content: data } : { content: "", data }),
  };
  await checkCollectable(tx, execution, context.index, target);
  await permit(worker, context, { type: "message", input });
  const caller = { id: execution.agent_id, execution, marks: { is_output: config.data === undefined } };
  const sent = await worker.anywhere(() =>
    attempt(worker.tx, execution, () => perform(worker.tx, postMessage, caller, input)),
  );
  if (sent instanceof AtnError) throw sent;
  return { target, message_id: sent.message_id as number, posted_at: iso(worker.tx.now) };
};

/** Before the message is sent, or a pipeline that collects from itself would start itself again each time it failed. */
async function checkCollectable(tx: Tx, execution: Execution, index: number, target: string): Promise<void> {
  const { agent_id, lineage, definition } = execution;
  const { steps = [] } = definition;
  if (!steps.some(({ type, config }) => type === "collect" && stepIndex(steps, config.from_step) === index)) return;
  const { ancestors } = await agents.get(tx, agent_id);
  if (![OWNER, agent_id, ...ancestors, ...lineage.map((link) => link.agent_id)].includes(target)) return;
  throw new AtnError(
    "refused",
    `Cannot collect from ${target}: it is this pipeline, or above it, and could be waiting for it.`,
  );
}
