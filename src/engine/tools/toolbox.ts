/** The one registry: built-in and custom tools, ATN's operations, exposed pipelines and connectors. */

import type { Connectors } from "../../connectors/connectors.ts";
import { identify, lists } from "../../core/authority.ts";
import type { ToolSpec } from "../../core/conversation.ts";
import { AtnError, messageOf } from "../../core/errors.ts";
import type { Agent } from "../../core/records.ts";
import { pipelineTool, setsOf, TOOL_SETS } from "../../core/toolsets.ts";
import { checkerFor } from "../../definitions/json-schema.ts";
import type { Operation } from "../../operations/operation.ts";
import { everyOperation } from "../../operations/table.ts";
import { pipelineView } from "../../operations/views.ts";
import { everyTrust } from "../../project/trust.ts";
import { type Model, SEARCH_TOOL } from "../../providers/model.ts";
import type { Grant } from "../../supervisor/authority.ts";
import { trustedAt } from "../../supervisor/project-connectors.ts";
import { portable } from "../../tools/portable-schema.ts";
import { jsonSchemaOf, type Tool } from "../../tools/tool.ts";
import type { WorkerContext, World } from "../context.ts";
import type { Check } from "../thread/settle.ts";
import { askOwnerSpec } from "./ask-owner.ts";
import { searchOffer, searchSpec } from "./web-search.ts";

export type Offer = { spec: ToolSpec; connector?: string } & (
  | { kind: "tool"; tool: Tool }
  | { kind: "operation"; operation: Operation }
  | { kind: "question" }
  | { kind: "search" }
  | { kind: "pipeline"; agentId: string; check: Check }
);

export interface Toolbox {
  /** In a fixed order, as they are part of the prompt that providers cache. */
  specs: ToolSpec[];
  bytes: number;
  /** Why some connectors' tools are missing. */
  trouble: string[];
  /** What the servers of its connectors say about using their tools. */
  instructions: { connector: string; text: string }[];
  has(name: string): boolean;
  get(name: string): Offer | undefined;
}

const specOf = ({ name, description, input_schema }: ToolSpec): ToolSpec => ({ name, description, input_schema });
const offerOf = (tool: Tool): Offer => ({ kind: "tool", tool, spec: specOf(tool) });

function operationOffer(name: string, operation: Operation): Offer {
  const { description, forModels, shown = forModels, input } = operation;
  let schema: ToolSpec["input_schema"] | undefined;
  const spec = {
    name,
    description,
    // Most agents have few of the operations, and to build the schemas of all would slow every start.
    get input_schema() {
      schema ??= jsonSchemaOf(shown ?? input);
      return schema;
    },
  };
  return { kind: "operation", operation, spec };
}

async function pipelineOffer(agent: Agent): Promise<Offer> {
  const spec = specOf(pipelineView(agent));
  return { kind: "pipeline", agentId: agent.id, check: await checkerFor(spec.input_schema), spec };
}

/** What never changes while a process runs. Agents with the same tools share a toolbox, and so what is derived from it. */
const fixed = new WeakMap<Tool[], { offers: Offer[]; boxes: Map<string, Toolbox> }>();

function fixedOf({ tools }: World) {
  const known = fixed.get(tools);
  if (known) return known;
  const operations = [...everyOperation].flatMap(([name, operation]) =>
    operation.access !== "host" && setsOf(name).length ? [operationOffer(name, operation)] : [],
  );
  const offers: Offer[] = [...tools.map(offerOf), ...operations, { kind: "question", spec: askOwnerSpec() }];
  const made = { offers, boxes: new Map<string, Toolbox>() };
  fixed.set(tools, made);
  return made;
}

/** The offers that can change, and why a connector could not be asked for its own. */
async function changing(connectors: Connectors, pipelines: Agent[], connectorIds: string[], signal: AbortSignal) {
  const trouble: string[] = [];
  const listed = connectorIds.map(async (connector) => {
    try {
      return (await connectors.tools(connector, signal)).map((tool) => ({ ...offerOf(tool), connector }));
    } catch (error) {
      signal.throwIfAborted();
      trouble.push(`The tools of the connector ${connector} are missing. ${messageOf(error)}`);
      return [];
    }
  });
  const offers = await Promise.all([...pipelines.map(pipelineOffer), ...listed]);
  return { offers: offers.flat(), trouble: trouble.sort() };
}

/** Every tool that there is, for work in `cwd`. */
export async function catalogue(world: World, pipelines: Agent[], signal: AbortSignal, cwd?: string) {
  const available = world.projects.beside(world.connectors, cwd ? trustedAt(cwd, world.store.settings) : new Map());
  const { offers, trouble } = await changing(available, pipelines, available.ids, signal);
  const search: Offer = { kind: "search", spec: searchSpec() };
  const taken = [...available.ids, ...world.store.settings.toolNames];
  return { offers: [...givingWay([...fixedOf(world).offers, search], taken), ...offers], trouble };
}

