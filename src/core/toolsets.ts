/** The names that a `tools` or `approve` list may hold, and what each stands for. */
import type { StepConfig } from "./definition.ts";

const SDK_BUILTIN = [
  "bash",
  "read_file",
  "write_file",
  "edit_file",
  "list_directory",
  "search_files",
  "web_fetch",
  "load_skill",
];

const ATN_CORE = [
  "create_agent",
  "post_message",
  "await_agent",
  "get_agent",
  "get_output",
  "get_snapshot",
  "kill_agent",
  "cancel_reminder",
  "ask_owner",
];

const ATN_FULL = [
  ...ATN_CORE,
  "update_agent",
  "remove_agent",
  "activate_agent",
  "deactivate_agent",
  "trigger_run",
  "reset_conversation",
  "get_history",
  "get_transcript",
  "get_usage",
  "list_tools",
];

export const MEMORY = ["remember", "recall", "forget"];

export const TOOL_SETS: ReadonlyMap<string, string[]> = new Map([
  ["sdk_builtin", SDK_BUILTIN],
  ["atn_core", ATN_CORE],
  ["memory", MEMORY],
  ["atn_full", [...ATN_FULL, ...MEMORY]],
]);

/** The sets that a built-in tool is in. */
export function setsOf(name: string): string[] {
  return [...TOOL_SETS].flatMap(([set, names]) => (names.includes(name) ? [set] : []));
}

/** A `tools` list holds connectors beside tools and sets, so no connector can have such a name. */
export function isToolName(name: string): boolean {
  // A well-known MCP server is called that. Where a connector has the name, it means the connector.
  if (name === "memory") return false;
  return name === "connectors" || TOOL_SETS.has(name) || setsOf(name).length > 0;
}

/** Replaces each set with its tools, and `connectors` with the connectors' ids. */
export function expand(names: string[], connectorIds: string[]): string[] {
  return names.flatMap((name) => {
    if (name === "connectors") return connectorIds;
    return connectorIds.includes(name) ? [name] : (TOOL_SETS.get(name) ?? [name]);
  });
}

/** What a child gets of its creator's tools, unless it is given a list. */
export function inherited(names: string[]): string[] {
  const narrowed = names.map((name) => (name === "atn_full" ? "atn_core" : name));
  return [...new Set(narrowed)].filter((name) => ATN_CORE.includes(name) || !ATN_FULL.includes(name));
}

/** Work for a guest has no tool that shows or changes the fleet, or speaks to the owner. */
export function servesGuests(name: string): boolean {
  return name !== "get_snapshot" && name !== "ask_owner" && (ATN_CORE.includes(name) || !ATN_FULL.includes(name));
}

const FLEET_READS = ["get_history", "get_transcript", "get_usage", "list_tools"];

/** A read-only run has no tool that changes the fleet, and no pipeline, whose scripts may be unconfined. */
export function servesPlans(name: string): boolean {
  const changesFleet = ATN_FULL.includes(name) && !ATN_CORE.includes(name) && !FLEET_READS.includes(name);
  return !changesFleet && !name.startsWith("pipeline_");
}

export function stepTools({ tools = [], tool_executors }: StepConfig<"cognitive">): string[] {
  return tool_executors ? [...tools, tool_executors === "atn" ? "atn_core" : "atn_full"] : tools;
}

export function pipelineTool(agentId: string): string {
  return `pipeline_${agentId.replaceAll(".", "_")}`.slice(0, 64);
}
