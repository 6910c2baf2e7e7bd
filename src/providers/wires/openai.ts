import { createOpenAI, type OpenAILanguageModelResponsesOptions } from "@ai-sdk/openai";
import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { answerFormat } from "../answer-format.ts";
import { fetchOver } from "../http.ts";
import type { SearchInput } from "../model.ts";
import type { OpenWire, Options } from "./wire.ts";

/**
 * With nothing stored at OpenAI, the SDK asks for reasoning in encrypted form and sends it back.
 * Summaries of it are refused to an organisation that has not been verified.
 */
const openai = { store: false, reasoningSummary: null } satisfies OpenAILanguageModelResponsesOptions;

export const open: OpenWire = async ({ entry: { base_url: baseURL, api_key = "", headers }, id, connect }) => {
  const model = createOpenAI({ baseURL, apiKey: api_key, headers, fetch: fetchOver(await connect()) }).responses(id);
  return {
    imagesInResults: true,
    takesDocuments: true,
    stream(options) {
      if (options.search) return model.doStream(withSearch(options, options.search));
      const format = answerFormat(options.schema);
      return model.doStream({
        ...options,
        ...(format?.isObject && { responseFormat: format.responseFormat }),
        providerOptions: {
          openai: { ...openai, promptCacheKey: options.cacheKey, strictJsonSchema: format?.isStrict },
        },
      });
    },
  };
};

function withSearch(options: Options, search: SearchInput): LanguageModelV4CallOptions {
  const { allowed_domains: allowedDomains, blocked_domains: blockedDomains } = search;
  const filters = allowedDomains || blockedDomains ? { allowedDomains, blockedDomains } : undefined;
  // With live access, it could open an address that is in the query, and so hand that host whatever the address holds.
  const args = { filters, externalWebAccess: false };
  return {
    ...options,
    tools: [{ type: "provider", id: "openai.web_search", name: "web_search", args }],
    providerOptions: { openai: { ...openai, maxToolCalls: 1 } },
  };
}
