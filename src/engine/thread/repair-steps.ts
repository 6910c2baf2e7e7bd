/** The ways in which a refused request can be changed, in the order that they are tried: the least harmful first. */
import { ALWAYS, type Repairs } from "../../core/repairs.ts";

/** What is known of the request that was refused. */
export interface RefusedRequest {
  /** Tokens of input, and the part of them that is the thread and not the system text or the tools. */
  input: number;
  threadTokens: number;
  cap: number;
  window: number;
  /** The id of the thread's newest entry. */
  newest: number;
  /** The id of the newest reply whose thinking has gone back to the server in a request that it answered. */
  thinkingAccepted: number;
  /** The messages and results that no request has got through with, but for the execution's own messages. */
  neverAccepted: number[];
  has: Record<"userAfterResult" | "thinking" | "options" | "images" | "replies" | "dialects", boolean>;
  canCompactTo(window: number): boolean;
}

export interface RepairStep {
  /** Completes "Trying again …". */
  name: string;
  /** An error that matches brings the step forward. It is tried without one too. */
  hint?: RegExp | undefined;
  /** It is tried only for an error that matches its hint. */
  needsHint?: boolean;
  /** It can make a good request bad, so it is taken back unless it helps. */
  isGuess?: boolean;
  /** What to add to the repairs that are being tried. Nothing if it would not change the request. */
  change(request: RefusedRequest, repairs: Repairs): Repairs | false;
  /** What to remember if it works, where that is not the change itself. */
  lesson?(change: Repairs, request: RefusedRequest): Repairs;
}

const LEAST_CAP = 512;
/** A thread that is smaller than this is not what makes a request too long. */
const SHORT_THREAD = 2000;

const alternateRoles: RepairStep = {
  name: "with roles that alternate",
  hint: /\brole/i,
  change: ({ has }, { alternate_roles }) => has.userAfterResult && !alternate_roles && { alternate_roles: true },
};

const noThinking: RepairStep = {
  name: "without earlier thinking",
  hint: /signature|thinking|thought|encrypted|reasoning(_content|_details|'? item|' is)/i,
  // If none has got through since this was last needed, the server takes no thinking at all.
  change: ({ has, newest, thinkingAccepted }, { no_thinking_until: before }) =>
    has.thinking && { no_thinking_until: before && thinkingAccepted <= before ? ALWAYS : newest },
};

const noOptions: RepairStep = {
  name: "without optional settings",
  hint: /temperature|effort|cache|support think/i,
  change: ({ has }, { no_options }) => has.options && !no_options && { no_options: true },
};

/** Without counts a call is charged by estimate, so this is not given up on a guess. */
const noUsage: RepairStep = {
  name: "without asking for token counts",
  hint: /stream_options|include_usage/i,
  needsHint: true,
  change: ({ has }, { no_usage }) => has.dialects && !no_usage && { no_usage: true },
};

function lowerCap({ cap }: RefusedRequest, repairs: Repairs): Repairs | false {
  const now = Math.min(cap, repairs.cap ?? cap);
  return now >= 2 * LEAST_CAP && { cap: now > 16_384 ? 8192 : Math.floor(now / 2) };
}

const smallerCap = (): RepairStep => ({
  name: "with a lower output cap",
  hint: /max_?(new_|completion_|output_?)?tokens|output tokens/i,
  change: lowerCap,
});

const noImages: RepairStep = {
  name: "without images",
  hint: /image|vision|multimodal|payload|request_too_large|entity too large|maximum size/i,
  change: ({ has, newest }) => has.images && { no_images_until: newest },
};

/** It comes after a lower cap, as a server that ignores the other name would seem mended, and have no cap at all. */
const otherCapName: RepairStep = {
  name: "with the output cap under its other name",
  hint: /(unsupported|unknown|unrecognized|extra)\b.{0,60}max_(completion_)?tokens|max_completion_tokens\W* instead/i,
  isGuess: true,
  change: ({ has }, { other_cap_name }) => has.dialects && { other_cap_name: !other_cap_name },
};

const otherReasoningRule: RepairStep = {
  name: "with reasoning_content on every reply, or on none that lacks it",
  hint: /reasoning_content/i,
  isGuess: true,
  change: ({ has }, { other_reasoning_rule }) =>
    has.dialects && has.replies && { other_reasoning_rule: !other_reasoning_rule },
};

const plain: RepairStep = {
  name: "with plain roles and schemas",
  hint: /schema|grammar|system (role|message)|developer instruction/i,
  change: ({ newest }) => ({ plain: true, as_text_until: newest }),
};

const shorter = (share: number): RepairStep => ({
  name: "with a shorter thread",
  hint: /context|window|too (long|large|many)|length/i,
  change: ({ threadTokens }, { shorten_to }) =>
    (threadTokens > SHORT_THREAD || shorten_to !== undefined) && { shorten_to: Math.floor(3 * threadTokens * share) },
  // The next request compacts the thread properly.
  lesson: (_, { input, window }) => ({ window: Math.floor(0.9 * Math.min(input, window)) }),
});

const leaveOut: RepairStep = {
  name: "without what it has never accepted",
  change: ({ neverAccepted }, { left_out = [] }) =>
    neverAccepted.length > 0 && { left_out: [...left_out, ...neverAccepted] },
};

/** A cap that is a large part of the request is the cheapest thing to give up. */
const largeCap = (): RepairStep => ({
  name: "with a lower output cap",
  change: (request, repairs) => request.cap > Math.max(request.input / 4, 1024) && lowerCap(request, repairs),
});

const compact = (share: number): RepairStep => ({
  name: "with a compacted thread",
  hint: /prompt (is )?too long|input (is too long|token count)/i,
  change(request) {
    const window = Math.floor(share * Math.min(request.input, request.window));
    return request.canCompactTo(window) && { window };
  },
});

const times = (count: number, step: () => RepairStep) => Array.from({ length: count }, step);

export const FOR_BAD_REQUEST: RepairStep[] = [
  alternateRoles,
  noThinking,
  noUsage,
  noOptions,
  smallerCap(),
  noImages,
  otherCapName,
  otherReasoningRule,
  plain,
  ...times(2, smallerCap),
  shorter(1 / 2),
  leaveOut,
  shorter(1 / 8),
];

export const FOR_OVERFLOW: RepairStep[] = [
  ...times(3, largeCap),
  ...[0.9, 0.7, 0.5, 0.5].map(compact),
  noImages,
  ...times(2, smallerCap),
  { ...shorter(1 / 8), hint: undefined },
  leaveOut,
];
