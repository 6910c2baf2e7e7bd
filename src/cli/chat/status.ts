/** The line at the foot of a chat. */
import { dollars, tokens } from "../terminal/format.ts";
import { bold, cyan, dim, fit, joined, pad, type Text, widthOf, yellow } from "../terminal/text.ts";

export interface Status {
  /** The agent that a message would go to. */
  agent: string;
  isPlanning: boolean;
  model: string | null;
  contextTokens: number;
  contextWindow: number | null;
  /** Since the chat began, with the whole tree. */
  spent: { total_tokens: number; cost_usd: number };
  /** The most useful first. */
  hints: string[];
}

/** From this share of the window, a compaction is near. */
const NEARLY_FULL = 0.6;

/** Where room is short, the model and the hints go, and the figures stay. */
export function statusLine(
  { agent, isPlanning, model, contextTokens, contextWindow, spent, hints }: Status,
  width: number,
): Text {
  const share = contextWindow ? contextTokens / contextWindow : 0;
  const context = `context ${tokens(contextTokens) || 0}${contextWindow ? ` (${Math.round(share * 100)}%)` : ""}`;
  // A model with no price still costs tokens.
  const cost = dollars(spent.cost_usd) || (spent.total_tokens ? `${tokens(spent.total_tokens)} tokens` : "$0");
  const figures = [(share < NEARLY_FULL ? dim : yellow)(context), dim(` · ${cost}`)];
  const room = width - widthOf(figures);
  const parts: Text[] = [bold(agent), isPlanning && cyan("plan: read-only")];
  for (const extra of [...hints, model]) {
    if (extra && widthOf(joined([...parts, extra], " · ")) < room - 1) parts.push(dim(extra));
  }
  return [pad(fit(joined(parts, dim(" · ")), room - 1), room), figures];
}
