/** How requests are changed for a provider that has refused them as they were. A reply records those that it took. */

/** What a server needs of every request, whatever the conversation. */
export interface Quirks {
  /** A short reply stands between a tool's result and a user's message. */
  alternate_roles?: boolean;
  /** The output cap goes by the other of its two names, `max_tokens` and `max_completion_tokens`. */
  other_cap_name?: boolean;
  /** Every reply has a `reasoning_content`, even an empty one; or, where that is the default, not. */
  other_reasoning_rule?: boolean;
  /** The stream is not asked to end with its token counts. */
  no_usage?: boolean;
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

/** In place of an entry's id: for all entries, also those to come. */
export const ALWAYS = Number.MAX_SAFE_INTEGER;

const HOUR = 3_600_000;

/**
 * Limits are raised and servers are mended, so what was learnt about one is learnt afresh after a day. What costs the
 * cache or the model's thinking goes after an hour, as one stray error can teach it.
 */
export function stillValid(repairs: Repairs, now: number): Repairs {
  const age = Math.abs(now - (repairs.found_at ?? now));
  if (age < HOUR) return repairs;
  const { no_options: _, plain: __, ...cheap } = repairs;
  if (cheap.no_thinking_until === ALWAYS) cheap.no_thinking_until = undefined;
  if (age < 24 * HOUR) return cheap;
  const { no_thinking_until, no_images_until, as_text_until, left_out } = cheap;
  return { no_thinking_until, no_images_until, as_text_until, left_out };
}
