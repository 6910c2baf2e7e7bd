/** How requests are changed for a provider that has refused them as they were. A reply records those that it took. */

/** What a server needs of every request, whatever the conversation. */
export interface Quirks {
  /** A short reply stands between a tool's result and a user's message. */
  alternate_roles?: boolean;
  /** The output cap goes by the other of its two names, `max_tokens` and `max_completion_tokens`. */
  other_cap_name?: boolean;
  /** Every reply has a `reasoning_content`, even an empty one; or, where that is the default, not. */
  other_reasoning_rule?: boolean;
  /** No temperature, reasoning effort or hints for the cache. */
  no_options?: boolean;
  /** The system text is part of the first message, and the tools' schemas give only types and descriptions. */
  plain?: boolean;
}

/** What is changed in the history. The numbers are ids of entries, and later entries are sent as they are. */
export interface HistoryRepairs {
  no_thinking_until?: number;
  no_images_until?: number;
  /** Calls and their results are told as text. */
  as_text_until?: number;
  left_out?: number[];
}

export interface Repairs extends Quirks, HistoryRepairs {
  /** The most output tokens to ask for. */
  cap?: number;
  /** The context window, which is smaller than it was said to be. */
  window?: number;
  /** For one request only: excerpts stand in for the older part of the thread, which then fits in this many bytes. */
  shorten_to?: number;
  /** When the last of them was found. */
  found_at?: number;
}

/** Limits are raised and servers are mended, so what was learnt about one is learnt afresh after a day. */
const KEPT_MS = 24 * 3_600_000;

export function stillValid(repairs: Repairs, now: number): Repairs {
  if (repairs.found_at === undefined || Math.abs(now - repairs.found_at) < KEPT_MS) return repairs;
  const { no_thinking_until, no_images_until, as_text_until, left_out } = repairs;
  return { no_thinking_until, no_images_until, as_text_until, left_out };
}
