export type StoredEventType =
  | `agent.${"created" | "updated" | "status" | "completed" | "removed"}`
  | `execution.${"started" | "completed" | "failed" | "killed" | "woken" | "recovered" | "restarted"}`
  | `step.${"started" | "completed" | "failed"}`
  | `model.${"completed" | "retried" | "failed"}`
  | `tool.${"started" | "completed"}`
  | `conversation.${"compacted" | "reset"}`
  | `message.${"posted" | "read"}`
  | `approval.${"requested" | "answered"}`
  | `budget.${"exceeded" | "unpriced"}`
  | "files.checked"
  | "heartbeat.sent"
  | "schedule.triggered";

/** These go only to whoever is listening at the time. */
export type LiveEventType = "model.started" | "model.delta" | "model.paused";

interface Happening<Type> {
  type: Type;
  /** In ISO 8601. */
  at: string;
  agent_id: string;
  execution_id: string | null;
  data: Record<string, unknown>;
}

export type StoredEvent = Happening<StoredEventType> & { id: number };
export type LiveEvent = Happening<LiveEventType> & { id: null };
/** Something that happened. A stored one has an `id` to go on from; a live one, such as streamed text, has none. */
export type AtnEvent = StoredEvent | LiveEvent;
