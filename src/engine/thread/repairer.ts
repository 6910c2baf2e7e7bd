import { AtnError } from "../../core/errors.ts";
import type { Execution } from "../../core/records.ts";
import { type Quirks, type Repairs, stillValid } from "../../core/repairs.ts";
import { type Entry, type Reply, tokensIn, weightOf } from "../../core/transcript.ts";
import type { Model, ModelRequest } from "../../providers/model.ts";
import { prompt } from "../../system/package.ts";
import type { ModelCall } from "../models/caller.ts";
import { compaction } from "./compaction.ts";
import { repaired, sinceReply } from "./history.ts";
import { type Refusal, type RepairSearch, searchFrom } from "./repair-search.ts";
import type { RefusedRequest } from "./repair-steps.ts";
import type { Thread } from "./thread.ts";

/** What costs a conversation nothing is also tried first by every new conversation of this process. */
const sharedQuirks = new WeakMap<Model, Quirks>();

interface Sized {
  request: ModelRequest;
  input: number;
  window: number;
}

export interface Repairer {
  /** What the next request to this model is to be sent with. */
  current(model: Model, now: number): Repairs;
  /** The request with its cap and quirks, and what to do if it fails. */
  send(model: Model, sized: Sized): Pick<ModelCall, "request" | "input" | "onFailure">;
  /** A turn has got through. Returns what its reply should record. */
  accepted(model: Model, now: number): Repairs | undefined;
}

export function createRepairer(thread: Thread): Repairer {
  const searches = new Map<Model, RepairSearch>();
  const isBy = (model: Model, { body }: Entry) =>
    body.kind === "reply" && body.provider === model.provider && body.model === model.id;

  function searchFor(model: Model, now: number): RepairSearch {
    let search = searches.get(model);
    if (!search) {
      const last = thread.entries.findLast((entry) => isBy(model, entry))?.body as Reply | undefined;
      search = searchFrom({ ...sharedQuirks.get(model), ...stillValid(last?.repairs ?? {}, now) });
      searches.set(model, search);
    }
    return search;
  }

  function describe(execution: Execution, model: Model, sized: Sized, cap: number, repairs: Repairs): RefusedRequest {
    const entries = repaired(thread.entries, repairs);
    const { turns, temperature, reasoning, schema } = sized.request;
    const hasImages = turns.some((turn) => turn.role === "tool" && turn.results.some(({ images }) => images?.length));
    const hasMedia = turns.some((turn) => turn.role === "user" && turn.media);
    const replies = turns.filter((turn) => turn.role === "assistant");
    const isOwnMessage = ({ body, execution_id }: Entry) => body.kind !== "result" && execution_id === execution.id;
    return {
      input: sized.input,
      window: sized.window,
      cap,
      threadTokens: tokensIn(weightOf(entries)),
      newest: Math.max(entries[0]?.id ?? 0, entries.at(-1)?.id ?? 0),
      thinkingAccepted: entries.findLast((entry) => entry.id !== thread.reply?.id && hasThinking(entry))?.id ?? 0,
      neverAccepted: sinceReply(thread.entries).flatMap((entry) => (isOwnMessage(entry) ? [] : [entry.id])),
      has: {
        userAfterResult: hasImages || turns.some(({ role }, at) => role === "user" && turns[at - 1]?.role === "tool"),
        thinking: replies.some(({ parts }) => parts.some((part) => part.type === "thinking" || part.provider_data)),
        options: [temperature, reasoning, schema].some((each) => each !== undefined) || /claude|gpt/i.test(model.id),
        images: hasImages || hasMedia,
        replies: replies.length > 0,
        dialects: Boolean(model.hasDialects),
      },
      canCompactTo: (window) => Boolean(compaction(execution, entries, window)),
    };
  }

  return {
    current: (model, now) => searchFor(model, now).trying,

    send(model, sized) {
      const search = searches.get(model) as RepairSearch;
      const { request, input } = sized;
      const quirks = search.trying;
      return {
        request: { ...request, quirks, maxTokens: Math.min(request.maxTokens, quirks.cap ?? request.maxTokens) },
        input,
        async onFailure(tx, execution, { fault, message }, cap) {
          if (fault === "bad_reply" && request.tools.length && thread.entries.at(-1)?.body.kind !== "note") {
            await thread.add(tx, { kind: "note", text: prompt("bad-reply") });
          }
          if (fault !== "bad_request" && fault !== "overflow") return undefined;
          const refusal = { message, isOverflow: fault === "overflow" };
          return (
            search.refused(refusal, describe(execution, model, sized, cap, quirks)) ?? giveUp(model, search.refusals)
          );
        },
      };
    },

    accepted(model, now) {
      const search = searchFor(model, now);
      searches.delete(model);
      const repairs = search.refusals.length ? { ...search.learnt(), found_at: now } : search.trying;
      const { alternate_roles, other_cap_name, other_reasoning_rule, no_usage } = repairs;
      if (search.refusals.length)
        sharedQuirks.set(model, { alternate_roles, other_cap_name, other_reasoning_rule, no_usage });
      return Object.values(repairs).some((value) => value !== undefined) ? repairs : undefined;
    },
  };
}

function giveUp({ provider, id }: Model, refusals: Refusal[]): AtnError {
  const [first, last] = [refusals[0], refusals.at(-1)] as [Refusal, Refusal];
  if (last.isOverflow) {
    const advice = "Give it less at once, or fewer tools, or a model with a larger window.";
    return new AtnError(
      "too_large",
      `The task does not fit the context window of ${provider}:${id}. ${advice} ${last.message}`,
    );
  }
  const more = refusals.length > 1 ? `. It also refused ${refusals.length - 1} simpler forms of the request.` : "";
  return new AtnError("refused", first.message + more);
}

function hasThinking({ body }: Entry): boolean {
  return body.kind === "reply" && body.parts.some((part) => part.type === "thinking" || part.provider_data);
}
