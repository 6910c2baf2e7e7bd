/** Calls that act on ATN itself. Each commits with its result, so a crash can neither lose nor repeat one. */

import { toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { activityOf, isOpen } from "../../core/lifecycle.ts";
import type { Execution, ExecutionStatus } from "../../core/records.ts";
import { outputText } from "../../core/text.ts";
import { takeOutcome } from "../../operations/await-agent.ts";
import { attempt, type Caller, type Operation, perform } from "../../operations/operation.ts";
import { send } from "../../operations/post-message.ts";
import { checkOn } from "../../operations/trigger-run.ts";
import * as agents from "../../store/agents.ts";
import * as executions from "../../store/executions.ts";
import * as messages from "../../store/messages.ts";
import { hold } from "../../store/trees.ts";
import { close } from "../../supervisor/close.ts";
import type { ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import { keepWaiting } from "../waits.ts";
import type { Offer } from "./toolbox.ts";

const PIPELINE_MS = 3_600_000;

const refused = (text: string): ToolOutput => ({ text, isError: true });

/** Input that is wrong is refused by the call itself. */
export async function prepareOperation(
  worker: WorkerContext,
  { prepare, input }: Operation,
  given: unknown,
): Promise<void> {
  const parsed = prepare && input.safeParse(given);
  if (!prepare || !parsed?.success) return;
  const { store, execution, signal } = worker;
  await worker.outside(() => prepare(store, { id: execution.agent_id, execution }, parsed.data, signal));
  await worker.checkpoint();
}

/** `awaited` are the agents that the same reply goes on to wait for, whose ends are no reason to return early. */
export async function callOperation(
  worker: WorkerContext,
  caller: Caller,
  operation: Operation,
  input: Record<string, unknown>,
  awaited: unknown[],
): Promise<ToolOutput> {
  const { tx, execution } = worker;
  const result = await attempt(tx, execution, () => perform(tx, operation, caller, input));
  if (result instanceof AtnError) return refused(result.message);
  const state = result as { status: ExecutionStatus; execution_id: string };
  if (!operation.waits || !isOpen(state.status))
    return { text: operation.tell?.(result, input) ?? JSON.stringify(result) };

  const unread = await messages.unread(tx, execution.id, 1000);
  const hasMail = unread.some(
    ({ type, kind, source }) => type !== "info" && !(kind === "notice" && awaited.includes(source)),
  );
  const timeout = input.timeout === undefined ? undefined : toMs(input.timeout as string);
  if (!hasMail) await keepWaiting(worker, state.execution_id, timeout);
  const note = `${hasMail ? "A message has come for you" : "The time is up"}, and it is still at work.`;
  return { text: JSON.stringify({ ...state, note }) };
}

export async function callPipeline(
  worker: WorkerContext,
  caller: Caller,
  { agentId, check }: Extract<Offer, { kind: "pipeline" }>,
  input: Record<string, unknown>,
): Promise<ToolOutput> {
  const { tx, execution } = worker;

  await hold(tx, agentId);

  async function start(): Promise<Execution> {
    const fault = check(input);
    if (fault) throw new AtnError("invalid", `The input does not match the tool's schema: ${fault}`);
    const agent = await agents.get(tx, agentId);
    checkOn(agent);
    if (!agent.exposed) throw new AtnError("refused", `${agentId} is no longer offered as a tool.`);
    if ([...execution.lineage, execution].some((link) => link.agent_id === agentId)) {
      throw new AtnError("refused", `${agentId} is waiting for you, so it cannot work for you too.`);
    }
    const trigger = { agent_id: agentId, type: "trigger", priority: "normal", data: input } as const;
    const { execution_id } = await send(tx, caller, trigger, { under: execution, alone: true });
    return executions.get(tx, execution_id as string);
  }

  const followed = activityOf(execution, "following")?.execution_id;
  const started = await attempt(tx, execution, () => (followed ? executions.get(tx, followed) : start()));
  if (started instanceof AtnError) return refused(started.message);
  if (isOpen(started.status)) {
    await keepWaiting(worker, started.id, PIPELINE_MS);
    const error = "It did not end within an hour, and was interrupted.";
    await close(tx, [started], { status: "killed", error, by: { id: caller.id, execution: execution.id } });
    return refused(error);
  }
  await takeOutcome(tx, execution, started);
  return started.error === null ? { text: outputText(started.output) || "[No output]" } : refused(started.error);
}
