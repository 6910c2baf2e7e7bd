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
  "run_workflow",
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

/** A program's own tool or a connector may have one of these names, which then means that and not ATN's. */
const GIVE_WAY = ["memory", ...MEMORY, "ask_owner", "cancel_reminder", "run_workflow", "web_search"];

/** A `tools` list holds connectors and a program's own tools beside ATN's tools and sets, so none can have such a name. */
export function isToolName(name: string): boolean {
  return !GIVE_WAY.includes(name) && (name === "connectors" || TOOL_SETS.has(name) || setsOf(name).length > 0);
}

/**
 * Replaces each set with its tools, and `connectors` with the connectors' ids. `taken` are the names of connectors and
 * of a program's own tools. No set holds those, or `atn_core` would grant a program's own `run_workflow`.
 */
export function expand(names: string[], connectorIds: string[], taken = connectorIds): string[] {
  const isFree = (name: string) => !taken.includes(name);
  const expanded: string[] = [];
  for (const name of names) {
    const set = name === "connectors" ? connectorIds : isFree(name) && TOOL_SETS.get(name)?.filter(isFree);
    expanded.push(...(set || [name]));
  }
  return expanded;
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
