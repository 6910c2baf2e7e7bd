/** Chat completions, which many servers speak, each in a dialect of its own. */
import { createOpenAICompatible, type MetadataExtractor } from "@ai-sdk/openai-compatible";
import { convertToOpenAICompatibleChatMessages } from "@ai-sdk/openai-compatible/internal";
import type { JSONObject } from "@ai-sdk/provider";
import { answerFormat } from "../answer-format.ts";
import { type Message, OF_THINKING, type OpenWire, withBreakpoints } from "./wire.ts";

const NAME = "compatible";

type ChatMessage = JSONObject & { role: string };
type Converted = Message & { converted: ChatMessage[] };

/** Left alone, the SDK converts the whole thread at every call. So its converter is run once a message, beforehand. */
export const open: OpenWire = async ({ entry: { base_url = "", api_key, headers }, id, connect }) => {
  const model = createOpenAICompatible({
    name: NAME,
    baseURL: base_url.replace(/\/chat\/completions\/*$/, ""),
    apiKey: api_key,
    headers,
    fetch: (await connect()).fetch,
    includeUsage: true,
    supportsStructuredOutputs: true,
    metadataExtractor: thinkingFields,
    transformRequestBody: ({ replaced, ...body }) => ({ ...body, ...replaced }),
  })(id);

  // These are first guesses. Where one is wrong, the request is refused, and a repair turns it round.
  const hasNewCapName = /^(gpt-([5-9]|\d\d\b(?!-turbo))|o\d)/.test(id) || /\.azure\.com\/openai/.test(base_url);
  const needsReasoning = /deepseek/i.test(`${base_url} ${id}`);
  const isClaude = /claude/i.test(id);

  return {
    message: (message): Converted => ({ ...message, converted: convert(message) }),
    stream(options) {
      const { quirks = {}, maxOutputTokens } = options;
      let messages = options.prompt.flatMap((message) => (message as Converted).converted);
      if (needsReasoning !== Boolean(quirks.other_reasoning_rule)) messages = messages.map(withReasoning);
      if (isClaude && !quirks.no_options) messages = withBreakpoints(messages, cached);
      const isRenamed = hasNewCapName !== Boolean(quirks.other_cap_name);
      const replaced = {
        messages,
        ...(quirks.no_usage && { stream_options: undefined }),
        ...(isRenamed && { max_tokens: undefined, max_completion_tokens: maxOutputTokens }),
      };
      // Many servers hold the whole reply to the schema, which leaves the model no way to call a tool.
      const format = options.tools ? undefined : answerFormat(options.schema);
      return model.doStream({
        ...options,
        ...(format?.isObject && { responseFormat: format.responseFormat }),
        prompt: [],
        providerOptions: { [NAME]: { replaced, strictJsonSchema: format?.isStrict } },
      });
    },
  };
};

/** DeepSeek wants the field on every reply, also on one that came with no thinking, or from another model. */
function withReasoning(message: ChatMessage): ChatMessage {
  const isBare = message.role === "assistant" && !message.reasoning && !message.reasoning_details;
  return isBare ? { reasoning_content: "", ...message } : message;
}

/** Claude caches only what is marked, and gateways such as OpenRouter pass a mark on. */
function cached(message: ChatMessage): ChatMessage {
  const { content } = message;
  const parts = (Array.isArray(content) ? content : [{ type: "text", text: content }]) as JSONObject[];
  return { ...message, content: parts.with(-1, { ...parts.at(-1), cache_control: { type: "ephemeral" } }) };
}

/**
 * Servers call thinking either `reasoning_content` or `reasoning`, and some refuse the name that they do not use.
 * OpenRouter adds `reasoning_details`, which hold the signatures that the model behind it needs to have back.
 */
const thinkingFields: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    let field: string | undefined;
    const details: JSONObject[] = [];
    return {
      processChunk(chunk) {
        const delta = (chunk as { choices?: { delta?: JSONObject }[] }).choices?.[0]?.delta;
        if (delta?.reasoning && !delta.reasoning_content) field = "reasoning";
        if (Array.isArray(delta?.reasoning_details)) {
          for (const piece of delta.reasoning_details) addDetail(details, Object(piece));
        }
      },
      buildMetadata: () =>
        field || details.length
          ? { [OF_THINKING]: { field, details: details.length ? details : undefined } }
          : undefined,
    };
  },
};

/** The text of one detail streams in pieces, and its signature comes last. */
function addDetail(details: JSONObject[], piece: JSONObject): void {
  const last = details.at(-1);
  const key = piece.type === "reasoning.summary" ? "summary" : "text";
  const goesOn = last?.type === piece.type && last?.index === piece.index && !last?.signature;
  if (!last || !goesOn || piece.type === "reasoning.encrypted") details.push({ ...piece });
  else {
    const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
    Object.assign(last, given, { [key]: `${last[key] ?? ""}${piece[key] ?? ""}` });
  }
}

function convert(message: Message): ChatMessage[] {
  const converted = convertToOpenAICompatibleChatMessages([message], { providerOptionsKey: NAME }) as ChatMessage[];
  const thought = message.role === "assistant" ? message.content.find(({ type }) => type === "reasoning") : undefined;
  const learnt = thought?.providerOptions?.[OF_THINKING];
  if (!learnt) return converted;
  return converted.map(({ reasoning_content, ...rest }) => ({
    ...(rest as ChatMessage),
    [String(learnt.field ?? "reasoning_content")]: reasoning_content,
    reasoning_details: learnt.details,
  }));
}
