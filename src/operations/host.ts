/** The operations that reach outside the store, and so are not one transaction. Only the owner has them. */
import { z } from "zod";
import { OWNER, resolve } from "../core/definition.ts";
import { configFileIn } from "../definitions/config.ts";
import { conformSpec, readSpec } from "../definitions/spec.ts";
import * as agents from "../store/agents.ts";
import * as folders from "../store/folders.ts";
import * as seenFiles from "../store/seen-files.ts";
import { AgentId, Cwd, type DefinitionFault, defineHostOperation, OfAgent } from "./operation.ts";
import { modelChoice } from "./start-run.ts";

export const listTools = defineHostOperation({
  description: "List every tool: built-in ones, ATN's own, exposed pipelines and those of connectors.",
  input: z.strictObject({ cwd: Cwd.describe("Also list the tools of this folder's .mcp.json, if it is trusted") }),
  route: "GET /tools",
  run: (host, { cwd }) => host.listTools(cwd),
});

export const listModels = defineHostOperation({
  description:
    "List the providers that are set up, each with its default model. It also gives the default chain, or says why there is none.",
  input: z.strictObject({}),
  route: "GET /models",
  async run({ providers, store }) {
    const usable = (await providers.statuses()).flatMap(({ name, model }) =>
      model ? [{ provider: name, model }] : [],
    );
    const defaults = await providers.chain({}).then(
      (chain) => ({ chain: chain.map(({ provider, id }) => ({ provider, model: id })), problem: null }),
      (error: Error) => ({ chain: [], problem: error.message, config_file: configFileIn(store.settings.home) }),
    );
    return { providers: usable, defaults };
  },
});

export const reload = defineHostOperation({
  description:
    "Read the config and the agent files again, and list what is wrong with them. A broken file's last good version stays.",
  input: z.strictObject({
    adopt: AgentId.optional().describe(
      "An agent's id. Its file then counts as the owner's own, even if an agent wrote it",
    ),
  }),
  route: "POST /reload",
  async run({ store, reload }, { adopt }) {
    if (adopt) {
      await store.transact(async (tx) => {
        await agents.update(tx, adopt, { authors: [], granted: null });
        await seenFiles.set(tx, tx.node, adopt, "");
      });
    }
    return { problems: await reload() };
  },
});

export const listNodes = defineHostOperation({
  description: "List the daemons of a cluster that are alive. A home on SQLite has no cluster, and gives null.",
  input: z.strictObject({}),
  route: "GET /nodes",
  run: async ({ store }) => ({ nodes: (await store.cluster?.nodes()) ?? null }),
});

export const forgetFolder = defineHostOperation({
  description: "Let a cluster accept a workspace folder that was replaced on purpose.",
  input: z.strictObject({ path: z.string().min(1).describe("The folder's path, as the error gave it") }),
  route: "POST /folders/forget",
  run: async ({ store }, { path }) => ({ forgotten: await store.transact((tx) => folders.clear(tx, path)) }),
});

export const checkDefinition = defineHostOperation({
  description: "List what is wrong with a definition, and change nothing.",
  input: z.strictObject({
    definition: z.record(z.string(), z.unknown()),
    list_all: z
      .boolean()
      .default(false)
      .describe("List the faults against the schema too. Without this, the first of them fails the call"),
  }),
  route: "POST /check",
  run: ({ store, faultsIn }, { definition, list_all }) =>
    store.read(async (tx) => {
      const { value, faults: found } = conformSpec(definition);
      const faults: DefinitionFault[] = found.map(({ severity, message }) => ({ key: "", severity, message }));
      if (!value && list_all) return { faults };
      const spec = value ?? readSpec(definition).spec;
      const parentId = spec.parent_id ?? OWNER;
      if (parentId !== OWNER && !(await agents.find(tx, parentId))) {
        faults.push({ key: "parent_id", severity: "error", message: `parent_id: there is no agent "${parentId}"` });
      }
      return { faults: [...faults, ...faultsIn(tx, spec.id ?? "", spec)] };
    }),
});

export const checkAgent = defineHostOperation({
  description: "Check that an agent has its provider, key and tools. It fails as a run would, and calls no model.",
  input: OfAgent.extend({
    model: z.string().min(1).optional().describe("A model, or provider:model, in place of the agent's own"),
  }),
  route: "GET /agents/:agent_id/check",
  async run({ store, checkRunnable }, { agent_id, model }) {
    const { spec } = await store.read((tx) => agents.get(tx, agent_id));
    const notices = await checkRunnable({
      ...resolve(agent_id, spec, {}),
      ...(model && modelChoice(model, store.settings.config)),
    });
    return { agent_id, notices };
  },
});
