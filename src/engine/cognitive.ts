/** A cognitive agent: the loop, with its role's system text, over its inbox. */

import type { Definition } from "../core/definition.ts";
import type { WorktreeState } from "../core/records.ts";
import { snapshot } from "../operations/fleet.ts";
import type { Setup } from "../store/setups.ts";
import * as spend from "../store/spend.ts";
import { prompt } from "../system/package.ts";
import type { WorkerContext } from "./context.ts";
import { runLoop } from "./loop.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import { lookAtWorktree } from "./workspace.ts";

export async function runCognitive(worker: WorkerContext): Promise<void> {
  const { id, definition, conversation, agent_id, place, provenance } = worker.execution;
  let worktree: WorktreeState | undefined;
  async function look(): Promise<void> {
    worktree = await lookAtWorktree(worker);
  }
  const { reply: _, ...answer } = await runLoop(worker, {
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
    beforeFinish: place.base ? look : undefined,
  });
  const output = { ...answer, usage: await spend.usage(worker.tx, id), ...(worktree && { worktree }) };
  await worker.end({ status: "completed", output });
}

function systemText({ agent_type, system_prompt, output_schema }: Definition, toolbox: Toolbox): Setup["system"] {
  const builtIn = [prompt("agent"), toolbox.has("create_agent") && prompt("delegation"), prompt(`roles/${agent_type}`)];
  const own = [system_prompt, output_schema && `${prompt("schema")}\n${JSON.stringify(output_schema)}`];
  return { builtIn: builtIn.filter(Boolean).join("\n\n"), own: own.filter(Boolean).join("\n\n") };
}
