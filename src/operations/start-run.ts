import { z } from "zod";
import { BUILT_IN_PROVIDERS, type Config } from "../core/config.ts";
import type { ModelFields } from "../core/definition.ts";
import { placeOf } from "../core/places.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import { AgentId, defineOperation, ownerOnly } from "./operation.ts";
import { Piped, send, withPiped } from "./post-message.ts";
import { archive } from "./reset-conversation.ts";
import { checkOn } from "./trigger-run.ts";

/** `openai:gpt-5` names a provider too. `qwen3:8b` is only a model. */
export function modelChoice(model: string, config: Config): Pick<ModelFields, "provider" | "model"> {
  const names = [...Object.keys(config.providers), ...BUILT_IN_PROVIDERS];
  return names.some((name) => model.startsWith(`${name}:`)) ? { provider: model, model: undefined } : { model };
}

export const startRun = defineOperation({
  description: "Start an agent for an owner who will collect the result with get_result.",
  input: z.strictObject({
    agent_id: AgentId,
    message: z.string().optional().describe("In place of its own prompt"),
    piped: Piped,
    data: z.unknown().optional().describe("Any JSON, beside the message"),
    model: z.string().min(1).optional().describe("A model, or provider:model, for this execution alone"),
    fresh: z.boolean().default(false).describe("Archive its conversation first"),
    cwd: z.string().startsWith("/").optional().describe("The workspace, for an agent that names none"),
  }),
  route: "POST /agents/:agent_id/runs",
  access: "write",
  allowed: ownerOnly,
  async run(tx, caller, { agent_id, message, piped, data, model, fresh, cwd }) {
    const agent = await agents.get(tx, agent_id);
    checkOn(agent);
    if (fresh) await archive(tx, agent);
    // A task that was typed in one folder must not be done by an execution that works in another.
    const open = await executions.joinable(tx, agent_id, false);
    const isElsewhere = cwd && open && open.place.root !== placeOf(agent, cwd, tx.settings.home).root;
    const { content, marks } = withPiped(message, piped);
    const { message_id, execution_id } = await send(
      tx,
      { ...caller, cwd, marks },
      { agent_id, type: "trigger", priority: "high", content, data },
      {
        attended: true,
        alone: Boolean(fresh || model || isElsewhere),
        model: model ? modelChoice(model, tx.settings.config) : undefined,
      },
    );
    return { message_id, execution_id: execution_id as string };
  },
});
