/** Chat completions, which many servers speak, each in a dialect of its own. */
import { APICallError, type JSONObject } from "@ai-sdk/provider";
import { version } from "../../system/package.ts";
import { answerFormat } from "../answer-format.ts";
import { type ChatMessage, chatBody, chatMessages } from "../chat/request.ts";
import { chatEvents } from "../chat/stream.ts";
import type { Answer } from "../direct.ts";
import type { ProviderSetup } from "../entries.ts";
import type { SearchInput } from "../model.ts";
import { type Message, type OpenWire, type Options, withBreakpoints } from "./wire.ts";

type Converted = Message & { converted: ChatMessage[] };

/** It uses no SDK, whose web streams and schemas cost more than the rest of a call. */
export const open: OpenWire = async ({ entry, id, connect }) => {
  const { base_url = "" } = entry;
  const url = new URL(`${base_url.replace(/(\/chat\/completions)?\/*$/, "")}/chat/completions`).href;
  const headers = headersOf(entry);
  const { send } = await connect();

  // These are first guesses. Where one is wrong, the request is refused, and a repair turns it round.
  const hasNewCapName = /^(gpt-([5-9]|\d\d\b(?!-turbo))|o\d)/.test(id) || /\.azure\.com\/openai/.test(base_url);
  const needsReasoning = /deepseek/i.test(`${base_url} ${id}`);
  const isClaude = /claude/i.test(id);

  return {
    message: (message): Converted => ({ ...message, converted: chatMessages(message) }),
    async stream(options) {
      const { quirks = {} } = options;
      let messages = options.prompt.flatMap((message) => (message as Converted).converted);
      if (needsReasoning !== Boolean(quirks.other_reasoning_rule)) messages = messages.map(withReasoning);
      if (isClaude && !quirks.no_options) messages = withBreakpoints(messages, cached);
      const capName = hasNewCapName !== Boolean(quirks.other_cap_name) ? "max_completion_tokens" : "max_tokens";
      const fields = {
        model: id,
        [capName]: options.maxOutputTokens,
        temperature: options.temperature,
        reasoning_effort: options.reasoning,
        response_format: responseFormat(options),
        tools: options.search && [searchTool(options.search)],
        stream: true,
        stream_options: quirks.no_usage ? undefined : { include_usage: true },
      };
      const body = chatBody(fields, messages, options.tools);
      const answer = await send(url, { method: "POST", headers, body, signal: options.abortSignal });
      if (answer.status >= 300) throw await failureOf(url, answer);
      return { stream: chatEvents(answer.body) };
    },
  };
};

/** The entry's headers take the place of ours, in whatever case they are written. */
function headersOf({ api_key, headers = {} }: ProviderSetup): Record<string, string> {
  return {
    "content-type": "application/json",
    "user-agent": `atn/${version}`,
    ...(api_key && { authorization: `Bearer ${api_key}` }),
    ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()])),
  };
}

/** OpenRouter's. Of its engines, Exa works with every model, has a known price, and opens no address for one. */
function searchTool({ allowed_domains, blocked_domains: excluded_domains }: SearchInput): object {
  const parameters = { engine: "exa", max_uses: 1, max_total_results: 5, allowed_domains, excluded_domains };
  return { type: "openrouter:web_search", parameters };
}

function responseFormat({ tools, schema }: Options): object | undefined {
  // Many servers hold the whole reply to the schema, which leaves the model no way to call a tool.
  const format = tools ? undefined : answerFormat(schema);
  if (!format?.isObject) return undefined;
  const json_schema = { schema: format.responseFormat.schema, strict: format.isStrict, name: "response" };
  return { type: "json_schema", json_schema };
}

/** The status counts even if the body breaks off. */
async function failureOf(url: string, { status, headers, body }: Answer): Promise<APICallError> {
  const said = await body.toArray().then(
    (chunks) => ({ responseBody: Buffer.concat(chunks).toString() }),
    (cause) => ({ cause }),
  );
  const responseHeaders = headers as Record<string, string>;
  return new APICallError({ message: "", url, requestBodyValues: {}, statusCode: status, responseHeaders, ...said });
}

/** DeepSeek wants the field on every reply, also on one that came with no thinking, or from another model. */
function withReasoning(message: ChatMessage): ChatMessage {
  const isBare = message.role === "assistant" && !message.reasoning && !message.reasoning_details;
  return isBare ? { ...message, reasoning_content: message.reasoning_content ?? "" } : message;
}

/** Claude caches only what is marked, and gateways such as OpenRouter pass a mark on. */
function cached(message: ChatMessage): ChatMessage {
  const { content } = message;
  const parts = (Array.isArray(content) ? content : [{ type: "text", text: content }]) as JSONObject[];
  return { ...message, content: parts.with(-1, { ...parts.at(-1), cache_control: { type: "ephemeral" } }) };
}
