/** What the store holds. Times are milliseconds since 1970. */

import type { Limit } from "./budget.ts";
import type { Chat } from "./channels.ts";
import type { Image, StopReason } from "./conversation.ts";
import type { Definition, MessageType, Priority, PromptFiles, Spec } from "./definition.ts";
import type { ScriptProgress } from "./workflow.ts";

export type IdleStatus = "registered" | "active" | "completed" | "error" | "stopped";
export type AgentStatus = IdleStatus | "running" | "waiting";

export interface Agent {
  id: string;
  parent_id: string;
  /** From its top-level agent down to its parent. */
  ancestors: string[];
  spec: Spec;
  files: PromptFiles;
  /** The agents that wrote or edited it. With none, it is the owner's own. */
  authors: string[];
  /** The workspace of its last author, which it may not leave. */
  granted: string | null;
  one_shot: boolean;
  /** Whether it is offered as a tool. */
  exposed: boolean;
  /** Its status when no execution is open. */
  idle: IdleStatus;
  status: AgentStatus;
  /** Its parent's conversation in which it was created. What it sends up unasked goes there. */
  created_in: string | null;
  file: string | null;
  /** False while that file is missing. */
  has_file: boolean;
  /** The execution that holds its last good output. */
  output_execution: string | null;
  /** A hash of how its last execution ended. */
  last_outcome: string | null;
  /** How many of its executions in a row have failed with nobody watching. */
  failures: number;
  /** Hashes of its steps' texts in its last successful run, by index. */
  seen: Record<string, string>;
  created_by: string;
  created_at: number;
  defined_at: number;
  active_at: number;
}

/** One thread of a cognitive agent. Its executions take turns, and those of different conversations run side by side. */
export interface Conversation {
  /** Its agent's id, then `#` and a count. */
  id: string;
  agent_id: string;
  /** With one, it is reached only by its name or id. */
  name: string | null;
  /** The guest that it serves. Each guest has names of their own. */
  guest: string | null;
  title: string;
  /** The folder that it began in, or null for its agent's default workspace. */
  cwd: string | null;
  /** It began for one trigger, and is reached only by its id. */
  is_fresh: boolean;
  /** A removed one stays, unseen, for as long as a fork reads its entries. */
  state: "current" | "archived" | "removed";
  /** A fork's history begins with its source's entries that have ids below `fork_at`. */
  forked_from: string | null;
  fork_at: number | null;
  /** The id of the last message that came to it, which says which one is the latest. A new fork has none. */
  last_message: number | null;
  /** The chat on a channel that its answers go back to. */
  chat: Chat | null;
  created_at: number;
  active_at: number;
}

/** Where a piece of work came from. It passes from each execution to the messages that it sends, and on. */
export interface Provenance {
  origin: "owner" | "guest" | "timer" | "webhook" | "forward" | "agent";
  /** The execution that the owner, a timer or a webhook started. */
  run_id?: string;
  hops: number;
  /** A webhook had a part in it, or else only `pasted` text: what the owner forwarded or quoted in a chat. */
  untrusted?: boolean | "pasted";
  /** It began with `owner.forward_to`, so nothing that it sends to the owner is forwarded again. */
  forwarded?: boolean;
  /** It began with a reminder, so its result is never routine. */
  reminded?: boolean;
  /** The guest that it is done for. Such work reaches nothing outside its conversation and the agents that it starts. */
  guest?: string | undefined;
  /** It is part of a run that makes a plan. Such work changes no file and no lasting agent. */
  read_only?: true | undefined;
  /** On a message, where the owner typed it. On an execution, the folder that its children inherit. */
  cwd?: string | undefined;
}

/** What is known of one message alone, and does not pass on to the work that it causes. */
export interface Marks {
  /** Its data is the output of a pipeline's step. */
  is_output?: boolean | undefined;
  /** How many of its characters the owner typed, where the rest were piped in. */
  typed?: number | undefined;
  /** It begins a run that the owner or a program waits for, with what a program gave for that. */
  run?: { schema?: Record<string, unknown> | undefined; context?: unknown } | undefined;
}

/** A file that came with a message. Rows have only its `hash`, by which its content is stored once. */
export interface Attachment {
  name: string;
  media_type: string;
  hash: string;
  size: number;
  pages?: number | undefined;
  /** A PDF goes to the model as its text, since its pages would not fit in the window. */
  as_text?: boolean | undefined;
  /** The content, once it has been looked up: an image has `base64`, a text file `text`, and a PDF both. */
  base64?: string | undefined;
  text?: string | undefined;
}

