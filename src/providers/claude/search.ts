/** The SDK's `WebSearch`, in a run of its own, so that it can follow an approval or a restart like any other tool. */
import type { Tokens } from "../../core/conversation.ts";
import type { Listener, ModelReply, ModelRequest } from "../model.ts";
import type { Block, Result } from "./messages.ts";
import type { Failure } from "./reply.ts";
import { runSdk, type Setup } from "./sdk.ts";

const SYSTEM = "Call WebSearch once, with exactly the arguments that you are given.";

export async function search(setup: Setup, request: ModelRequest, listener: Listener): Promise<ModelReply | Failure> {
  const text = JSON.stringify(request.search);
  let searches = 0;
  let found: string | undefined;
  let begun = false;
  const options = {
    tools: ["WebSearch"],
    persistSession: false,
    effort: "low",
    // Only the search that was allowed is made, whatever the model asks for.
    canUseTool: async () =>
      searches++ ? { behavior: "deny", message: "" } : { behavior: "allow", updatedInput: JSON.parse(text) },
  };
  const content: Block[] = [{ type: "text", text }];
  const messages = runSdk(setup, { ...request, system: SYSTEM, content, options, signal: listener.signal });
  let result!: Result;
  for await (const message of messages) {
    listener.onProgress();
    begun ||= message.type === "stream_event";
    if (message.type === "user") found = [found, textIn(message.message.content)].filter(Boolean).join("\n");
    if (message.type !== "result") continue;
    result = message;
    break;
  }
  if (!found) return { result, begun };
  return { parts: [{ type: "text", text: found }], stop: "end", tokens: tokensOf(result), usd: result.total_cost_usd };
}

function textIn(content: string | Block[]): string {
  if (typeof content === "string") return content;
  const texts = content.map((block) =>
    block.type === "tool_result" ? textIn(block.content) : block.type === "text" ? block.text : "",
  );
  return texts.join("\n");
}

function tokensOf({ modelUsage }: Result): Tokens {
  const sum = (key: keyof Result["modelUsage"][string]) =>
    Object.values(modelUsage).reduce((total, usage) => total + usage[key], 0);
  const [cache_read, cache_write] = [sum("cacheReadInputTokens"), sum("cacheCreationInputTokens")];
  return { input: sum("inputTokens") + cache_read + cache_write, cache_read, cache_write, output: sum("outputTokens") };
}
