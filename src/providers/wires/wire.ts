import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  LanguageModelV4Message,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import type { Link } from "../chain.ts";
import type { Http } from "../http.ts";
import type { ModelRequest } from "../model.ts";
import type { Traits } from "../traits.ts";

export type Message = LanguageModelV4Message;

/** What a wire is asked for. The messages and tools in it are shared between calls, and must not be changed. */
export interface Options extends LanguageModelV4CallOptions {
  tools?: LanguageModelV4FunctionTool[];
  maxOutputTokens: number;
  reasoning?: ModelRequest["reasoning"];
  /** For the wire to enforce, if its API can do so and still let the model call its tools. */
  schema?: ModelRequest["schema"];
  cacheKey?: ModelRequest["cacheKey"];
  quirks?: ModelRequest["quirks"];
  /** The provider's own search is then the only tool. */
  search?: ModelRequest["search"];
}

export interface Streamed {
  stream: AsyncIterable<LanguageModelV4StreamPart>;
}

/** A model, and what is particular to the API behind it. */
export interface Wire {
  stream(options: Options): PromiseLike<Streamed>;
  /** Whether a tool result can hold an image. If not, the image follows as a user message. */
  imagesInResults?: boolean;
  /** Whether a user's message can hold a PDF. If not, its text is sent. */
  takesDocuments?: boolean;
  /** Adapts a message, once for all the calls that carry it. */
  message?(message: Message): Message;
  /** The page that a search's result stands for, where the provider gives an address of its own. */
  pageOf?(url: string, signal: AbortSignal): Promise<string>;
}

export interface Opening extends Link {
  /** The model's own, for a wire to correct once its server says better. */
  traits: Traits;
  connect(): Promise<Http>;
}

export type OpenWire = (opening: Opening) => Promise<Wire>;

/** Metadata under this name at the end of a stream is kept with the reply's thinking. */
export const OF_THINKING = "thinking";

const THINKING_BUDGETS = { none: 0, low: 2048, medium: 8192, high: 16_384 };
const LEAST_THINKING_BUDGET = 1024;

/** For models that think by a number of tokens: no more than half of the output cap, or 0 if that is too little. */
export function thinkingBudget({ reasoning = "none", maxOutputTokens }: Options): number {
  const budget = Math.min(THINKING_BUDGETS[reasoning], Math.floor(maxOutputTokens / 2));
  return budget < LEAST_THINKING_BUDGET ? 0 : budget;
}

/**
 * Marks, for Claude's cache, the system text, the end of the thread, and where the last request ended.
 * The API looks back only 20 blocks from a mark for a cached prefix, and one turn of parallel calls can hold more.
 */
export function withBreakpoints<Item extends { role: string }>(messages: Item[], mark: (item: Item) => Item): Item[] {
  const before = messages.findLastIndex(({ role }) => role === "assistant") - 1;
  return messages.map((message, index) =>
    message.role === "system" || index === before || index === messages.length - 1 ? mark(message) : message,
  );
}
