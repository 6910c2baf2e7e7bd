import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { OWNER } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import type { Agent } from "../core/records.ts";
import { readFields, readSpec } from "../definitions/spec.ts";
import type { Tx } from "../store/store.ts";
import { grantOf } from "../supervisor/authority.ts";
import { redefine } from "../supervisor/define.ts";
import { checkProviders, checkWithin, keepApprovals, refuseOwnersFields } from "./authoring.ts";
import { checkPromptFiles, readCurrent, saveChange, savesToFile, writeFileLater } from "./files/edit-file.ts";
import { definitionView } from "./fleet.ts";
import { AgentId, above, defineOperation } from "./operation.ts";

export const updateAgent = defineOperation({
  description:
    "Change an agent beneath you. Give any fields that create_agent takes; null removes one. " +
    "Work that it has begun keeps the old definition.",
  input: z.looseObject({ agent_id: AgentId, if_unchanged: z.record(z.string(), z.unknown()).optional() }),
  shown: z.looseObject({ agent_id: AgentId }),
  route: "PATCH /agents/:agent_id",
  access: "write",
  allowed: above,
  async run(tx, caller, { agent_id, if_unchanged = {}, ...input }) {
    const { execution } = caller;
    const current = await readCurrent(tx, agent_id);
    const { agent } = current;
    checkUnchanged(tx, agent, if_unchanged);
    const { fields, warnings } = readFields(execution ? tx.settings.secrets.mask(input) : input);
    refuseOwnersFields(caller, fields);
    if (fields.id && fields.id !== agent_id) throw new AtnError("invalid", "An agent's id cannot change.");
    const { created_at, created_by } = agent.spec;
    const merged = Object.entries({ ...agent.spec, ...fields, created_at, created_by });
    const { spec } = readSpec(Object.fromEntries(merged.filter(([, value]) => value !== null && value !== undefined)));
    checkProviders(tx, spec);
    if (execution) keepApprovals(tx, agent.spec, spec);
    if (execution) await checkWithin(tx, agent_id, spec, execution, await grantOf(tx, execution, caller.fields?.tools));

    const parentId = "parent_id" in fields ? (spec.parent_id ?? OWNER) : agent.parent_id;
    if (parentId !== agent.parent_id && agent.authors.length) {
      throw new AtnError(
        "refused",
        `${agent_id} cannot move to another parent, since ${agent.authors.join(" and ")} wrote it.`,
      );
    }
    const one_shot = agent.one_shot && spec.schedule === undefined;
    const authors = [...new Set([...agent.authors, caller.id])];
    const placed = one_shot || parentId === OWNER ? spec : { ...spec, parent_id: parentId };
    const source = { one_shot, ...(execution && { authors, granted: agent.granted ?? execution.place.root }) };
    const isNowLasting = agent.one_shot && !one_shot;
    if (savesToFile(current) || (isNowLasting && !execution)) await saveChange(tx, current, placed, source);
    else {
      // A one-shot, one that a program supplies, or one whose file is on its way or on another node.
      checkPromptFiles(placed, agent.files, agent.spec);
      await redefine(tx, agent, parentId, placed, source);
      if (isNowLasting) await writeFileLater(tx, agent_id);
    }
    return { agent_id, updated: Object.keys(fields), ...(warnings.length > 0 && { warnings }) };
  },
});

/** `expected` has fields as the caller last saw them, with null for one that was not set. */
function checkUnchanged(tx: Tx, agent: Agent, expected: Record<string, unknown>): void {
  const now: Record<string, unknown> = tx.settings.secrets.mask(definitionView(agent.spec));
  const changed = Object.keys(expected).filter((key) => !isDeepStrictEqual(now[key] ?? null, expected[key]));
  if (!changed.length) return;
  throw new AtnError("refused", `${changed.join(", ")}: changed elsewhere since you read it, so nothing was saved.`);
}