/** Leaves out each of ATN's tools whose name a connector or one of the program's own tools has. */
function givingWay(offers: Offer[], taken: string[]): Offer[] {
  return offers.filter(({ kind, spec }) => kind === "tool" || !taken.includes(spec.name));
}

/** Throws for a name that stands for nothing, since a typo must not pass for a choice. */
export function checkToolNames(world: World, names: string[]): void {
  const { offers } = fixedOf(world);
  const { ids } = world.connectors;
  const isKnown = (name: string) =>
    offers.some(({ spec }) => spec.name === name) || name.startsWith("pipeline_") || lists(ids, identify(name, ids));
  // An agent may name a project's connector, and goes without it when it works elsewhere.
  const isOfProject = (name: string) =>
    everyTrust(world.store.settings.home).some((trust) => lists(trust.ids, identify(name, trust.ids)));
  const unknown = names.find((name) => name !== SEARCH_TOOL.name && !isKnown(name) && !isOfProject(name));
  if (!unknown) return;
  const sets = [...TOOL_SETS.keys(), "connectors"].join(", ");
  throw new AtnError(
    "invalid",
    `There is no tool or connector "${unknown}". The sets are ${sets}; \`atn tools\` lists every tool.`,
  );
}

/** The same for the single tools of connectors, once those have listed theirs. */
function checkConnectorTools(names: string[], offers: Offer[], ids: string[]): void {
  for (const name of names) {
    const { connector } = identify(name, ids);
    const listed = offers.filter((offer) => connector && offer.connector === connector);
    if (listed.length && !offers.some(({ spec }) => spec.name === name)) {
      throw new AtnError(
        "invalid",
        `The connector ${connector} has no tool "${name}". \`atn tools\` lists every tool.`,
      );
    }
  }
}

export async function openToolbox(
  worker: WorkerContext,
  grant: Grant,
  exposed: Agent[],
  chain: Model[],
): Promise<Toolbox> {
  const named = [...grant.tools, ...grant.approve, ...grant.hooks.flatMap(({ tools = [] }) => tools)];
  checkToolNames(worker, named);
  const available = worker.projects.beside(worker.connectors, grant.projectConnectors);
  const { ids } = available;
  const pipelines = exposed.filter(({ id }) => grant.tools.includes(pipelineTool(id)));
  const connectors = ids.filter((id) =>
    grant.tools.some((name) => name === id || identify(name, ids).connector === id),
  );
  const more = await changing(available, pipelines, connectors, worker.signal);
  checkConnectorTools(named, more.offers, ids);
  const { offers, boxes } = fixedOf(worker);
  const isShellSafe = grant.readOnly && grant.tools.includes("bash") && (await worker.sandbox.confinement()) === "on";
  const search = searchOffer(grant, chain);
  const local = givingWay(search ? [...offers, search] : offers, grant.taken);
  const granted = [...local, ...more.offers].filter((offer) => isGranted(offer, grant, isShellSafe));
  const instructions = connectors.flatMap((connector) => {
    const text = available.instructions(connector);
    return text && granted.some((offer) => offer.connector === connector) ? [{ connector, text }] : [];
  });
  if (pipelines.length || connectors.length) return toolboxOf(granted, more.trouble, instructions);

  const key = granted.map(({ spec, connector = "" }) => connector + spec.name).join();
  const toolbox = boxes.get(key) ?? toolboxOf(granted, [], []);
  boxes.set(key, toolbox);
  return toolbox;
}

/** An agent that may not write keeps its shell only where the sandbox holds it to that. */
export function isGranted(offer: Offer, { tools, readOnly }: Grant, isShellSafe: boolean): boolean {
  const { name } = offer.spec;
  if (!lists(tools, { name, connector: offer.connector })) return false;
  return !readOnly || offer.kind !== "tool" || offer.tool.readOnly || (name === "bash" && isShellSafe);
}

function toolboxOf(offers: Offer[], trouble: string[], instructions: Toolbox["instructions"]): Toolbox {
  const byName = new Map(offers.map((offer) => [offer.spec.name, offer]));
  const specs = [...byName.values()].map(({ spec }) => ({ ...spec, input_schema: portable(spec.input_schema).schema }));
  const bytes = Buffer.byteLength(JSON.stringify(specs)) + 50 * specs.length;
  return { specs, bytes, trouble, instructions, has: (name) => byName.has(name), get: (name) => byName.get(name) };
}
