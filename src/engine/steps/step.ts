import { STEP_COUNTS_AS } from "../../core/authority.ts";
import type { Step, StepConfig } from "../../core/definition.ts";
import { activityOf } from "../../core/lifecycle.ts";
import type { Output } from "../../core/records.ts";
import { messageText } from "../../core/render.ts";
import type { InboxMessage } from "../../core/transcript.ts";
import type { Confinement } from "../../sandbox/workspace.ts";
import { type Grant, grantOf } from "../../supervisor/authority.ts";
import { Final, type WorkerContext } from "../context.ts";
import { permitCall } from "../hooks.ts";
import { whyAsk } from "../tools/consent.ts";
import { checkToolNames } from "../tools/toolbox.ts";

export interface StepContext {
  index: number;
  /** Those of the steps before. */
  outputs: Output[];
  /** The last of them that is not a `message` step's. */
  previous: Output | undefined;
  inbox: InboxMessage[];
}

export type StepType<Type extends Step["type"]> = (
  worker: WorkerContext,
  config: StepConfig<Type>,
  context: StepContext,
) => Promise<Output>;

/** What a message says, with its data. */
export function wholeText(message: InboxMessage): string {
  return message.content && message.data !== null && message.kind !== "notice"
    ? `${message.content}\n${JSON.stringify(message.data)}`
    : messageText(message);
}

interface Use {
  type: keyof typeof STEP_COUNTS_AS;
  confinement?: Confinement | undefined;
}

/** Refuses a step whose author may not use the tool that it counts as. */
export async function authorize(worker: WorkerContext, use: Use): Promise<Grant> {
  const tool = STEP_COUNTS_AS[use.type];
  const grant = await grantOf(worker.tx, worker.execution, [tool]);
  checkToolNames(worker, [...grant.approve, ...grant.hooks.flatMap(({ tools = [] }) => tools)]);
  // The owner's own scripts are not confined.
  if (worker.execution.provenance.read_only && use.type === "script" && use.confinement !== "on")
    throw new Final("This run is read-only, and the script would run outside the sandbox, where it could write.");
  const couldWrite = use.confinement !== undefined && use.confinement !== "on";
  if (!grant.tools.includes(tool) || (grant.readOnly && couldWrite)) {
    throw new Final(`It needs the tool ${tool}, which the agent that wrote it may not use.`);
  }
  return grant;
}

/** Holds a step to the rules of the tool that it counts as: its author's authority, and the owner's hooks and approval. */
export async function permit(
  worker: WorkerContext,
  { index }: StepContext,
  use: Use & { input: unknown },
): Promise<Grant> {
  const { execution } = worker;
  const tool = STEP_COUNTS_AS[use.type];
  const grant = await authorize(worker, use);
  // A restart runs the step again, which takes a new yes.
  const subject = `step ${index} ${execution.progress.failures?.at(-1) ?? ""}`;
  // Hooks are about what agents do, so they leave the owner's own steps alone. A step that waits has passed them.
  const hooks = execution.authors.length && !activityOf(execution, "following") ? grant.hooks : [];
  const why = whyAsk({ name: tool }, grant, use.confinement);
  const refusal = await permitCall(worker, { ...grant, hooks }, { name: tool, input: use.input, subject }, why);
  if (refusal) throw new Final(refusal);
  return { ...grant, hooks };
}
