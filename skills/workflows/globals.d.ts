/** The globals of a `code` step's script. For an editor: `/// <reference types="atn/workflow" />`. */

/** Seconds, or an interval such as `"30s"` or `"1h30m"`. */
type AgentDuration = number | string;

/** Any field of `create_agent`. These are the usual ones. */
interface AgentFields {
  id?: string;
  name?: string;
  system_prompt?: string;
  /** A built-in role, or the name of an agent type. */
  agent_type?: "general" | "explore" | "implement" | "research" | "debug" | "review" | (string & {});
  /** By default, and at most, the pipeline's. */
  tools?: string[];
  provider?: string | string[];
  model?: string;
  reasoning?: "none" | "low" | "medium" | "high";
  max_turns?: number;
  timeout?: AgentDuration;
  budgets?: Record<string, number | { limit: number; period?: "hourly" | "daily" | "weekly" | "monthly" }>;
  /** A folder, or `"worktree"`. */
  workspace?: string;
  network?: string[];
  /** A JSON Schema. */
  output_schema?: object;
  [field: string]: unknown;
}

/** What `agent` rejects with. */
interface AgentError extends Error {
  /** The child that failed. One that was refused has no id. */
  agent_id?: string;
}

/** JSON whose shape only the script knows. */
type AgentJson = ReturnType<JSON["parse"]>;

/** Starts a child, and gives the value that matched its schema. Rejects if it is refused or fails. */
declare function agent<Value = AgentJson>(
  prompt: string,
  fields: AgentFields & { output_schema: object },
): Promise<Value>;
/** Starts a child, and gives its whole text. Rejects if it is refused or fails. */
declare function agent(prompt: string, fields?: AgentFields): Promise<string>;

/** Results in order, with at most `concurrency` at work: 16 by default. After an error it starts no more. */
declare function map<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item, index: number) => Result,
  options?: { concurrency?: number },
): Promise<Awaited<Result>[]>;

/** A wait that outlasts a restart. */
declare function sleep(duration: AgentDuration): Promise<void>;

/** A line of progress for the owner. */
declare function log(...values: unknown[]): void;

/** The trigger's `data`, or null. */
declare const input: AgentJson;

/** The trigger's text. */
declare const message: string;

/** The previous step's text. */
declare const prev: string;
