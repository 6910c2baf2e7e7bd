import { resolve } from "node:path";
import type { z } from "zod";
import type { Config, Environment, ProviderEntry } from "../core/config.ts";
import type { Spec } from "../core/definition.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { locate } from "../core/places.ts";
import { isToolName } from "../core/toolsets.ts";
import { type LoadedConfig, parseConfig, readConfig } from "../definitions/config.ts";
import { formatProblem } from "../definitions/problem.ts";
import { readSpec } from "../definitions/spec.ts";
import type { ApprovalView } from "../operations/views.ts";
import type { LanguageModel } from "../providers/providers.ts";
import type { RuntimeOptions } from "../runtime/runtime.ts";
import type { Schema } from "./run.ts";
import { type CustomTool, toTool } from "./tool.ts";

type SchemaKey = "output_schema" | "tool_input_schema";
export type SpecInCode = Omit<Spec, SchemaKey> & { [Key in SchemaKey]?: Schema<unknown> };

/** The fields of an agent file. Prompts are text here, and a relative `workspace` starts from the current folder. */
export type AgentDefinition = SpecInCode & { id: string };

/** A call that waits for the owner's yes or no. */
export type ApprovalRequest = ApprovalView;

/** What `createAtn` takes. */
export interface AtnOptions {
  /** The folder that keeps everything, so that work outlasts the process. Without it, nothing outlasts `close()`. */
  home?: string;
  agents?: AgentDefinition[];
  tools?: CustomTool[];
  /** By name: entries as in `config.yaml`, or AI SDK language models. */
  providers?: Record<string, ProviderEntry | LanguageModel>;
  /** Settings as in `config.yaml`. Each key here replaces the home's. */
  config?: z.input<typeof Config>;
  /** Where keys and `${NAME}` come from. `process.env` unless given. */
  env?: Environment;
  /** Be the home's daemon, as `atn serve` is: fire its schedules, and serve the page and webhooks at a fixed address. */
  serve?: boolean | { host?: string; port?: number };
  /**
   * `true` approves. `false`, or a reason, denies. Nothing leaves it for a later `approve` or `deny`. If the tool is
   * `ask_owner`, a text is the answer.
   */
  onApproval?(request: ApprovalRequest): Verdict | Promise<Verdict>;
  /** Hears of warnings, resumed work and faults of the store. Unless given, they are process warnings. */
  onNotice?(text: string): void;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a handler that only takes note returns nothing
type Verdict = boolean | string | void;

type Parts = Required<Pick<RuntimeOptions, "settings" | "readSettings" | "agents" | "tools" | "models">>;

const isModel = (value: unknown): value is LanguageModel => typeof Object(value).doStream === "function";

/** Checks the options, and joins them to the home's config. */
export async function partsOf(options: AtnOptions, env: Environment, notify: (text: string) => void): Promise<Parts> {
  if (isModel(options.providers) || Array.isArray(options.providers)) {
    throw new AtnError("invalid", "Give each provider a name, as in providers: { main: model }.");
  }
  const settings = await settingsOf(options, env);
  for (const warning of settings.warnings) notify(formatProblem(warning));
  const models: Record<string, LanguageModel> = {};
  for (const [name, given] of Object.entries(options.providers ?? {})) if (isModel(given)) models[name] = given;

  const agents = (options.agents ?? []).map((definition) => agentOf(definition, notify));
  const tools = (options.tools ?? []).map(toTool);
  checkNames(
    "agents",
    agents.map(({ id }) => id),
    () => false,
  );
  checkNames(
    "tools",
    tools.map(({ name }) => name),
    (name) => isReserved(name) || Object.hasOwn(settings.config.connectors, name),
  );
  return { settings, readSettings: () => settingsOf(options, env), agents, tools, models };
}

/** The home's config as it is now, under the program's own settings. */
async function settingsOf(options: AtnOptions, env: Environment): Promise<LoadedConfig> {
  const saved = options.home ? await readConfig(resolve(options.home), env) : undefined;
  const providers = { ...saved?.config.providers, ...options.config?.providers };
  for (const [name, given] of Object.entries(options.providers ?? {})) {
    providers[name] = isModel(given) ? (providers[name] ?? {}) : given;
  }
  const { config, warnings, secrets, variables } = parseConfig({ ...saved?.config, ...options.config, providers }, env);
  return {
    config,
    warnings: [...(saved?.warnings ?? []), ...warnings],
    secrets: [...secrets, ...(saved?.secrets ?? [])],
    variables: [...variables, ...(saved?.variables ?? [])],
  };
}

function agentOf(definition: AgentDefinition, notify: (text: string) => void): Spec & { id: string } {
  try {
    const { spec, warnings } = readSpec(definition);
    const { id, workspace } = spec;
    if (!id) throw new AtnError("invalid", "it needs an id");
    for (const warning of warnings) notify(`The agent "${id}": ${warning}`);
    return {
      ...spec,
      id,
      ...(workspace && workspace !== "worktree" && { workspace: locate(workspace, process.cwd()) }),
    };
  } catch (error) {
    throw new AtnError(
      "invalid",
      `${definition?.id ? `The agent "${definition.id}"` : "An agent"}: ${messageOf(error)}`,
    );
  }
}

function isReserved(name: string): boolean {
  return isToolName(name) || /^(pipeline|mcp)_/.test(name);
}

function checkNames(what: string, names: string[], isTaken: (name: string) => boolean): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name) || isTaken(name)) throw new AtnError("invalid", `${what}: the name "${name}" is taken.`);
    seen.add(name);
  }
}