export type ClosedStatus = "completed" | "failed" | "killed";
export type ExecutionStatus = "queued" | "running" | "waiting" | ClosedStatus;

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
  /** Leaves out calls to models with no known price. */
  cost_usd: number;
}

/** What each kind of work gives. One key tells each kind from the others: `text`, `stdout`, `message_id` or `source`. */
type Outputs =
  | { text: string; usage: Usage; model?: string; stop_reason?: StopReason }
  | { text: string }
  | { stdout: string; stderr: string; exit_code: number }
  | { target: string; message_id: number; posted_at: string }
  | { source: string; data: Output | null; execution_id: string; timestamp?: string };

/** Lets each key be read from any member of a union, as undefined where that member lacks it. */
type Readable<Union, All = Union> = Union extends unknown
  ? Union & { [Key in Exclude<All extends unknown ? keyof All : never, keyof Union>]?: undefined }
  : never;

/** The result of an execution or a step. `value` is the JSON that matched its schema, or that a script returned. */
export type Output = Readable<Outputs> & { value?: unknown; worktree?: WorktreeState };

/** How many there are of something, and the first few. */
export interface Sample {
  count: number;
  first: string[];
}

export interface WorktreeState {
  /** What merging the branch would bring to the base: the commits' subjects, the newest first. */
  commits: Sample;
  /** Commits that such a merge would miss, as they were made after leaving the branch. */
  commits_off_branch: Sample;
  /** Paths that are changed, staged, deleted or untracked. Ignored files and submodules do not count. */
  uncommitted: Sample;
}

export interface Link {
  id: string;
  agent_id: string;
}

export interface Place {
  root: string;
  /** For a git worktree, the folder whose HEAD it starts from. */
  base?: string;
  /** Its author's workspace, which it may not leave. */
  granted?: string;
}

export interface ScriptResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  timedOut: boolean;
  cut: boolean;
  blockedHosts: string[];
}

/** What an execution is in the middle of. Between two calls or steps, it is in none of these. */
export type Activity =
  /** A tool call or script has begun, and its result is not yet stored. */
  | { is: "in_flight" }
  /** A call or step waits for another execution, or for a time. */
  | { is: "following"; execution_id?: string | undefined; until?: number | undefined }
  /** A result is kept back while the owner is asked about the hosts that its call could not reach. */
  | { is: "held"; text: string; isError?: boolean | undefined; hosts: string[] }
  /** A call has ended, and its result is kept back while its `after_tool` hooks run. */
  | { is: "checking"; output: { text: string; isError?: boolean; images?: Image[]; links?: string[] } }
  /** The same for a script. */
  | { is: "checking_script"; result: ScriptResult }
  /** It has failed, and is to be tried again. */
  | { is: "restarting"; at: number; error: string };

/** A command that goes on after its call. A job holds its execution open, and a server ends with it. */
export interface BackgroundCommand {
  id: number;
  kind: "job" | "server";
  /** The start of it. */
  command: string;
}

/** What a worker must know, beyond the transcript, to go on from where the last one stopped. */
export interface Progress {
  /** What had streamed of a reply when the execution was ended. */
  cut_off?: string;
  activity?: Activity | undefined;
  /** The execution only compacts its conversation. `focus` is what the owner wants the notes to keep. */
  compact?: { focus?: string | undefined } | undefined;
  /** Those whose end it has not been told of. Never an empty list. */
  background?: BackgroundCommand[] | undefined;
  /** The id of the last one that it started. */
  last_background?: number | undefined;
  /** The index of the pipeline step that has begun. */
  step?: number;
  /** Set while that step is a `code` step whose script has begun. */
  script?: ScriptProgress | undefined;
  /** Hashes of the texts that have got past `stop_if: unchanged`, by index. */
  changed?: Record<string, string>;
  /** Model calls since it last settled or waited. */
  turns?: number;
  last_turn_at?: number;
  /** Times that the model was asked to mend its answer. */
  repairs?: number;
  /** Times that a `before_finish` hook has sent it back to work. */
  refusals?: number;
  /** The id of the last reply that went to its chat. */
  relayed?: number;
  /** Crashes in a row with the same call or step in flight. */
  crashes?: number;
  /** The host was stopped on purpose, which is no crash. */
  suspended?: boolean;
  /** When it was woken, until a worker takes it on. */
  woken_at?: number;
  /** How many runs of its agent's schedule were skipped while it waited for the owner. */
  skipped?: number;
  /** When it last checked in on its children, and how many times in a row they had done nothing since. */
  check_ins?: { at: number; count: number };
  /** When the failures that `restart` has forgiven happened. */
  failures?: number[];
}

