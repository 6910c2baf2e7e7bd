import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4ToolResultOutput,
} from "@ai-sdk/provider";

/** The AI SDK's name for whoever serves a model. ATN knows by it that this one is free. */
export const SCRIPTED = "atn.scripted";

/** An image or a PDF that a scripted model was sent. One in a tool's result has no name. */
export interface ScriptedMedia {
  name: string | undefined;
  mediaType: string;
  base64: string;
}

/** One message of the conversation that a scripted model was sent. */
export type ScriptedMessage =
  | { role: "user"; text: string; media?: ScriptedMedia[] }
  | { role: "assistant"; text: string; calls: { id: string; name: string; input: unknown }[] }
  | { role: "tool"; text: string; callId: string; name: string; isError: boolean; media?: ScriptedMedia[] };

/** What a model was sent, in a form that is handy in a script or an assertion. */
export interface ScriptedRequest {
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** The conversation, with one message for each tool result. */
  messages: ScriptedMessage[];
  /** How many assistant turns the conversation holds: 0 at the first call. */
  turn: number;
  /** The text of every user message. */
  heard: string;
  /** The text of each tool result, oldest first. */
  results: string[];
  /** Every image and PDF in the conversation, oldest first. */
  media: ScriptedMedia[];
  /** The JSON Schema that the answer must match, if there is one. */
  schema: Record<string, unknown> | undefined;
  maxTokens: number;
  signal: AbortSignal;
}

export function readRequest({
  prompt,
  tools = [],
  maxOutputTokens,
  abortSignal,
  schema,
}: LanguageModelV4CallOptions & Partial<Pick<ScriptedRequest, "schema">>): ScriptedRequest {
  const messages = prompt.flatMap(readMessage);
  const texts = (from: string) => messages.filter(({ role }) => role === from).map(({ text }) => text);
  return {
    system: prompt.flatMap((message) => (message.role === "system" ? [message.content] : [])).join("\n"),
    tools: tools.map(({ name }) => name),
    messages,
    turn: texts("assistant").length,
    heard: texts("user").join("\n"),
    results: texts("tool"),
    media: messages.flatMap((message) => (message.role === "assistant" ? [] : (message.media ?? []))),
    schema,
    maxTokens: maxOutputTokens ?? Number.POSITIVE_INFINITY,
    signal: abortSignal ?? new AbortController().signal,
  };
}

function readMessage({ role, content }: LanguageModelV4Message): ScriptedMessage[] {
  switch (role) {
    case "system":
      return [];
    case "user":
      return [{ role, text: textIn(content), ...mediaIn(content) }];
    case "assistant": {
      const calls = content
        .filter((part) => part.type === "tool-call")
        .map(({ toolCallId: id, toolName: name, input }) => ({ id, name, input }));
      return [{ role, text: textIn(content), calls }];
    }
    case "tool":
      return content
        .filter((part) => part.type === "tool-result")
        .map(({ toolCallId: callId, toolName: name, output }) => {
          const isError = output.type.startsWith("error");
          const media = output.type === "content" && mediaIn(output.value);
          return { role, text: outputText(output), callId, name, isError, ...media };
        });
  }
}

function textIn(parts: { type: string; text?: string }[]): string {
  return parts.flatMap(({ type, text }) => (type === "text" ? [text] : [])).join("\n");
}

function mediaIn(parts: { type: string }[]): { media?: ScriptedMedia[] } {
  const media = parts
    .filter((part): part is LanguageModelV4FilePart => part.type === "file")
    .map(({ filename: name, mediaType, data }) => ({
      name,
      mediaType,
      base64: String(Object(data).data ?? data),
    }));
  return media.length ? { media } : {};
}

function outputText(output: LanguageModelV4ToolResultOutput): string {
  if (output.type === "content") return textIn(output.value);
  if (output.type === "execution-denied") return output.reason ?? "";
  return typeof output.value === "string" ? output.value : JSON.stringify(output.value);
}
