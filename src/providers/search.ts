/** From the stream of a call that had the provider's own search tool, to what it found and what that cost. */
import type { LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { Listener, ModelReply } from "./model.ts";
import { readReply } from "./reply.ts";
import type { Traits } from "./traits.ts";
import type { Wire } from "./wires/wire.ts";

const MOST_SOURCES = 20;
const REDIRECT_MS = 5000;

export async function readSearch(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  listener: Listener,
  { cost, searchFee = { usd: 0, expected: 0 } }: Traits,
  { pageOf }: Wire,
): Promise<ModelReply> {
  const titles = new Map<string, string | undefined>();
  let queries = 0;
  let failure: string | undefined;

  async function* noting(): AsyncGenerator<LanguageModelV4StreamPart> {
    for await (const event of stream) {
      if (event.type === "source" && event.sourceType === "url" && isWebAddress(event.url)) {
        titles.set(event.url, titles.get(event.url) ?? event.title);
      }
      if (event.type === "tool-result" && event.isError) failure = Object(event.result).errorCode ?? "it failed";
      if (event.type === "tool-result" && !event.isError) queries++;
      if (event.type === "finish") queries = queriesIn(event) ?? queries;
      yield event;
    }
  }

  const reply = await readReply(noting(), listener);
  const costWith = (fee: number) => reply.usd ?? (reply.tokens && (cost(reply.tokens) ?? 0) + fee);
  // Without this, what a model remembers would pass for what the web says.
  if (!queries && !titles.size) {
    const text = `The provider made no search${failure ? ` (${failure})` : ""}.`;
    return { ...reply, parts: [{ type: "text", text }], stop: "refusal", usd: costWith(0) };
  }
  const signal = AbortSignal.any([listener.signal, AbortSignal.timeout(REDIRECT_MS)]);
  const sources = [...titles].slice(0, MOST_SOURCES).map(async ([url, title]) => {
    const page = await pageOf?.(url, signal).catch(() => undefined);
    return { url: page && isWebAddress(page) ? page : url, title };
  });
  const fee = searchFee.usd * (searchFee.isFlat ? 1 : Math.max(queries, 1));
  return { ...reply, usd: costWith(fee), sources: await Promise.all(sources) };
}

/** The count that the provider bills, where it gives one. */
function queriesIn({ usage, providerMetadata }: LanguageModelV4StreamPart & { type: "finish" }): number | undefined {
  const { web_search_requests: count } = Object(usage.raw?.server_tool_use);
  const { webSearchQueries } = Object(providerMetadata?.google?.groundingMetadata);
  return Number.isInteger(count) && count >= 0 ? count : webSearchQueries?.length;
}

function isWebAddress(url: string): boolean {
  return /^https?:$/.test(URL.parse(url)?.protocol ?? "");
}
