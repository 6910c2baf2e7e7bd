/** What the owner can ask for that reaches outside the store, and so cannot be one transaction as an operation is. */
import { z } from "zod";
import { OWNER, resolve } from "../core/definition.ts";
import { readSpec } from "../definitions/spec.ts";
import type { World } from "../engine/run.ts";
import { listTools } from "../engine/tools/list-tools.ts";
import { AgentId, OfAgent, type Operation } from "../operations/operation.ts";
import { modelChoice } from "../operations/start-run.ts";
import * as agents from "../store/agents.ts";
import * as folders from "../store/folders.ts";
import * as sightings from "../store/sightings.ts";
import { checkRunnable, type Fault, faultsIn } from "./checks.ts";
import type { Fleet } from "./fleet.ts";

export interface Service<Input extends z.ZodType = z.ZodType, Result = unknown>
  extends Pick<Operation<Input>, "description" | "input" | "route"> {
  run(context: { world: World; fleet: Fleet; signal: AbortSignal }, input: z.output<Input>): Promise<Result>;
}

function defineService<Input extends z.ZodType, Result>(service: Service<Input, Result>) {
  return service;
}

export const services = {
  list_tools: defineService({
    description: "List every tool: built-in ones, ATN's own, exposed pipelines and those of connectors.",
    input: z.strictObject({}),
    route: "GET /tools",
    run: ({ world, signal }) => listTools(world, signal),
  }),

  list_models: defineService({
    description:
      "List the providers that are set up, each with its default model, and the default chain or why there is none.",
    input: z.strictObject({}),
    route: "GET /models",
    async run({ world: { providers } }) {
      const usable = (await providers.statuses()).flatMap(({ name, model }) =>
        model ? [{ provider: name, model }] : [],
      );
      const defaults = await providers.chain({}).then(
        (chain) => ({ chain: chain.map(({ provider, id }) => ({ provider, model: id })), problem: null }),
        (error: Error) => ({ chain: [], problem: error.message }),
      );
      return { providers: usable, defaults };
    },
  }),

  reload: defineService({
    description:
      "Read the config and the agent files again, and list what is wrong with them. A broken file's last good version stays.",
    input: z.strictObject({
      adopt: AgentId.optional().describe("Take this agent's file as the owner's own, whoever wrote it"),
    }),
    route: "POST /reload",
    async run({ world, fleet }, { adopt }) {
      const { store } = world;
      if (adopt) {
        await store.transact(async (tx) => {
          await agents.update(tx, adopt, { authors: [], granted: null });
          await sightings.set(tx, tx.node, adopt, "");
        });
      }
      return { problems: await fleet.reload() };
    },
  }),

  list_nodes: defineService({
    description: "List the daemons of a cluster that are alive. A home on SQLite has no cluster, and gives null.",
    input: z.strictObject({}),
    route: "GET /nodes",
    run: async ({ world }) => ({ nodes: (await world.store.cluster?.nodes()) ?? null }),
  }),

  forget_folder: defineService({
    description: "Let a cluster take whatever folder is at a workspace's path as the right one, after it was replaced.",
    input: z.strictObject({ path: z.string().min(1).describe("As the error named it") }),
    route: "POST /folders/forget",
    run: async ({ world }, { path }) => ({ forgotten: await world.store.transact((tx) => folders.clear(tx, path)) }),
  }),

  check_definition: defineService({
    description: "List what is wrong with a definition, and change nothing.",
    input: z.strictObject({ definition: z.record(z.string(), z.unknown()) }),
    route: "POST /check",
    run: ({ world }, { definition }) =>
      world.store.read(async (tx) => {
        const { spec, warnings } = readSpec(definition);
        const faults: Fault[] = warnings.map((message) => ({ key: "", severity: "warning", message }));
        const parentId = spec.parent_id ?? OWNER;
        if (parentId !== OWNER && !(await agents.find(tx, parentId))) {
          faults.push({ key: "parent_id", severity: "error", message: `parent_id: there is no agent "${parentId}"` });
        }
        return { faults: [...faults, ...faultsIn(tx, world, spec.id ?? "", spec)] };
      }),
  }),

  check_agent: defineService({
    description: "Fail, as a run would, if an agent's provider, key or tools are missing. It calls no model.",
    input: OfAgent.extend({ model: z.string().min(1).optional().describe("As for start_run") }),
    route: "GET /agents/:agent_id/check",
    async run({ world }, { agent_id, model }) {
      const { spec } = await world.store.read((tx) => agents.get(tx, agent_id));
      const notices = await checkRunnable(world, {
        ...resolve(agent_id, spec, {}),
        ...(model && modelChoice(model, world.store.settings.config)),
      });
      return { agent_id, notices };
    },
  }),
};