export interface Execution {
  id: string;
  agent_id: string;
  status: ExecutionStatus;
  /** Goes up with each worker that takes it on. Only the newest may commit. */
  epoch: number;
  definition: Definition;
  authors: string[];
  place: Place;
  /** The id of its conversation. A pipeline has none, and has its own id here. */
  conversation: string;
  /** A pipeline's run, or the first of a fresh conversation. Its agent's `concurrency` limits how many of them work at once. */
  pooled: boolean;
  /** JSON for the program's own tools. No model sees it. */
  context: unknown;
  /** The execution that waits for this one, and takes it along when it ends. */
  started_by: string | null;
  /** Those above it by `started_by`, from the top down. */
  lineage: Link[];
  /** The agents whose spend this counts as, its own first. */
  payers: string[];
  /** Its own budgets per execution, and those of its lineage. */
  limits: Limit[];
  origin: Provenance["origin"];
  provenance: Provenance;
  /** The owner is waiting for the result. */
  attended: boolean;
  /** The newest message that was there when it started. */
  opened_by: number;
  progress: Progress;
  used_model: boolean;
  /** The provider and model that replied last, as `provider:model`. */
  model: string | null;
  output: Output | null;
  error: string | null;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
}

export interface Message {
  id: number;
  /** Its reader: an agent, or the owner. */
  agent_id: string;
  /** An agent's id, the owner's, or one of `SOURCES`. */
  source: string;
  source_execution: string | null;
  kind: "post" | "notice" | "heartbeat" | "tick" | "check_in" | "approval" | "alarm" | "job";
  type: MessageType;
  priority: Priority;
  content: string;
  data: unknown;
  attachments: Attachment[];
  /** Of its content and data. */
  bytes: number;
  provenance: Provenance & Marks;
  /** The conversation that it is for. With none, it is for whichever of the owner's runs next. */
  conversation: string | null;
  /** The execution that has read it, or will. */
  execution_id: string | null;
  /** It may be read, but starts no execution. */
  quiet: boolean;
  is_read: boolean;
  created_at: number;
}

/** Senders that are not agents. No id has brackets, so no agent can pass for one. */
export const SOURCES = {
  timer: "(timer)",
  webhook: "(webhook)",
  guest: "(guest)",
  job: "(job)",
  runtime: "(atn)",
} as const;

/** The data of a notice. For an execution in a git worktree, it has a `WorktreeReport` too. */
export interface Notice {
  type: "child_completed" | "child_error";
  child_id: string;
  status: ExecutionStatus;
  result_preview?: string;
  error?: string;
  branch?: string;
}

export interface Approval {
  id: number;
  agent_id: string;
  execution_id: string;
  run_id: string;
  /** Tells this call or step from the execution's others. */
  subject: string;
  tool: string;
  input: unknown;
  /** Set if the question is whether it may reach these hosts. */
  hosts: string[] | null;
  /** Why the owner is asked. */
  why: string;
  status: "pending" | "approved" | "denied" | "cancelled";
  /** Whether a yes holds for the rest of the run. */
  for_run: boolean;
  /** What the owner gave as the reason for a no, or as the answer to a question. */
  reason: string | null;
  created_at: number;
}

/** A message that is posted later. Its timer says when. */
export interface Reminder extends Pick<Message, "id" | "agent_id" | "source" | "conversation" | "created_at"> {
  preview: string;
  /** It is for a time of day, and not for a time after it was set. */
  is_fixed: boolean;
  message: Pick<Message, "source_execution" | "type" | "priority" | "content" | "data" | "attachments" | "provenance">;
}

export interface Timer {
  kind: "schedule" | "heartbeat" | "removal" | "kill" | "timeout" | "wake" | "check_in" | "expiry" | "reminder";
  /** An agent's id for the first four, and an execution's for the next three. */
  subject: string;
  due: number;
}

/** Work on files, noted in the transaction that calls for it and done after. Each is safe to repeat. */
export type FileTask =
  | { type: "write_file"; agent_id: string }
  | { type: "clear_away"; agent_id: string; file: string | null; worktree: boolean; others?: string[] };
