/** A conversation as ATN keeps it. A provider's own format exists only for the length of a call. */

/** Whatever a provider needs to have back with a part, such as the signature on a thinking block. */
export type ProviderData = Record<string, Record<string, unknown>>;

export interface ToolCall {
  type: "call";
  id: string;
  name: string;
  /** JSON as the model wrote it, which may not parse. */
  input: string;
  /** The masks in `input` that stand where the model itself wrote a secret. */
  masks?: string[];
  provider_data?: ProviderData;
}

export type Part = { type: "text" | "thinking"; text: string; provider_data?: ProviderData } | ToolCall;

export interface Image {
  media_type: string;
  base64: string;
}

/** An image or a PDF in a user's turn. */
export interface Media extends Image {
  name: string;
  /** For a PDF: what to send in its place, where the API takes no documents. */
  text?: string | undefined;
}

export interface ToolResult {
  call_id: string;
  name: string;
  text: string;
  is_error: boolean;
  images?: Image[];
  /** What a file held before `write_file`, so that the change can be shown. No model is sent it. */
  replaced?: string | undefined;
}

/** A turn never changes once made, so what is derived from one can be cached by its identity. */
export type Turn =
  | { role: "user"; text: string; media?: Media[] | undefined }
  | { role: "assistant"; provider: string; model: string; parts: Part[] }
  | { role: "tool"; results: ToolResult[] };

export interface ToolSpec {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
}

export interface Tokens {
  /** All input, cached or not. */
  input: number;
  /** The part of `input` that was read from the cache. */
  cache_read: number;
  /** The part of `input` that was written to the cache. */
  cache_write: number;
  /** All output, thinking included. */
  output: number;
}

export const NO_TOKENS: Tokens = { input: 0, cache_read: 0, cache_write: 0, output: 0 };

export type StopReason = "end" | "tool_calls" | "length" | "refusal";

export function textOf(parts: Part[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

export function callsOf(parts: Part[]): ToolCall[] {
  return parts.filter((part) => part.type === "call");
}
