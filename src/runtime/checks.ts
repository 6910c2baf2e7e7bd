/** What can be wrong with a definition that is well formed, given the providers and tools that there are. */

import { askedBy } from "../core/authority.ts";
import { type Definition, resolve, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { expand } from "../core/toolsets.ts";
import type { World } from "../engine/context.ts";
import { fieldsOf } from "../engine/steps/cognitive.ts";
import { checkToolNames } from "../engine/tools/toolbox.ts";
import { checkProviders } from "../operations/authoring.ts";
import type { DefinitionFault } from "../operations/operation.ts";
import type { Tx } from "../store/store.ts";

function faultOf(key: string, severity: DefinitionFault["severity"], check: () => void): DefinitionFault[] {
  try {
    check();
    return [];
  } catch (error) {
    if (!(error instanceof AtnError)) throw error;
    return [{ key, severity, message: error.message }];
  }
}

function checkTools(world: World, definition: Definition): void {
  const { ids } = world.connectors;
  const { approve = [], hooks: { before_tool = [], after_tool = [] } = {} } = definition;
  const named = [...approve, ...[...before_tool, ...after_tool].flatMap(({ tools = [] }) => tools)];
  checkToolNames(world, [...askedBy(definition, ids).tools, ...expand(named, ids)]);
}

/** An unknown tool is only a warning, as it may be one that a program supplies when it hosts this home. */
export function faultsIn(tx: Tx, world: World, id: string, spec: Spec): DefinitionFault[] {
  return [
    ...faultOf("provider", "error", () => checkProviders(tx, { ...spec, budgets: {} })),
    ...faultOf("budgets", "error", () => checkProviders(tx, { budgets: spec.budgets })),
    ...faultOf("tools", "warning", () => checkTools(world, resolve(id, spec, {}))),
  ];
}

/** Throws what would fail an execution at once, such as a missing key. Returns what the owner should hear first. */
export async function checkRunnable(world: World, definition: Definition): Promise<string[]> {
  checkTools(world, definition);
  const thinkers = definition.steps?.flatMap((step) =>
    step.type === "cognitive" ? [fieldsOf(step.config, definition)] : [],
  );
  const notices = new Set<string | undefined>();
  for (const fields of thinkers ?? [definition]) notices.add(await world.providers.notice(fields));
  return [...notices].filter((notice) => notice !== undefined);
}
