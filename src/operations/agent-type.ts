/** Turns an `agent_type` that a file defines into the fields that it stands for. */
import { identify, lists } from "../core/authority.ts";
import { AgentType } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { glimpse } from "../core/text.ts";
import { expand } from "../core/toolsets.ts";
import { findTypes, isBuiltInType, type WrittenType } from "../project/agent-types.ts";
import { projectOf } from "../project/project.ts";
import { faultsOf } from "../project/shelves.ts";
import type { Tx } from "../store/store.ts";
import { connectorIds, grantOf } from "../supervisor/authority.ts";
import { fitting } from "../tools/text.ts";
import type { Caller } from "./operation.ts";

type Input = Record<string, unknown>;

const CLAUDE_MODEL = /^(sonnet|opus|haiku|claude-.*)$/i;

/** What the creator gives itself wins over the type, and its `system_prompt` comes after the type's. */
export async function withAgentType(tx: Tx, caller: Caller, input: Input): Promise<Input> {
  const { agent_type: name, ...rest } = input;
  if (typeof name !== "string" || !name.trim() || isBuiltInType(name)) return input;
  const type = await typeNamed(tx, caller, name.trim());
  const own = typeof rest.system_prompt === "string" && rest.system_prompt;
  const held = rest.tools ? undefined : type.tools && (await heldOf(tx, caller, type.tools));
  // No pattern can hold a shell to some commands, so the owner judges each call.
  const limited = type.limited
    .map(({ name, written }) => ({ name: name === "atn_core" ? "create_agent" : name, written }))
    .filter(({ name }) => held?.includes(name));
  const uses = limited.map(({ written }) => written).join(", ");
  const limits = uses && `These tools are only for these uses, and the owner is asked about each call: ${uses}.`;
  return {
    ...rest,
    system_prompt: [type.instructions, limits, own].filter(Boolean).join("\n\n"),
    tools: rest.tools ?? held,
    ...(uses && { approve: [...new Set([rest.approve ?? [], limited.map(({ name }) => name)].flat())] }),
    model: rest.model || (rest.provider ? undefined : modelOf(tx, caller, type)),
  };
}

async function typeNamed({ settings }: Tx, { execution, cwd }: Caller, name: string): Promise<WrittenType> {
  const root = execution?.place.root ?? cwd ?? settings.home;
  const found = await findTypes(projectOf({ root }, settings));
  const { items } = found;
  const type =
    items.find((each) => each.name === name) ?? items.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  const known = fitting([...AgentType.options, ...items.map((each) => each.name)], 2000).join(", ");
  const missing = `agent_type: there is no "${glimpse(name, 80)}". These exist: ${known}.`;
  throw new AtnError("invalid", [missing, ...faultsOf(found, name)].join("\nUnusable: "));
}

/** A type was written for no particular creator, so what this one cannot give is left out rather than refused. */
async function heldOf(tx: Tx, { execution, fields, hasTool }: Caller, names: string[]): Promise<string[]> {
  const grant = execution && (await grantOf(tx, execution, fields?.tools));
  const connectors = grant?.connectors ?? connectorIds(tx);
  const taken = [...connectors, ...tx.settings.toolNames];
  const held = grant?.tools ?? expand(["sdk_builtin", "web_search", "atn_full", "connectors"], connectors, taken);
  function isHeld(name: string): boolean {
    const tool = identify(name, connectors);
    if (grant?.readOnly && /^(write|edit)_file$/.test(name)) return false;
    return lists(held, tool) && (!tool.connector || (hasTool?.(name) ?? true));
  }
  return [...new Set(expand(names, connectors, taken))].filter(isHeld);
}

/** Most types in use name one of Claude's models, which another provider would refuse. */
function modelOf({ settings: { config } }: Tx, { execution, fields }: Caller, { model }: WrittenType) {
  if (!model || !CLAUDE_MODEL.test(model)) return model;
  const [first = ""] = [fields?.provider ?? config.defaults.provider ?? execution?.model ?? []].flat();
  const provider = first.replace(/:.*/s, "");
  const type = config.providers[provider]?.type ?? provider;
  return type === "anthropic" || type === "claude_max" ? model.toLowerCase() : undefined;
}
