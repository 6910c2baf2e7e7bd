import { createGoogle, type GoogleLanguageModelOptions } from "@ai-sdk/google";
import { getGoogleLanguageModelEntry } from "@ai-sdk/google/internal";
import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { answerFormat } from "../answer-format.ts";
import { fetchOver, type Http } from "../http.ts";
import type { SearchInput } from "../model.ts";
import { type OpenWire, type Options, thinkingBudget } from "./wire.ts";

export const open: OpenWire = async ({ entry: { base_url = "", api_key = "", headers }, id, connect }) => {
  const baseURL = base_url.replace(/\/*$/, new URL(base_url).pathname === "/" ? "/v1beta" : "");
  const http = await connect();
  const model = createGoogle({ baseURL, apiKey: api_key, headers, fetch: fetchOver(http) })(id);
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
    stream: (options) =>
      model.doStream(
        options.search ? withSearch(withThinking(options), options.search) : withFormat(withThinking(options)),
      ),
    pageOf: (url, signal) =>
      isRedirect(new URL(url), new URL(base_url)) ? targetOf(http, url, signal) : Promise.resolve(url),
  };
};

/** The tool has no setting for domains, so they go into the query. */
function withSearch(options: Options, search: SearchInput): LanguageModelV4CallOptions {
  const { query, allowed_domains = [], blocked_domains = [] } = search;
  const only = allowed_domains.map((domain) => `site:${domain}`).join(" OR ");
  const text = [query, only, ...blocked_domains.map((domain) => `-site:${domain}`)].filter(Boolean).join(" ");
  return {
    ...options,
    prompt: options.prompt.with(-1, { role: "user", content: [{ type: "text", text: text.toWellFormed() }] }),
    tools: [{ type: "provider", id: "google.google_search", name: "google_search", args: {} }],
  };
}

/** Each result is an address at the provider, which leads on to the page. No other host is asked. */
function isRedirect(url: URL, api: URL): boolean {
  const origin = api.hostname.endsWith(".googleapis.com") ? "https://vertexaisearch.cloud.google.com" : api.origin;
  return url.origin === origin && url.pathname.startsWith("/grounding-api-redirect/");
}

async function targetOf({ send }: Http, url: string, signal: AbortSignal): Promise<string> {
  const { headers, body } = await send(url, { method: "GET", headers: {}, body: undefined, signal });
  body.destroy();
  return headers.location ?? url;
}
