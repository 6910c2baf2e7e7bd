/** A cognitive agent: the loop, with its role's system text, over its inbox. */

import type { Definition } from "../core/definition.ts";
import type { WorktreeState } from "../core/records.ts";
import { snapshot } from "../operations/fleet.ts";
import * as messages from "../store/messages.ts";
import type { Setup } from "../store/setups.ts";
import * as spend from "../store/spend.ts";
import { close } from "../supervisor/close.ts";
import { prompt } from "../system/package.ts";
import { runCompaction } from "./compact.ts";
import type { WorkerContext } from "./context.ts";
import { objectionTo } from "./hooks.ts";
import { type Answer, runLoop, type Task } from "./loop.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import { lookAtWorktree } from "./workspace.ts";

export async function runCognitive(worker: WorkerContext): Promise<void> {
  if (worker.execution.progress.compact) return runCompaction(worker);
  const { id, definition, conversation, agent_id, place, provenance } = worker.execution;
  let worktree: WorktreeState | undefined;
  const task: Task = {
    conversation,
    fields: definition,
    schema: definition.output_schema,
    system: (toolbox) => systemText(definition, toolbox),
    listens: () => true,
    async open(thread) {
      if (!definition.briefing || provenance.guest !== undefined) return;
      const fleet = JSON.stringify(await snapshot(worker.tx, agent_id));
      await thread.add(worker.tx, { kind: "note", text: `${prompt("briefing")}\n${fleet}` });
    },
    async beforeFinish({ text, value }, grant) {
      const objection = await objectionTo(worker, grant, { answer: text, value });
      if (!objection && place.base) worktree = await worker.outside(() => lookAtWorktree(worker));
      return objection;
    },
  };

  /** In a cluster a message can come between the answer and this, and must then be read first. */
  async function finish({ reply: _, ...answer }: Answer): Promise<boolean> {
    const { tx, execution } = worker;
    if (await messages.demandAttention(tx, id)) return false;
    const output = { ...answer, usage: await spend.usage(tx, id), ...(worktree && { worktree }) };
    await close(tx, [execution], { status: "completed", output });
    return true;
  }

  for (;;) {
    const answer = await runLoop(worker, task);
    if (await worker.anywhere(() => finish(answer))) return;
  }
}

function systemText({ agent_type, system_prompt, output_schema }: Definition, toolbox: Toolbox): Setup["system"] {
  const builtIn = [prompt("agent"), toolbox.has("create_agent") && prompt("delegation"), prompt(`roles/${agent_type}`)];
  const own = [system_prompt, output_schema && `${prompt("schema")}\n${JSON.stringify(output_schema)}`];
  return { builtIn: builtIn.filter(Boolean).join("\n\n"), own: own.filter(Boolean).join("\n\n") };
}
