/** Everything that happens, with the data of each type. docs/api.md says when. */
import type { StopReason, Tokens } from "./conversation.ts";
import type { Definition, MessageType, Period, Priority, Step } from "./definition.ts";
import type { AgentStatus, Approval, Message, Provenance } from "./records.ts";

type Nothing = Record<never, never>;

interface Ended {
  duration_ms: number | null;
  run_id: string;
  started_by: string | null;
  mode: Definition["mode"];
}

interface OfStep {
  index: number;
  type: Step["type"];
  name?: string | undefined;
}

interface OfModel {
  provider: string;
  model: string;
}

/** How long a model call waited to begin, and what for most of that time. */
export interface Delay {
  reason: "slot" | "budget" | "provider";
  ms: number;
}

interface FailedCall extends OfModel {
  delay?: Delay | undefined;
  fault: string;
  error: string;
  duration_ms: number;
}

export interface StoredEventData {
  "agent.created": { parent_id: string; title: string; status: AgentStatus };
  "agent.updated": { parent_id: string; title: string };
  "agent.status": { status: AgentStatus; reason?: string | undefined };
  "agent.completed": Nothing;
  "agent.removed": Nothing;
  "files.checked": { errors: number };
  "execution.started": { origin: Provenance["origin"]; started_by: string | null; conversation: string | null };
  "execution.completed": Ended & { preview: string };
  "execution.failed": Ended & { error: string };
  /** `call_ms` is for how long a model call had been in flight, or null if none was. */
  "execution.killed": Ended & { error: string; call_ms?: number | null };
  "execution.waiting": { reason: string };
  "execution.woken": { delay_ms: number };
  "execution.recovered": { after: "crash" | "stop" };
  "execution.restarted": { error: string; delay_ms: number };
  "step.started": OfStep;
  "step.completed": OfStep & { preview: string };
  "step.failed": OfStep & { error: string };
  "script.logged": { text: string };
  "script.progress": { running: number; completed: number; failed: number; cpu_ms: number };
  "model.completed": OfModel & {
    stop: StopReason;
    tokens: Tokens;
    cost_usd: number | null;
    entry_id?: number | undefined;
    context_window: number;
    duration_ms: number;
    delay?: Delay | undefined;
  };
  "model.interrupted": { characters: number };
  "model.retried": FailedCall & { repair?: string | undefined; next_provider: string };
  "model.failed": FailedCall;
  "tool.started": { call_id: string; name: string; input: string };
  "tool.completed": { call_id: string; name: string; is_error: boolean; entry_id: number; preview: string };
  "conversation.compacted": { entries: number };
  "conversation.reset": { archived: string; conversation: string };
  "conversation.renamed": { conversation: string };
  "conversation.forked": { conversation: string; source: string };
  "conversation.removed": { conversation: string };
  "message.posted": Pick<Message, "source" | "source_execution" | "kind"> & {
    message_id: number;
    message_type: MessageType;
    priority: Priority;
    delivery: "started" | "joined" | "waits" | "kept";
    preview: string;
  };
  "message.read": { message_ids: number[] };
  "approval.requested": { approval_id: number } & Pick<Approval, "tool" | "input" | "hosts" | "why">;
  "approval.answered": { approval_id: number; status: Approval["status"]; for_run?: boolean; reason?: string | null };
  "budget.exceeded": {
    holder: string;
    key: string;
    period: Period | "execution";
    limit: number;
    spent: number;
    error: string;
  };
  "budget.changed": Nothing;
  "budget.unpriced": OfModel & { warning: string };
  "heartbeat.sent": { status: AgentStatus };
  "schedule.triggered": { skipped: boolean };
}

/** These go only to whoever is listening at the time. */
export interface LiveEventData {
  "model.started": OfModel;
  /** A piece of the reply's text, of the model's thinking, or of a tool call. */
  "model.delta": { type: "text" | "thinking" | "call"; text: string };
  "model.paused": { reason: string; until?: string | undefined };
}

type EventsOf<Data, Id> = {
  [Type in keyof Data]: {
    id: Id;
    type: Type;
    /** In ISO 8601. */
    at: string;
    agent_id: string;
    execution_id: string | null;
    data: Data[Type];
  };
}[keyof Data];

/** The events of these types. */
export type EventOf<Type extends AtnEvent["type"]> = Extract<AtnEvent, { type: Type }>;

export type StoredEvent = EventsOf<StoredEventData, number>;
export type LiveEvent = EventsOf<LiveEventData, null>;
/** Something that happened. A stored one has an `id` to go on from; a live one, such as streamed text, has none. */
export type AtnEvent = StoredEvent | LiveEvent;
