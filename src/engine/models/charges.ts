/** What a model call is charged, whether or not it was seen to end. */
import type { Tokens } from "../../core/conversation.ts";
import { tokensIn } from "../../core/transcript.ts";
import type { Model, ModelReply } from "../../providers/model.ts";
import type { Charge, Reservation } from "../../store/spend.ts";

/** Faster than models write, so it bounds what a call can have cost by the time that we ended it. */
const MOST_TOKENS_PER_MS = 0.5;

const plain = (input: number, output: number): Tokens => ({ input, cache_read: 0, cache_write: 0, output });

/** A reply without usage is charged by estimate. */
export function replyCharge(model: Model, { input, cap }: Reservation, reply: ModelReply): Charge {
  const tokens = reply.tokens ?? plain(input, Math.min(cap, tokensIn(Buffer.byteLength(JSON.stringify(reply.parts)))));
  return { tokens, usd: reply.usd ?? model.cost(tokens) ?? null };
}

/** A stream's usage may be from its start, before the output that was seen. */
export function reportedCharge(model: Model, reported: Tokens, bytesSeen: number): Charge {
  const tokens =
    reported.output > 1 ? reported : { ...reported, output: Math.max(reported.output, tokensIn(bytesSeen)) };
  return { tokens, usd: model.cost(tokens) ?? null };
}

/** The input counts as used. The output, all of it unless it is known to be less, counts against budgets only. */
export function unseenCharge({ input, cap, input_usd, usd }: Reservation, mostOutput = cap): Charge {
  const tokens = Math.min(cap, mostOutput);
  const unconfirmed = { tokens, usd: (((usd ?? 0) - (input_usd ?? 0)) * tokens) / cap };
  return { tokens: plain(input, 0), usd: input_usd, unconfirmed };
}

/** For a call that ATN ended, or whose stream broke off. */
export function abortedCharge(reservation: Reservation, ms: number, bytesSeen: number): Charge {
  const most = Math.ceil(ms * MOST_TOKENS_PER_MS);
  return unseenCharge(reservation, Math.max(most, tokensIn(bytesSeen)));
}
