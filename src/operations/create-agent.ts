import { z } from "zod";
import { OWNER, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { iso } from "../core/text.ts";
import { readSpec } from "../definitions/spec.ts";
import { hasAgentFile } from "../definitions/write.ts";
import * as agents from "../store/agents.ts";
import * as counters from "../store/counters.ts";
import type { Tx } from "../store/store.ts";
import { holdAll } from "../store/trees.ts";
import { grantOf } from "../supervisor/authority.ts";
import { begin } from "../supervisor/conversations.ts";
import { define } from "../supervisor/define.ts";
import { post } from "../supervisor/post.ts";
import { withAgentType } from "./agent-type.ts";
import { checkProviders, checkWithin, inherit, refuseOwnersFields, ShownFields } from "./authoring.ts";
import { checkPromptFiles, saveNew, writeFileLater } from "./files/edit-file.ts";
import { anyone, type Caller, countInRun, defineOperation, Runaway } from "./operation.ts";
import { senderOf } from "./post-message.ts";

export const createAgent = defineOperation({
  description:
    "Start a child agent on a task, and get its id at once. It works while you go on, and its result comes to you as " +
    "a message. It has your model, workspace and tools unless you narrow them.",
  input: z.record(z.string(), z.unknown()),
  shown: ShownFields,
  route: "POST /agents",
  access: "write",
  allowed: anyone,
  async run(tx, caller, { context, ...given }) {
    const { execution } = caller;
    const input = await withAgentType(tx, caller, given);
    const { spec: written, warnings } = readSpec(execution ? tx.settings.secrets.mask(input) : input);
    refuseOwnersFields(caller, written);
    checkProviders(tx, written);
    const one_shot = Boolean(written.prompt) && written.schedule === undefined;
    if (execution?.provenance.guest !== undefined && (!one_shot || written.id))
      throw new AtnError("refused", "You work for a guest, so a child must have a prompt, and no id or schedule.");
    if (execution?.provenance.read_only && !one_shot)
      throw new AtnError("refused", "This run is read-only, so a child must have a prompt, and no schedule.");
    const forkedAt = forkPoint(caller, context, written);
    const parentId = written.parent_id ?? caller.id;
    const id = written.id ?? (await nextId(tx, caller, parentId));
    if (written.id) await checkFree(tx, caller, id);

    let spec = written;
    if (execution) {
      const grant = await grantOf(tx, execution, caller.fields?.tools);
      spec = inherit(written, caller, grant);
      await checkWithin(tx, id, spec, execution, grant);
      const { agents_per_run: most } = tx.settings.config.limits;
      if (!caller.isBeyondLimit && (await countInRun(tx, execution, "spawned")) > most) {
        throw new Runaway(`This run has created its ${most} agents (limits.agents_per_run), and can create no more.`);
      }
    }
    if (!one_shot) {
      spec = {
        ...spec,
        ...(parentId !== OWNER && { parent_id: parentId }),
        created_at: iso(tx.now),
        created_by: caller.id,
      };
    }
    if (one_shot || execution) {
      checkPromptFiles(spec, {});
      if (!one_shot) await writeFileLater(tx, id);
      await define(tx, id, parentId, spec, {
        one_shot,
        ...(execution && { authors: [caller.id], granted: execution.place.root, created_in: execution.conversation }),
      });
    } else await saveNew(tx, id, spec);

    const conversation = forkedAt ? (await begin(tx, id, { ...forkedAt, last_message: 0 })).id : null;
    const task = { agent_id: id, type: "trigger", priority: "normal", content: spec.prompt, conversation } as const;
    const started = one_shot ? await post(tx, { ...task, data: caller.data, ...senderOf(caller, 0) }) : undefined;
    const isIdle = !one_shot && spec.schedule === undefined;
    return {
      agent_id: id,
      ...(!execution && started && { execution_id: started.execution_id }),
      ...(isIdle && { note: "It has no prompt, so it is idle until a trigger or a high-priority message starts it." }),
      ...(warnings.length > 0 && { warnings }),
    };
  },
});

/** With `context: fork`, a child begins with all that came before the reply that creates it. */
function forkPoint({ reply }: Caller, context: unknown, { steps }: Spec) {
  if (context === undefined || context === null || context === "fresh") return undefined;
  if (context !== "fork")
    throw new AtnError(
      "invalid",
      'context: expected "fork", or leave it out. Put what the child must know in its prompt.',
    );
  if (!reply)
    throw new AtnError("invalid", "context: fork is for an agent that creates a child. Use fork_conversation.");
  if (steps) throw new AtnError("invalid", "context: a pipeline has no conversation, so it cannot begin with yours.");
  return { forked_from: reply.conversation, fork_at: reply.id };
}

async function nextId(tx: Tx, caller: Caller, parentId: string): Promise<string> {
  const id = `${parentId}.${await counters.next(tx, `children:${parentId}`)}`;
  // A crash just after the owner's agent got its file leaves the agent, and forgets the count.
  return !caller.execution && (await agents.find(tx, id)) ? nextId(tx, caller, parentId) : id;
}

async function checkFree(tx: Tx, caller: Caller, id: string): Promise<void> {
  const { home, config } = tx.settings;
  holdAll(tx);
  // The owner's words go to the agents with these ids, whoever made them.
  const isReserved = caller.execution && [config.defaults.agent, config.owner.forward_to].includes(id);
  if (isReserved || (await agents.find(tx, id)) || hasAgentFile(home, id)) {
    throw new AtnError("refused", `The id "${id}" is taken. Choose another, or leave it out.`);
  }
}
