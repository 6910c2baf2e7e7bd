/** Which of an agent's conversations a message goes to, when it names none. */
import { type Definition, OWNER } from "./definition.ts";
import type { Agent, Execution, Marks, Message } from "./records.ts";
import { fingerprint } from "./text.ts";

export type Sender =
  /** `cwd` is where they typed it. A run stays in that folder, where a plain message may follow the agent elsewhere. */
  | { is: "owner"; cwd: string | undefined; isRun: boolean }
  /** An execution above the agent, which hands on its own folder. */
  | { is: "starter"; cwd: string | undefined }
  | { is: "heartbeat" }
  /** A timer, a webhook, another tree, or a descendant whose work no conversation started. */
  | { is: "other" };

export interface Destination {
  /** Where to look, in order: for the latest unnamed conversation in `folder`, or for the latest anywhere. */
  look: ("folder" | "anywhere")[];
  /** Where a new conversation, or a pipeline, works. Null is the agent's default workspace. */
  folder: string | null;
}

export function destinationOf(agent: Pick<Agent, "spec" | "parent_id" | "granted">, sender: Sender): Destination {
  const { workspace, schedule } = agent.spec;
  const isOwnFolder = schedule !== undefined || agent.parent_id !== OWNER;
  const ignoresTyped = sender.is === "owner" && isOwnFolder && workspace !== "worktree";
  const folder = ("cwd" in sender && !ignoresTyped && sender.cwd) || null;

  // Every conversation of such an agent works in the same place.
  if (workspace || agent.granted) return { look: ["anywhere"], folder };
  if (sender.is === "heartbeat" || (sender.is === "owner" && !folder)) return { look: ["anywhere"], folder };
  return { look: sender.is === "owner" && !sender.isRun ? ["folder", "anywhere"] : ["folder"], folder };
}

/** Whether a message that names no conversation goes on with none: it is for a pipeline, or begins a fresh one. */
export function isPooled({ mode, conversation }: Definition, origin: Message["provenance"]["origin"]): boolean {
  return mode === "pipeline" || conversation === "fresh" || origin === "webhook";
}

/** Whether a message needs an execution of its own, even where one is open. */
export function standsAlone({ type, provenance }: Pick<Message, "type" | "provenance">, pooled: boolean): boolean {
  return provenance.origin === "timer" || (pooled && type === "trigger");
}

/** Whether an execution reads only what was sent for it, and leaves nothing to the agent's next one. */
export function keepsToItself({ pooled, origin, provenance }: Execution): boolean {
  return pooled && (origin === "webhook" || provenance.guest !== undefined);
}

/** Whether a message may be added to an open execution. A run, or an execution above, says what it `needs` of that one. */
export function canJoin(open: Execution, needs: Marks["run"]): boolean {
  if (keepsToItself(open) || open.progress.compact) return false;
  if (!needs) return true;
  const isSame = (a: unknown, b: unknown) => fingerprint([a]) === fingerprint([b]);
  return isSame(needs.context, open.context) && isSame(needs.schema, open.definition.output_schema);
}

/** Read-only work never steers an execution that may write, and new work that may write waits for one that may not. */
export function hasSameRights(open: Execution, { provenance }: Message, isNewWork: boolean): boolean {
  return provenance.read_only ? Boolean(open.provenance.read_only) : !(isNewWork && open.provenance.read_only);
}

/** Whether this has the form of an id of the agent's conversations. Format 1 gave fresh ones their executions' ids. */
export function isConversationId(agentId: string, text: string): boolean {
  return text.startsWith(agentId) && /^[#@]\d+$/.test(text.slice(agentId.length));
}
