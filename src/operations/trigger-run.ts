import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { isOff } from "../core/lifecycle.ts";
import type { Agent } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import { AgentId, above, defineOperation } from "./operation.ts";
import { send } from "./post-message.ts";

export function checkOn(agent: Agent): void {
  if (isOff(agent)) throw new AtnError("refused", `${agent.id} is ${agent.idle}. Activate it first.`);
}

export const triggerRun = defineOperation({
  description: "Start an agent beneath you now, without waiting for its schedule. Its result comes to its parent.",
  input: z.strictObject({
    agent_id: AgentId,
    message: z.string().optional().describe("In place of its own prompt"),
    data: z.unknown().optional(),
  }),
  route: "POST /agents/:agent_id/trigger",
  access: "write",
  allowed: above,
  async run(tx, caller, { agent_id, message, data }) {
    checkOn(await agents.get(tx, agent_id));
    return send(tx, caller, { agent_id, type: "trigger", priority: "normal", content: message, data });
  },
});
