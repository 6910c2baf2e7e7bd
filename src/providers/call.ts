/** One attempt at a model call: convert, stream, and explain what went wrong. */

import { NO_TOKENS } from "../core/conversation.ts";
import type { Secrets } from "../core/secrets.ts";
import { abortable } from "../system/abortable.ts";
import { explain } from "./faults.ts";
import { report } from "./http.ts";
import { type Listener, type Model, type ModelReply, type ModelRequest, ProviderError } from "./model.ts";
import { createPrompter } from "./prompt.ts";
import { readReply } from "./reply.ts";
import { learnPrice } from "./traits.ts";
import type { Opening, OpenWire } from "./wires/wire.ts";

export type CallModel = Model["call"];

const WIRES = {
  anthropic: () => import("./wires/anthropic.ts"),
  openai: () => import("./wires/openai.ts"),
  gemini: () => import("./wires/gemini.ts"),
  ollama: () => import("./wires/ollama.ts"),
  openai_compat: () => import("./wires/compatible.ts"),
  scripted: () => import("./wires/scripted.ts"),
  supplied: () => import("./wires/supplied.ts"),
} satisfies Record<string, () => Promise<{ open: OpenWire }>>;

export async function openCall(opening: Opening & { secrets: Secrets }): Promise<CallModel> {
  const { entry, id, secrets, traits } = opening;
  const wire = await (await WIRES[entry.type as keyof typeof WIRES]()).open(withQueryLast(opening));
  const prompter = createPrompter(entry.name, id, wire);

  async function attempt(request: ModelRequest, listener: Listener): Promise<ModelReply> {
    const { maxTokens, temperature, reasoning, schema, cacheKey, search, quirks = {} } = request;
    const options = {
      ...prompter(request),
      ...(!quirks.no_options && { temperature, reasoning, schema, cacheKey }),
      quirks,
      search,
      maxOutputTokens: maxTokens,
      abortSignal: listener.signal,
      includeRawChunks: true,
    };
    let begun = false;
    try {
      report(listener);
      const { stream } = await wire.stream(options);
      begun = true;
      if (search) return await (await import("./search.ts")).readSearch(stream, listener, traits, wire);
      const reply = await readReply(stream, listener);
      learnPrice(traits, reply);
      return reply;
    } catch (error) {
      const explained = explain(error, { entry, id, secrets, begun });
      if (!(explained instanceof ProviderError) || explained.fault !== "policy") throw explained;
      const tokens = explained.tokens ?? (explained.billable ? undefined : NO_TOKENS);
      return { parts: [{ type: "text", text: explained.message }], stop: "refusal", tokens };
    }
  }

  return async (request, listener) => {
    listener.signal.throwIfAborted();
    // A script, or a model that a user supplies, may ignore the signal.
    return abortable(attempt(request, listener), listener.signal);
  };
}

/** The wires add their paths to the end of the address, so a query in it, as Azure has, is put back after them. */
function withQueryLast(opening: Opening): Opening {
  const [, base_url, query] = /^([^?#]*)\?([^#]*)/.exec(opening.entry.base_url ?? "") ?? [];
  if (query === undefined) return opening;
  return {
    ...opening,
    entry: { ...opening.entry, base_url },
    async connect() {
      const http = await opening.connect();
      return {
        ...http,
        send: (url, request) => http.send(`${url}${url.includes("?") ? "&" : "?"}${query}`, request),
      };
    },
  };
}
