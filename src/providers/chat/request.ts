/** From the AI SDK's messages and tools to the body of a chat completions request. */
import type { JSONObject, LanguageModelV4FilePart, LanguageModelV4TextPart } from "@ai-sdk/provider";
import { resultText } from "../prompt.ts";
import { type Message, OF_THINKING, type Options } from "../wires/wire.ts";
import { OF_CALL } from "./calls.ts";

export type ChatMessage = JSONObject & { role: string };

type AssistantPart = Extract<Message, { role: "assistant" }>["content"][number];

export function chatMessages({ role, content }: Message): ChatMessage[] {
  switch (role) {
    case "system":
      return [{ role, content }];
    case "user": {
      const [first] = content;
      return [{ role, content: content.length === 1 && first?.type === "text" ? first.text : content.map(userPart) }];
    }
    case "assistant":
      return [assistantMessage(content)];
    case "tool":
      return content
        .filter((part) => part.type === "tool-result")
        .map(({ toolCallId, output }) => ({ role, tool_call_id: toolCallId, content: resultText(output) }));
  }
}

/** A file is always an image, as this wire takes no documents. */
function userPart(part: LanguageModelV4TextPart | LanguageModelV4FilePart): JSONObject {
  if (part.type === "text") return { type: "text", text: part.text };
  const base64 = part.data.type === "data" ? part.data.data : "";
  return { type: "image_url", image_url: { url: `data:${part.mediaType};base64,${base64}` } };
}

function assistantMessage(parts: AssistantPart[]): ChatMessage {
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const thoughts = parts.filter((part) => part.type === "reasoning");
  const learnt = thoughts[0]?.providerOptions?.[OF_THINKING];
  const calls = parts.filter((part) => part.type === "tool-call").map(chatCall);
  return {
    role: "assistant",
    content: calls.length ? text || null : text,
    [String(learnt?.field ?? "reasoning_content")]: thoughts.map((thought) => thought.text).join("") || undefined,
    reasoning_details: learnt?.details,
    tool_calls: calls.length ? calls : undefined,
  };
}

function chatCall(call: Extract<AssistantPart, { type: "tool-call" }>): JSONObject {
  const thought_signature = call.providerOptions?.[OF_CALL]?.thoughtSignature;
  return {
    id: call.toolCallId,
    type: "function",
    function: { name: call.toolName, arguments: JSON.stringify(call.input) },
    extra_content: thought_signature ? { google: { thought_signature } } : undefined,
  };
}

export function chatTools(tools: NonNullable<Options["tools"]>): object[] {
  return tools.map(({ name, description, inputSchema: parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

const COMMA = Buffer.from(",");
const serialised = new WeakMap<object, Buffer>();

/** Every call carries the whole thread, so a message, or a list of tools, is serialised only the first time. */
export function chatBody(fields: { model: string }, messages: ChatMessage[], tools: Options["tools"]): Buffer {
  const pieces: Buffer[] = [Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"messages":[`)];
  for (const message of messages) {
    if (pieces.length > 1) pieces.push(COMMA);
    pieces.push(jsonOf(message));
  }
  if (tools) pieces.push(Buffer.from('],"tools":'), jsonOf(tools, chatTools), Buffer.from("}"));
  else pieces.push(Buffer.from("]}"));
  return Buffer.concat(pieces);
}

function jsonOf<Value extends object>(value: Value, convert?: (value: Value) => object): Buffer {
  let json = serialised.get(value);
  if (!json) {
    json = Buffer.from(JSON.stringify(convert?.(value) ?? value));
    serialised.set(value, json);
  }
  return json;
}
