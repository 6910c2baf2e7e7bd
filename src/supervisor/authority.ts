/** Gathers the rows that the rules of `core/authority.ts` and `core/budget.ts` are applied to. */
import { resolve as resolvePath } from "node:path";
import { type Authority, askedBy, NO_AUTHORITY, narrow } from "../core/authority.ts";
import { type Limit, limitsIn, ownerLimits } from "../core/budget.ts";
import { OWNER, resolve } from "../core/definition.ts";
import { type DeclaredHook, hooksOver } from "../core/hooks.ts";
import { placeOf } from "../core/places.ts";
import type { Agent, Execution } from "../core/records.ts";
import { expand, servesGuests, servesPlans } from "../core/toolsets.ts";
import * as agents from "../store/agents.ts";
import type { Tx } from "../store/store.ts";
import { projectConnectors } from "./project-connectors.ts";

export function connectorIds(tx: Tx): string[] {
  return Object.keys(tx.settings.config.connectors);
}

/** Some authors, their authors, and so on up. */
export async function authorsOf(tx: Tx, ids: string[]): Promise<{ found: Agent[]; allExist: boolean }> {
  const wanted = new Set(ids);
  const found: Agent[] = [];
  for (const id of wanted) {
    const author = await agents.find(tx, id);
    if (author) found.push(author);
    for (const next of author?.authors ?? []) wanted.add(next);
  }
  return { found, allExist: found.length === wanted.size };
}

export interface Grant extends Authority {
  /** The tools that need the owner's yes. */
  approve: string[];
  hooks: DeclaredHook[];
  /** The folders that its workspace, or the base of its worktree, must lie in. */
  within: string[];
  /** The ids of all connectors that there are for this work, whether or not it may use them. */
  connectors: string[];
  /** Those ids, and the names of the program's own tools. */
  taken: string[];
  /** For those of its project, the folder of their `.mcp.json`. */
  projectConnectors: Map<string, string>;
}

/** What is asked for, narrowed by what each of some authors has today. */
export async function narrowedBy(
  tx: Tx,
  asked: Authority,
  authors: string[],
  connectors = connectorIds(tx),
): Promise<Authority> {
  const { found, allExist } = await authorsOf(tx, authors);
  const ceilings = found.map(({ id, spec }) => askedBy(resolve(id, spec, {}), connectors, tx.settings.toolNames));
  return [...ceilings, ...(allExist ? [] : [NO_AUTHORITY])].reduce(
    (sofar, ceiling) => narrow(sofar, ceiling, connectors),
    asked,
  );
}

/** What an execution may do now. */
export async function grantOf(tx: Tx, execution: Execution, tools?: string[]): Promise<Grant> {
  const { definition, authors, payers } = execution;
  const { home, config, toolNames } = tx.settings;
  const ofProject = await projectConnectors(tx, execution);
  const connectors = [...connectorIds(tx), ...ofProject.keys()];
  const taken = [...connectors, ...toolNames];
  const asked = askedBy(definition, connectors, toolNames);
  if (tools) asked.tools = expand(tools, definition.connector_ids ?? connectors, taken);
  if (execution.provenance.guest !== undefined) asked.tools = asked.tools.filter(servesGuests);
  if (execution.provenance.read_only) Object.assign(asked, { readOnly: true, tools: asked.tools.filter(servesPlans) });
  const authority = await narrowedBy(tx, asked, authors, connectors);

  const above = await agentsIn(tx, payers);
  const approve = [...(definition.approve ?? []), ...above.flatMap(({ spec }) => spec.approve ?? [])];

  const fixed = (await agentsIn(tx, authors)).filter(({ spec }) => spec.workspace && spec.workspace !== "worktree");
  const within = [execution.place.granted, ...fixed.map((author) => placeOf(author, null, home).root)];
  return {
    ...authority,
    connectors,
    taken,
    projectConnectors: ofProject,
    approve: expand(approve, connectors, taken),
    hooks: hooksOver(above, config.hooks, connectors, taken),
    within: within.flatMap((folder) => (folder ? [resolvePath(home, folder)] : [])),
  };
}

async function agentsIn(tx: Tx, ids: string[]): Promise<Agent[]> {
  const found: Agent[] = [];
  for (const id of ids) {
    const agent = id === OWNER ? undefined : await agents.find(tx, id);
    if (agent) found.push(agent);
  }
  return found;
}

/** The budgets per period of some agents and of the owner, as they stand today. */
export async function periodLimits(tx: Tx, payers: string[]): Promise<Limit[]> {
  const limits: Limit[] = [];
  for (const id of payers) {
    limits.push(
      ...(id === OWNER
        ? ownerLimits(tx.settings.config.budgets)
        : limitsIn((await agents.find(tx, id))?.spec.budgets, id)),
    );
  }
  return limits.filter(({ period }) => period);
}

/** Every budget that a call by this execution must fit. */
export async function limitsOf(tx: Tx, execution: Execution): Promise<Limit[]> {
  const top = execution.lineage[0]?.id ?? execution.id;
  const perRun = limitsIn(tx.settings.config.budgets, OWNER).filter(({ period }) => !period);
  return [
    ...execution.limits,
    ...perRun.map((limit) => ({ ...limit, scope: top })),
    ...(await periodLimits(tx, execution.payers)),
  ];
}
