/** From ATN's conversation to the AI SDK's. */

import { hash } from "node:crypto";
import type {
  LanguageModelV4FilePart,
  LanguageModelV4FunctionTool,
  LanguageModelV4TextPart,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { callsOf, type Image, type Media, type ToolResult, type ToolSpec, type Turn } from "../core/conversation.ts";
import { INLINE } from "./inline-thinking.ts";
import type { ModelRequest } from "./model.ts";
import type { Message, Options, Wire } from "./wires/wire.ts";

type AssistantPart = Extract<Message, { role: "assistant" }>["content"][number];
type AssistantTurn = Extract<Turn, { role: "assistant" }>;

/** What the model is made to have said between two messages that its server will not take one after the other. */
const BRIDGE = "Noted.";

/** Converts requests for one model. A turn, or a list of tools, is converted once, however many calls carry it. */
export function createPrompter(
  provider: string,
  model: string,
  wire: Wire,
): (request: ModelRequest) => Pick<Options, "prompt" | "tools"> {
  const converted = new WeakMap<Turn, { at: number; messages: Message[] }>();
  const toolLists = new WeakMap<readonly ToolSpec[], LanguageModelV4FunctionTool[]>();
  const adapt = (message: Message) => wire.message?.(message) ?? message;
  const isOwn = (turn: AssistantTurn) => turn.provider === provider && turn.model === model;

  /** A model gets its own ids back. Others become nine letters and digits, unique in the thread, which all APIs take. */
  function callIds(turn: AssistantTurn, at: number): string[] {
    return callsOf(turn.parts).map(({ id }, index) =>
      isOwn(turn) ? id : hash("sha256", `${at} ${index} ${id}`, "base64").replace(/\W/g, "").slice(0, 9),
    );
  }

  function convert(turn: Turn, at: number, before: Turn | undefined): Message[] {
    switch (turn.role) {
      case "user":
        return [
          { role: "user", content: [text(turn.text), ...(turn.media ?? []).map((each) => attached(each, wire))] },
        ];
      case "assistant":
        return [{ role: "assistant", content: assistantParts(turn, callIds(turn, at), isOwn(turn)) }];
      case "tool":
        return resultMessages(turn.results, callIds(before as AssistantTurn, at - 1), wire);
    }
  }

  return ({ system, turns: given, tools, quirks = {} }) => {
    const turns = quirks.plain ? withSystemFirst(system, given) : given;
    const prompt = system.trim() && !quirks.plain ? [adapt({ role: "system", content: system.toWellFormed() })] : [];
    for (let at = 0; at < turns.length; at++) {
      const turn = turns[at] as Turn;
      let known = converted.get(turn);
      // A converted call id depends on where its turn stands, which compaction changes.
      if (known?.at !== at) {
        known = { at, messages: convert(turn, at, turns[at - 1]).map(adapt) };
        converted.set(turn, known);
      }
      for (const message of known.messages) {
        const last = prompt.at(-1)?.role;
        if (
          quirks.alternate_roles &&
          message.role === "user" &&
          last !== undefined &&
          last !== "assistant" &&
          last !== "system"
        ) {
          prompt.push(adapt({ role: "assistant", content: [text(BRIDGE)] }));
        }
        prompt.push(message);
      }
    }
    if (tools.length && !toolLists.has(tools)) toolLists.set(tools, tools.map(toTool));
    return { prompt, tools: toolLists.get(tools) };
  };
}

function toTool({ name, description, input_schema }: ToolSpec): LanguageModelV4FunctionTool {
  return { type: "function", name, description, inputSchema: { type: "object", properties: {}, ...input_schema } };
}

function withSystemFirst(system: string, turns: readonly Turn[]): readonly Turn[] {
  const [first] = turns;
  return first?.role === "user" ? turns.with(0, { ...first, text: `${system}\n\n${first.text}`.trim() }) : turns;
}

function assistantParts({ parts }: AssistantTurn, ids: string[], isOwn: boolean): AssistantPart[] {
  let calls = 0;
  const content = parts.flatMap((part): AssistantPart[] => {
    const data = isOwn && part.provider_data && { providerOptions: part.provider_data as SharedV4ProviderOptions };
    if (part.type === "call") {
      const toolCallId = ids[calls++] as string;
      return [{ type: "tool-call", toolCallId, toolName: toolName(part.name), input: parseInput(part.input), ...data }];
    }
    if (isOwn && part.provider_data?.[INLINE]) return [text(`<think>\n${part.text}\n</think>\n\n`)];
    if (part.type === "thinking") return isOwn ? [{ type: "reasoning", text: part.text, ...data }] : [];
    return part.text.trim() ? [{ ...text(part.text), ...data }] : [];
  });
  // The APIs refuse a message that is empty or all thinking, and some refuse a thread in which one is left out.
  return content.some(({ type }) => type !== "reasoning") ? content : [text("")];
}

/** A name that a model made up must not spoil every later request. */
function toolName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
}

/** Every API wants an object, whatever the model wrote. */
function parseInput(json: string): object {
  try {
    const input: unknown = JSON.parse(json, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
    return typeof input === "object" && input && !Array.isArray(input) ? input : {};
  } catch {
    return {};
  }
}

function resultMessages(results: ToolResult[], ids: string[], { imagesInResults }: Wire): Message[] {
  // The SDKs have no place for an image in an error.
  const isInline = (result: ToolResult) => imagesInResults && !result.is_error;
  const content = results.map((result, index) => ({
    type: "tool-result" as const,
    toolCallId: ids[index] as string,
    toolName: toolName(result.name),
    output: output(result, isInline(result) ? images(result) : []),
  }));
  const following = results.flatMap((result) =>
    result.images?.length && !isInline(result) ? [text(`From the result of ${result.name}:`), ...images(result)] : [],
  );
  const answers: Message = { role: "tool", content };
  return following.length ? [answers, { role: "user", content: following }] : [answers];
}

function output(result: ToolResult, files: LanguageModelV4FilePart[]): LanguageModelV4ToolResultOutput {
  const said = text(result.text);
  if (files.length) return { type: "content", value: [said, ...files] };
  return { type: result.is_error ? "error-text" : "text", value: said.text };
}

/** For a wire without `imagesInResults`, whose results are all text. */
export function resultText(output: LanguageModelV4ToolResultOutput): string {
  return output.type === "text" || output.type === "error-text" ? output.value : JSON.stringify(output);
}

function images({ images = [] }: ToolResult): LanguageModelV4FilePart[] {
  return images.map(file);
}

function attached(media: Media, { takesDocuments }: Wire): LanguageModelV4FilePart | LanguageModelV4TextPart {
  const filename = media.name.toWellFormed();
  if (media.media_type !== "application/pdf") return { ...file(media), filename };
  if (!takesDocuments) return text(media.text ?? "");
  // An API may go by the name's ending, though ATN goes by content.
  return { ...file(media), filename: filename.replace(/(\.pdf)?$/i, ".pdf") };
}

function file({ media_type: mediaType, base64: data }: Image): LanguageModelV4FilePart {
  return { type: "file", mediaType, data: { type: "data", data } };
}

/** The APIs refuse blank text, and half a surrogate pair. */
function text(said: string): LanguageModelV4TextPart {
  return { type: "text", text: said.trim() ? said.toWellFormed() : "(empty)" };
}
