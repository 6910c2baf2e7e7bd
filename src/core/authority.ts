/** Authority only narrows. `narrow` says what an agent may do, at its creation, at each update and at every call. */
import { type Limit, limitsIn, nameOf } from "./budget.ts";
import { type Definition, hasCodeStep } from "./definition.ts";
import { expand, stepTools } from "./toolsets.ts";

export interface Authority {
  /** Names of tools, and ids of connectors, each of which stands for all its tools. */
  tools: string[];
  network: string[];
  readOnly: boolean;
}

export const NO_AUTHORITY: Authority = { tools: [], network: [], readOnly: true };

/** What a tool goes by in a list: its name, or for a connector's tool also the connector's id. */
export interface ToolIdentity {
  name: string;
  connector?: string | undefined;
}

/** What a definition asks for its models. `connectors` are the ids that are configured, and `ownTools` a program's. */
export function askedBy(definition: Definition, connectors: string[], ownTools: string[] = []): Authority {
  const { steps, agent_type, connector_ids = connectors, network = [] } = definition;
  const ofSteps = steps?.flatMap((step) => (step.type === "cognitive" ? stepTools(step.config) : [])) ?? [];
  const names = !steps || hasCodeStep(definition) ? [...definition.tools, ...ofSteps] : ofSteps;
  return {
    tools: expand(names, connector_ids, [...connectors, ...ownTools]),
    network,
    readOnly: agent_type === "explore" || agent_type === "review",
  };
}

/** The part of `asked` that lies within `ceiling`. */
export function narrow(asked: Authority, ceiling: Authority, connectors: string[]): Authority {
  const within = (names: string[], other: string[]) => names.filter((name) => lists(other, identify(name, connectors)));
  const reached = (hosts: string[], other: string[]) => hosts.filter((host) => other.some((by) => covers(by, host)));
  // Most children inherit their creator's lists as they are.
  const common = (some: string[], other: string[], part: typeof within) =>
    some.length === other.length && some.every((each, at) => each === other[at])
      ? some
      : [...new Set([...part(some, other), ...part(other, some)])];
  return {
    tools: common(asked.tools, ceiling.tools, within),
    network: common(asked.network, ceiling.network, reached),
    readOnly: asked.readOnly || ceiling.readOnly,
  };
}

export function lists(names: string[], { name, connector }: ToolIdentity): boolean {
  return names.includes(name) || (connector !== undefined && names.includes(connector));
}

/** Of the connectors `a` and `a_b`, the tool `mcp_a_b_c` is the second's. No tool of the first is named so. */
export function identify(name: string, connectors: string[]): ToolIdentity {
  if (!name.startsWith("mcp_")) return { name };
  const owners = connectors.filter((id) => name.startsWith(`mcp_${id}_`));
  return { name, connector: owners.sort((a, b) => b.length - a.length)[0] };
}

/** Whether every host that `other` stands for is one that `pattern` stands for. */
export function covers(pattern: string, other: string): boolean {
  const split = (text: string) => /^(.*?)(?::(\d+))?$/s.exec(text.toLowerCase()) ?? [];
  const [, host = "", port] = split(pattern);
  const [, otherHost = "", otherPort] = split(other);
  if (port && port !== otherPort) return false;
  return host === otherHost || (host.startsWith("*.") && otherHost.endsWith(host.slice(1)));
}

/** The tools that steps other than cognitive ones count as. */
export const STEP_COUNTS_AS = {
  script: "bash",
  message: "post_message",
  pull: "get_output",
  collect: "get_output",
  code: "create_agent",
} as const;

/** What a definition asks for beyond its author's authority and budgets, in words. */
export function excess(
  definition: Definition,
  ceiling: Authority,
  budgets: Limit[],
  connectors: string[],
  ownTools: string[] = [],
): string[] {
  const asked = askedBy(definition, connectors, ownTools);
  const steps = definition.steps ?? [];
  asked.tools.push(...steps.flatMap(({ type }) => (type === "cognitive" ? [] : [STEP_COUNTS_AS[type]])));
  const granted = narrow(asked, ceiling, connectors);
  const tools = [...new Set(asked.tools)].filter((name) => !granted.tools.includes(name));
  const hosts = asked.network.filter((host) => !granted.network.includes(host));
  const writes =
    definition.agent_type === "implement" || definition.tools.some((name) => /^(write|edit)_file$/.test(name));
  const dearer = limitsIn(definition.budgets, "").flatMap(({ key, period, amount }) =>
    budgets.filter((limit) => limit.key === key && limit.period === period && limit.amount < amount),
  );
  const script =
    tools.includes("bash") && steps.some(({ type }) => type === "script") ? " (a script counts as bash)" : "";
  return [
    ...(tools.length ? [`the tools ${tools.join(", ")}${script}`] : []),
    ...(hosts.length ? [`the hosts ${hosts.join(", ")}`] : []),
    ...(writes && ceiling.readOnly ? ["the right to write"] : []),
    ...dearer.map((limit) => `more than ${nameOf(limit)}`),
  ];
}
