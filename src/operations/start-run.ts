import { z } from "zod";
import { BUILT_IN_PROVIDERS, type Config } from "../core/config.ts";
import type { ModelFields } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { schemaFaults } from "../definitions/schema-faults.ts";
import * as agents from "../store/agents.ts";
import { reset } from "../supervisor/conversations.ts";
import { Attachments } from "./attachments.ts";
import { continued, Named, takeUp, usual } from "./conversations.ts";
import { AgentId, Cwd, defineOperation, Label, ownerOnly } from "./operation.ts";
import { Piped, Plan, readMessage, send, withPiped } from "./post-message.ts";
import { checkOn } from "./trigger-run.ts";

/** `openai:gpt-5` names a provider too. `qwen3:8b` is only a model. */
export function modelChoice(model: string, config: Config): Pick<ModelFields, "provider" | "model"> {
  const names = [...Object.keys(config.providers), ...BUILT_IN_PROVIDERS];
  return names.some((name) => model.startsWith(`${name}:`)) ? { provider: model, model: undefined } : { model };
}

export const startRun = defineOperation({
  description: "Start a run of an agent. Collect its result with get_result.",
  input: z.strictObject({
    agent_id: AgentId,
    message: z.string().optional().describe("In place of its own prompt"),
    piped: Piped,
    data: z.unknown().optional().describe("Any JSON, beside the message"),
    model: z.string().min(1).optional().describe("A model, or provider:model, for this execution alone"),
    conversation: Named,
    fresh: z.boolean().default(false).describe("Archive the conversation first"),
    plan: Plan,
    cwd: Cwd,
    attachments: Attachments,
    from: Label.optional().describe("The name of the guest who wrote the message, such as a customer"),
    schema: z.record(z.string(), z.unknown()).optional().describe("JSON Schema that this run's result must match"),
    context: z.unknown().optional().describe("Any JSON, which the program's own tools get. No model sees it"),
  }),
  route: "POST /agents/:agent_id/runs",
  access: "write",
  allowed: ownerOnly,
  readInput: (input, secrets) => readMessage(input.message, input, secrets),
  async run(tx, caller, input) {
    const { agent_id, data, model, cwd, from, schema, context } = input;
    const agent = await agents.get(tx, agent_id);
    checkOn(agent);
    checkOptions(schema, context);
    const named = await takeUp(tx, agent, input);
    const old = input.fresh && (named ?? (await usual(tx, agent, cwd, true)));
    const isEmpty = old && old.last_message === null && !old.forked_from;
    const chosen = old && !isEmpty ? await reset(tx, old) : named;

    const { content, marks } = withPiped(input.message, input.piped);
    marks.run = { schema, context };
    const { message_id, execution_id, conversation } = await send(
      tx,
      { ...caller, cwd, marks, guest: from, isPlanning: input.plan },
      { agent_id, type: "trigger", priority: "high", content, data, conversation: chosen?.id ?? null },
      { attended: true, alone: Boolean(model), model: model ? modelChoice(model, tx.settings.config) : undefined },
    );
    return {
      message_id,
      execution_id: execution_id as string,
      conversation,
      continues: await continued(tx, conversation),
    };
  },
});

/** Every execution of the run keeps a copy. */
const MOST_CONTEXT_BYTES = 64 * 1024;

function checkOptions(schema: Record<string, unknown> | undefined, context: unknown): void {
  const [fault] = schema ? schemaFaults(schema, ["schema"]) : [];
  if (fault) throw new AtnError("invalid", fault.message);
  if (Buffer.byteLength(JSON.stringify(context) ?? "") > MOST_CONTEXT_BYTES)
    throw new AtnError(
      "too_large",
      "A context may hold up to 64 KiB. Give an id, and have your tools look up the rest.",
    );
}
