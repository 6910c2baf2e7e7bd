/** Replies as they stream, before they are stored. */
import type { AtnEvent } from "../api/types.ts";

export interface Draft {
  agent_id: string;
  execution_id: string;
  since: string;
  text: string;
  thinking: string;
  /** Why the call has not begun. */
  paused?: string;
}

/** By execution. */
export type Drafts = Map<string, Draft>;

const ENDS = /^(model\.(completed|retried)|execution\.|conversation\.compacted|tool\.started)/;

/** Returns the draft that the event has ended, if its text is now stored. */
export function applyTo(drafts: Drafts, { type, at, agent_id, execution_id, data }: AtnEvent): Draft | undefined {
  if (!execution_id) return undefined;
  const blank = { agent_id, execution_id, since: at, text: "", thinking: "" };
  const before = drafts.get(execution_id);
  if (type === "model.started") drafts.set(execution_id, blank);
  else if (type === "model.paused") drafts.set(execution_id, { ...blank, paused: data.reason });
  else if (type === "model.delta" && (data.type === "text" || data.type === "thinking")) {
    // With no draft yet, the stream was joined in the middle of a reply.
    const draft = before ?? { ...blank, [data.type]: "…" };
    drafts.set(execution_id, { ...draft, [data.type]: draft[data.type] + data.text });
  } else if (ENDS.test(type)) drafts.delete(execution_id);
  return type === "model.completed" || type === "execution.killed" ? before : undefined;
}
