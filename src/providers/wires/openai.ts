import { createOpenAI, type OpenAILanguageModelResponsesOptions } from "@ai-sdk/openai";
import { answerFormat } from "../answer-format.ts";
import { fetchOver } from "../http.ts";
import type { OpenWire } from "./wire.ts";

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
