import { createGoogle, type GoogleLanguageModelOptions } from "@ai-sdk/google";
import { getGoogleLanguageModelEntry } from "@ai-sdk/google/internal";
import { answerFormat } from "../answer-format.ts";
import { fetchOver } from "../http.ts";
import { type OpenWire, type Options, thinkingBudget } from "./wire.ts";

export const open: OpenWire = async ({ entry: { base_url = "", api_key = "", headers }, id, connect }) => {
  const baseURL = base_url.replace(/\/*$/, new URL(base_url).pathname === "/" ? "/v1beta" : "");
  const model = createGoogle({ baseURL, apiKey: api_key, headers, fetch: fetchOver(await connect()) })(id);
  const { capabilities, requestConfig } = getGoogleLanguageModelEntry(id);
  const { minBudget = 0 } = capabilities.language.reasoning;

  function withThinking(options: Options): Options {
    const { reasoning, maxOutputTokens } = options;
    if (!reasoning) return options;
    const using = (thinkingConfig: GoogleLanguageModelOptions["thinkingConfig"]) => ({
      ...options,
      providerOptions: { google: { thinkingConfig } },
    });
    if (requestConfig.language.thinkingFormat === "level") return using({ includeThoughts: reasoning !== "none" });
    // The SDK's own budgets take no account of the output cap, which thinking counts against.
    const budget = Math.max(thinkingBudget(options), minBudget);
    if (budget >= maxOutputTokens) return { ...options, reasoning: undefined };
    return using({ thinkingBudget: budget, includeThoughts: budget > 0 });
  }

  /** Before Gemini 3, the API refuses a schema beside tools, and the SDK would force a tool call instead. */
  function withFormat(options: Options): Options {
    if (options.tools && !capabilities.language.structuredOutput.withFunctionTools) return options;
    return { ...options, responseFormat: answerFormat(options.schema)?.responseFormat };
  }

  return {
    takesDocuments: true,
    imagesInResults: capabilities.language.tools.functionResponseParts === true,
    stream: (options) => model.doStream(withFormat(withThinking(options))),
  };
};
