import { type AnthropicLanguageModelOptions, createAnthropic } from "@ai-sdk/anthropic";
import { getModelCapabilities, supportsNativeStructuredOutputSchema } from "@ai-sdk/anthropic/internal";
import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { answerFormat } from "../answer-format.ts";
import { fetchOver } from "../http.ts";
import type { SearchInput } from "../model.ts";
import { type Message, type OpenWire, type Options, thinkingBudget, withBreakpoints } from "./wire.ts";

type Thinking = Pick<AnthropicLanguageModelOptions, "thinking" | "effort" | "sendReasoning">;

/** A thread that holds calls must declare a tool, even when none may be used. */
const NO_TOOL: LanguageModelV4FunctionTool = {
  type: "function",
  name: "no_tool",
  description: "Does nothing. No tools are available now.",
  inputSchema: { type: "object", properties: {} },
};

export const open: OpenWire = async ({ entry: { base_url = "", api_key = "", headers }, id, connect }) => {
  // Anthropic's own clients take the address without its version, so that is how gateways publish it.
  const baseURL = base_url.replace(/\/*(\/v1(\/messages)?)?\/*$/, "/v1");
  const model = createAnthropic({ baseURL, apiKey: api_key, headers, fetch: fetchOver(await connect()) })(id);
  const adapt = forClaude(id);
  return {
    imagesInResults: true,
    takesDocuments: true,
    stream: (options) =>
      model.doStream(options.search ? withSearch(options, options.search) : withClaudeFormat(id, adapt(options))),
  };
};

/** Later versions of this tool run code, which not every model can. */
function withSearch(options: Options, search: SearchInput): LanguageModelV4CallOptions {
  const args = { maxUses: 1, allowedDomains: search.allowed_domains, blockedDomains: search.blocked_domains };
  const tool = { type: "provider", id: "anthropic.web_search_20250305", name: "web_search", args } as const;
  return { ...options, reasoning: undefined, tools: [tool] };
}

/** Only the API's own output format is used. The SDK's stand-in for it forces a tool call, which rules out thinking. */
export function withClaudeFormat(id: string, options: Options): Options {
  const format = answerFormat(options.schema);
  if (!format?.isObject || !getModelCapabilities(id).supportsStructuredOutput) return options;
  const { responseFormat } = format;
  if (!supportsNativeStructuredOutputSchema(responseFormat.schema)) return options;
  const anthropic = { ...options.providerOptions?.anthropic, structuredOutputMode: "outputFormat" };
  return { ...options, responseFormat, providerOptions: { anthropic } };
}

/** Adds prompt caching, and thinking that stays within the output cap. */
export function forClaude(id: string): (options: Options) => Options {
  const thinkingOf = thinkingFor(id);
  return (options) => {
    const { prompt, tools, maxOutputTokens } = options;
    const isBare = options.quirks?.no_options;
    const anthropic = { ...(!isBare && thinkingOf(options)), includePings: true };
    const budget = anthropic.thinking?.type === "enabled" ? (anthropic.thinking.budgetTokens ?? 0) : 0;
    const needsTool = !tools && prompt.some(({ role }) => role === "tool");
    return {
      ...options,
      ...(!isBare && {
        prompt: withBreakpoints(prompt, cached),
        tools: tools?.with(-1, cached(tools.at(-1) as LanguageModelV4FunctionTool)),
      }),
      ...(needsTool && { tools: [NO_TOOL], toolChoice: { type: "none" } }),
      // The SDK adds the thinking budget to this.
      maxOutputTokens: maxOutputTokens - budget,
      reasoning: undefined,
      providerOptions: { anthropic },
    };
  };
}

function cached<Item extends { providerOptions?: SharedV4ProviderOptions }>(item: Item): Item {
  return { ...item, providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };
}

function thinkingFor(id: string): (options: Options) => Thinking {
  const { supportsAdaptiveThinking, rejectsThinkingDisabled } = getModelCapabilities(id);
  // From 5.1 on, thinking is bound to all that came before it, which compaction or a new tool changes.
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d\d?)\b)?/.exec(id) ?? [];
  const isBound = Number(major) * 100 + Number(minor) >= 501;
  const binding = isBound && { blockBinding: { prefixMismatchBehavior: "drop_block" as const } };

  return (options) => {
    const { reasoning, prompt } = options;
    if (!reasoning) return binding ? { thinking: binding } : {};
    if (supportsAdaptiveThinking && (reasoning !== "none" || rejectsThinkingDisabled)) {
      const effort = reasoning === "none" ? "low" : reasoning;
      return { thinking: { type: "adaptive", display: "summarized", ...binding }, effort };
    }
    const budgetTokens = canThinkIn(prompt) ? thinkingBudget(options) : 0;
    return budgetTokens
      ? { thinking: { type: "enabled", budgetTokens } }
      : { thinking: { type: "disabled" }, sendReasoning: false };
  };
}

/** Thinking by budget cannot be turned on within a run of tool calls that began without it, as after a fallback. */
function canThinkIn(prompt: Message[]): boolean {
  const replies = prompt.filter((message) => message.role === "assistant");
  const first = replies[replies.findLastIndex(({ content }) => !content.some(({ type }) => type === "tool-call")) + 1];
  return !first || first.content[0]?.type === "reasoning";
}
