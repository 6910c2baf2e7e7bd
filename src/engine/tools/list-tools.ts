import { z } from "zod";
import { glimpse } from "../../core/text.ts";
import { setsOf } from "../../core/toolsets.ts";
import * as agents from "../../store/agents.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import type { World } from "../context.ts";
import { catalogue } from "./toolbox.ts";

/** It starts connectors to ask them, so unlike the operations it runs outside any transaction. */
export async function listTools(world: World, signal: AbortSignal, cwd?: string) {
  const { offers, trouble } = await catalogue(world, await world.store.read(agents.exposed), signal, cwd);
  const isOwn = (name: string) => world.store.settings.toolNames.includes(name);
  const tools = offers.map(({ spec, kind, connector }) => ({
    ...spec,
    source: isOwn(spec.name) ? "custom" : (connector ?? setsOf(spec.name)[0] ?? kind),
  }));
  return { tools, problems: trouble };
}

export function listToolsTool(world: () => World): Tool {
  return defineTool({
    name: "list_tools",
    description:
      "List every tool that there is, with its set or connector. You can give a child only those that you have.",
    input: z.object({}),
    readOnly: true,
    async run(_, { signal, workspace }) {
      const { tools, problems } = await listTools(world(), signal, workspace.root);
      return [
        ...tools.map(({ name, source, description }) => `${name} (${source}): ${glimpse(description, 120)}`),
        ...problems,
      ].join("\n");
    },
  });
}
