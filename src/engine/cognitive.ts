/** A cognitive agent: the loop, with its role's system text, over its inbox. */

import type { Definition } from "../core/definition.ts";
import { snapshot } from "../operations/fleet.ts";
import * as spend from "../store/spend.ts";
import { prompt } from "../system/package.ts";
import type { Machine, WorkerContext } from "./context.ts";
import { loop } from "./loop.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import { completer } from "./workspace.ts";

export function cognitive(run: WorkerContext): Machine {
  const { definition, conversation, agent_id } = run.execution;
  const complete = completer(run);
  return loop(run, {
    conversation,
    fields: definition,
    schema: definition.output_schema,
    system: (toolbox) => systemText(definition, toolbox),
    listens: () => true,
    async open(tx, thread) {
      if (!definition.briefing) return;
      await thread.add(tx, {
        kind: "note",
        text: `${prompt("briefing")}\n${JSON.stringify(await snapshot(tx, agent_id))}`,
      });
    },
    async finish(tx, execution, { reply: _, ...answer }) {
      return complete(tx, execution, { ...answer, usage: await spend.usage(tx, execution.id) });
    },
  });
}

function systemText({ agent_type, system_prompt, output_schema }: Definition, toolbox: Toolbox): string {
  const parts = [
    prompt("agent"),
    toolbox.has("create_agent") && prompt("delegation"),
    prompt(`roles/${agent_type}`),
    system_prompt,
    output_schema && `${prompt("schema")}\n${JSON.stringify(output_schema)}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}
