/** The little that ATN uses of the Claude Agent SDK's types. They are declared here, so that it builds without it. */

export interface Sdk {
  query(input: { prompt: AsyncIterable<unknown>; options: Record<string, unknown> }): AsyncIterator<Message> & {
    close(): void;
  };
}

export type Block =
  | { type: "text"; text: string }
  | { type: "image" | "document"; source: { type: "base64"; media_type: string; data: string } }
  | { type: "tool_result"; tool_use_id: string; content: string | Block[]; is_error?: boolean };

export interface Usage {
  input_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  output_tokens?: number | null;
}

type StreamEvent =
  | { type: "message_start"; message: { usage?: Usage } }
  | { type: "content_block_start"; index: number; content_block: { type: string; id: string; name: string } }
  | { type: "content_block_delta"; index: number; delta: { text?: string; thinking?: string; partial_json?: string } }
  | { type: "message_delta"; delta: { stop_reason: string | null }; usage?: Usage }
  | { type: "content_block_stop" | "message_stop" };

export interface Result {
  type: "result";
  subtype: string;
  result?: string;
  errors?: string[];
  api_error_status?: number | null;
  total_cost_usd: number;
  modelUsage: Record<
    string,
    Record<"inputTokens" | "cacheReadInputTokens" | "cacheCreationInputTokens" | "outputTokens", number>
  >;
}

export type Message =
  | { type: "system"; subtype: string }
  | { type: "stream_event"; event: StreamEvent }
  | { type: "assistant"; session_id: string; uuid: string }
  | { type: "user"; message: { content: string | Block[] } }
  | Result;
