/** What an agent may write into another's definition, and what a child is given unasked. */
import { resolve as resolvePath } from "node:path";
import { z } from "zod";
import { excess, identify, lists } from "../core/authority.ts";
import { BUILT_IN_PROVIDERS } from "../core/config.ts";
import { AgentName, AgentType, Fields, hasCodeStep, resolve, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { isInside, locate } from "../core/places.ts";
import type { Execution } from "../core/records.ts";
import { expand, inherited } from "../core/toolsets.ts";
import { checkBudgetKeys } from "../definitions/config.ts";
import { destination } from "../sandbox/links.ts";
import type { Tx } from "../store/store.ts";
import { type Grant, limitsOf } from "../supervisor/authority.ts";
import { anyConnectorIds } from "../supervisor/project-connectors.ts";
import type { Caller } from "./operation.ts";

const OWNERS_FIELDS = ["parent_id", "protected", "webhook", "hooks"] as const;

const { shape } = Fields;

/** The fields that a model is shown. It may give any other too, but each word here costs tokens on every call. */
export const ShownFields = z
  .object({
    id: AgentName,
    name: shape.name.describe("A short title that people see"),
    system_prompt: shape.system_prompt.describe("Standing instructions"),
    tools: shape.tools.describe("Tool sets or single tools"),
    model: shape.model.describe("The model of the first provider"),
    max_turns: shape.max_turns.describe("Model calls in a row before the execution fails"),
    workspace: shape.workspace.describe("A folder, or `worktree` for a git worktree and branch of its own"),
    timeout: shape.timeout.describe("For one execution, such as 10m"),
    output_schema: shape.output_schema.describe("JSON Schema that its result must match"),
    budgets: shape.budgets.describe("Hard limits on it and all beneath it, by `tokens`, `usd` or provider"),
    network: shape.network.describe("Hosts that its shell may reach"),
    prompt: z.string().describe("The whole task. The child sees nothing of your conversation"),
    agent_type: z
      .string()
      .describe(`${AgentType.options.join(", ")}, or one that you were told of; explore and review cannot write`),
    context: z.enum(["fork"]).describe("Have it begin with a copy of your conversation after all, at that cost"),
    schedule: z
      .string()
      .describe(
        "Makes it a persistent agent that runs at an interval such as 5m, or by a cron line. With report_to: user, its results skip you",
      ),
    steps: z
      .array(
        z.looseObject({
          type: z.enum(["script", "cognitive", "message", "pull", "collect"]),
          config: z.looseObject({}),
        }),
      )
      .describe(
        "Makes it a fixed pipeline. Configs: script {command}; cognitive {prompt, with {prev} for the last step's text}; " +
          "message {target}; pull {source}; collect {from_step}. A step may have stop_if: empty or unchanged",
      ),
  })
  .partial()
  .loose();

export function refuseOwnersFields({ execution }: Caller, fields: object): void {
  const given = OWNERS_FIELDS.filter((name) => name in fields);
  if (execution && given.length) throw new AtnError("refused", `Only the owner may set ${given.join(" and ")}.`);
}

/** The store does not say who asked for an approval, so each is taken to be the owner's wish. */
export function keepApprovals(tx: Tx, before: Spec, after: Spec): void {
  const listed = ({ approve = [] }: Spec) => expand(approve, anyConnectorIds(tx));
  const dropped = listed(before).filter((name) => !listed(after).includes(name));
  if (dropped.length) throw new AtnError("refused", `Only the owner may take ${dropped.join(", ")} out of approve.`);
}

export function checkProviders(tx: Tx, { provider, steps = [], budgets }: Spec): void {
  const known = [...new Set([...Object.keys(tx.settings.config.providers), ...BUILT_IN_PROVIDERS])];
  const chains = [provider, ...steps.map((step) => (step.type === "cognitive" ? step.config.provider : undefined))];
  const unknown = chains.flat().find((entry) => entry && !known.includes(entry.replace(/:.*/s, "")));
  if (unknown) throw new AtnError("invalid", `There is no provider "${unknown}". These exist: ${known.join(", ")}.`);
  checkBudgetKeys(budgets ?? {}, known);
}

/** A child's spec, with its creator's model and tools wherever it names none. */
export function inherit(spec: Spec, { execution, fields = {} }: Caller, grant: Grant): Spec {
  const { connectors, taken } = grant;
  const connector_ids = spec.connector_ids ?? execution?.definition.connector_ids;
  const isHeld = (name: string) => lists(grant.tools, identify(name, connectors));
  // A script's tools are the ceiling of its children, who are then narrowed as any child is.
  const isScript = hasCodeStep(spec);
  const tools = (isScript ? (fields.tools ?? []) : inherited(fields.tools ?? [])).flatMap((name) => {
    if (grant.readOnly && (name === "write_file" || name === "edit_file")) return [];
    const members = expand([name], connector_ids ?? connectors, taken);
    return members.every(isHeld) ? [name] : members.filter(isHeld);
  });
  const model = spec.provider ? {} : { provider: fields.provider, model: fields.model };
  // A script runs as its author's shell would.
  const needsHosts = isScript || spec.steps?.some(({ type }) => type === "script");
  const network = grant.network.length && needsHosts ? grant.network : undefined;
  const given = { ...model, ...((!spec.steps || isScript) && { tools }), connector_ids, network };
  return { ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)), ...spec };
}

/** Refuses a spec that asks for more than its author has. */
export async function checkWithin(tx: Tx, id: string, spec: Spec, author: Execution, grant: Grant): Promise<void> {
  const more = excess(
    resolve(id, spec, {}),
    grant,
    await limitsOf(tx, author),
    grant.connectors,
    tx.settings.toolNames,
  );
  const root = resolvePath(tx.settings.home, author.place.root);
  const { workspace } = spec;
  if (workspace === "worktree" && grant.readOnly) more.push("a worktree, which is a write");
  if (workspace && workspace !== "worktree" && !isInside(destination(locate(workspace, root)), destination(root))) {
    more.push(`the workspace ${workspace}, which is outside ${root}`);
  }
  if (more.length) {
    throw new AtnError(
      "refused",
      `An agent cannot give a child more than it has itself. This asks for ${more.join("; and ")}.`,
    );
  }
}
