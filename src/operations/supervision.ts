/** The operations that stop, start and delete agents. */

import { z } from "zod";
import { OWNER } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import type { Execution } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as timers from "../store/timers.ts";
import { close } from "../supervisor/close.ts";
import { redefine, switchOff, switchOn } from "../supervisor/define.ts";
import { killSubtree } from "../supervisor/kill.ts";
import { removeShare } from "../supervisor/remove.ts";
import { stopFinished, stopShare } from "../supervisor/stop-finished.ts";
import { existing, Named } from "./conversations.ts";
import { fileIsGone, readCurrent, saveChange, savesToFile } from "./files/edit-file.ts";
import { above, aboveOrSelf, defineOperation, ExecutionId, OfAgent, ownerOnly, parentOnly } from "./operation.ts";

export const killAgent = defineOperation({
  description: "Stop an agent beneath you at once, with everything beneath it. They stay stopped until activated.",
  input: OfAgent,
  route: "POST /agents/:agent_id/kill",
  access: "write",
  allowed: above,
  async run(tx, caller, { agent_id }) {
    await killSubtree(tx, agent_id, { id: caller.id, execution: caller.execution?.id });
    return { agent_id, stopped: await stopFinished(tx, agent_id) };
  },
  rest: async (tx, { agent_id }) =>
    Boolean(await timers.find(tx, agent_id, "kill")) && !(await stopShare(tx, agent_id)),
});

export const interruptAgent = defineOperation({
  description: "End what an agent is doing, and what that started. A persistent agent stays active.",
  input: OfAgent.extend({
    execution_id: ExecutionId.optional().describe("End only this execution"),
    conversation: Named,
  }),
  route: "POST /agents/:agent_id/interrupt",
  access: "write",
  allowed: ownerOnly,
  async run(tx, caller, { agent_id, execution_id, conversation }) {
    const agent = await agents.get(tx, agent_id);
    const within = conversation && (await existing(tx, agent, conversation)).id;
    const open = (await executions.openOf(tx, agent_id)).filter((each) => !within || each.conversation === within);
    // What waits its turn behind another goes on.
    const queueOf = ({ pooled, conversation }: Execution) => (pooled ? agent_id : conversation);
    const firsts = new Set(new Map(open.toReversed().map((each) => [queueOf(each), each])).values());
    const targets = open.filter((each) =>
      execution_id ? each.id === execution_id : each.status !== "queued" || firsts.has(each),
    );
    await close(tx, targets, { status: "killed", error: "Interrupted by the owner.", by: { id: caller.id } });
    return { agent_id, interrupted: targets.map(({ id }) => id) };
  },
});

export const activateAgent = defineOperation({
  description: "Switch on an agent beneath you. Its schedule starts again, and it gets the messages that were kept.",
  input: OfAgent,
  route: "POST /agents/:agent_id/activate",
  access: "write",
  allowed: above,
  async run(tx, _, { agent_id }) {
    const stored = await agents.get(tx, agent_id);
    if (stored.file && !stored.has_file) throw fileIsGone(stored);
    if (stored.spec.active === false) {
      const current = await readCurrent(tx, agent_id);
      const { agent } = current;
      const spec = { ...agent.spec, active: true };
      await (savesToFile(current) ? saveChange(tx, current, spec) : redefine(tx, agent, agent.parent_id, spec, {}));
    }
    return { agent_id, status: (await switchOn(tx, await agents.get(tx, agent_id))).status };
  },
});

export const deactivateAgent = defineOperation({
  description: "Switch off yourself or an agent beneath you. Work that has begun is finished, and nothing new starts.",
  input: OfAgent,
  route: "POST /agents/:agent_id/deactivate",
  access: "write",
  allowed: aboveOrSelf,
  async run(tx, _, { agent_id }) {
    return { agent_id, status: (await switchOff(tx, await agents.get(tx, agent_id), "stopped")).status };
  },
});

export const removeAgent = defineOperation({
  description: "Delete one of your children and everything beneath it, with their history.",
  input: OfAgent.extend({ force: z.boolean().default(false).describe("Delete it even if it is protected") }),
  shown: OfAgent.extend({ force: z.boolean().optional().describe("For the owner: also if it is protected") }),
  route: "DELETE /agents/:agent_id",
  access: "write",
  allowed: parentOnly,
  async run(tx, caller, { agent_id, force }) {
    const guarded = !(force && caller.id === OWNER) && (await agents.protectedBeneath(tx, agent_id));
    if (guarded)
      throw new AtnError("refused", `${guarded.id} is protected. Only the owner can remove it, with --force.`);
    await killSubtree(tx, agent_id, { id: caller.id, execution: caller.execution?.id });
    const removed = await agents.countBeneath(tx, agent_id);
    await removeShare(tx, agent_id);
    return { agent_id, removed };
  },
  rest: async (tx, { agent_id }) =>
    Boolean(await timers.find(tx, agent_id, "removal")) && !(await removeShare(tx, agent_id)),
});
