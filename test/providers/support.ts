import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Config } from "../../src/core/config.ts";
import type { Turn } from "../../src/core/conversation.ts";
import { createSecrets } from "../../src/core/secrets.ts";
import type { Listener, Model, ModelReply, ModelRequest } from "../../src/providers/model.ts";
import { createProviders } from "../../src/providers/providers.ts";
import { NO_OLLAMA } from "../support/no-ollama.ts";

export const KEY = "sk-dummy-0123456789";
export const TYPES = ["anthropic", "openai", "gemini", "ollama", "openai_compat"] as const;
export type Type = (typeof TYPES)[number];

export const TOOLS = [
  {
    name: "weather",
    description: "The weather in a city.",
    input_schema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  },
];

export const MEDIA = [
  { name: "dot.png", media_type: "image/png", base64: "UE5H" },
  { name: "menu", media_type: "application/pdf", base64: "UERG", text: "[Page 1] Tea" },
];

export const SCHEMA = { type: "object", properties: { degrees: { type: "number" } }, required: ["degrees"] };

export function setUp(config: object = {}, more: any = {}) {
  const secrets = createSecrets();
  const env = { ...NO_OLLAMA, ...more.env };
  const providers = createProviders({ config: Config.parse(config), secrets, ...more, env });
  onTestFinished(() => providers.close());
  return { ...providers, secrets };
}

/** A model of the provider `it`, whose server is at `origin`. */
export async function modelAt(origin: string, type: Type, entry: object = {}) {
  const base_url = type === "openai" || type === "openai_compat" ? `${origin}/v1` : origin;
  const named = { openai_compat: { default_model: "local" }, ollama: { default_model: "qwen3" } }[type as string];
  const providers = setUp({ providers: { it: { type, base_url, api_key: KEY, ...named, ...entry } } });
  return (await providers.chain({ provider: "it" }))[0]!;
}

export const user = (text: string): Turn => ({ role: "user", text });

export const said = ({ provider, id }: Pick<Model, "provider" | "id">, { parts }: Pick<ModelReply, "parts">): Turn => ({
  role: "assistant",
  provider,
  model: id,
  // As the store gives it back.
  parts: JSON.parse(JSON.stringify(parts)),
});

export const answers = ({ parts }: Pick<ModelReply, "parts">, more: object = {}): Turn => ({
  role: "tool",
  results: parts
    .filter((part) => part.type === "call")
    .map(({ id, name }) => ({ call_id: id, name, text: "Sunny.", is_error: false, ...more })),
});

export function ask(model: Model, request: Partial<ModelRequest> = {}, listener: Partial<Listener> = {}) {
  return model.call(
    { system: "Be brief.", turns: [user("Hello.")], tools: TOOLS, maxTokens: 4096, ...request },
    { signal: new AbortController().signal, onProgress() {}, ...listener },
  );
}

export const failureOf = (call: Promise<unknown>) =>
  call.then(
    (reply) => Promise.reject(new Error(`expected a failure, got ${JSON.stringify(reply)}`)),
    (error) => error,
  );

interface Seen {
  path: string;
  headers: IncomingHttpHeaders;
  body: any;
}
export type Answer = (response: ServerResponse, seen: Seen) => unknown;

/** A loopback server that lasts as long as the test. */
export async function serve(answer: Answer) {
  const requests: Seen[] = [];
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    const seen = { path: request.url!, headers: request.headers, body };
    requests.push(seen);
    answer(response, seen);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(stop);
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, server, stop };
}

/** A model whose calls get `answer`, and the body of the last call. */
export async function mocked(type: Type, answer: Answer = stream(WHOLE[type]), entry: object = {}) {
  const server = await serve((response, seen) =>
    seen.path.startsWith("/api/") ? response.writeHead(404).end() : answer(response, seen),
  );
  return { ...server, model: await modelAt(server.origin, type, entry), sent: () => server.requests.at(-1)!.body };
}

export function stream(events: object[], then: "end" | "reset" | "hang" = "end"): Answer {
  return (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""), () => {
      if (then === "end") response.end();
      if (then === "reset") response.destroy();
    });
  };
}

export function status(code: number, body: unknown, headers: object = {}): Answer {
  return (response) =>
    response.writeHead(code, { ...headers }).end(typeof body === "string" ? body : JSON.stringify(body));
}

/** Anthropic's events for blocks, each given as its start and its deltas. */
export function claude(blocks: object[][], stop_reason = "end_turn", usage: object = { input_tokens: 10 }) {
  return [
    { type: "message_start", message: { id: "msg_1", model: "m", role: "assistant", usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ];
}

export function responses(items: object[], usage: object = { input_tokens: 10, output_tokens: 5 }) {
  return [
    { type: "response.created", response: { id: "resp_1", created_at: 1, model: "m" } },
    ...items.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item },
      { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
    ]),
    { type: "response.completed", response: { usage } },
  ];
}

export function gemini(parts: object[], finishReason = "STOP", usageMetadata: object = { promptTokenCount: 10 }) {
  return [{ candidates: [{ content: { role: "model", parts } }] }, { candidates: [{ finishReason }], usageMetadata }];
}

export function chat(deltas: object[], finish_reason = "stop", usage?: object) {
  return [...deltas.map((delta) => ({ choices: [{ delta }] })), { choices: [{ delta: {}, finish_reason }], usage }];
}

const INPUT = '{"city":"Oslo"}';
export const CALLS = {
  anthropic: [
    { type: "tool_use", id: "toolu_1", name: "weather", input: {} },
    { type: "input_json_delta", partial_json: INPUT },
  ],
  openai: { type: "function_call", id: "fc_1", call_id: "call_1", name: "weather", arguments: INPUT },
  gemini: { functionCall: { name: "weather", args: JSON.parse(INPUT) } },
  chat: { tool_calls: [{ index: 0, id: "call_1", function: { name: "weather", arguments: INPUT } }] },
};

/** On each wire, a reply that calls a tool. It is whole only with its last event. */
export const WHOLE: Record<Type, object[]> = {
  anthropic: claude([CALLS.anthropic], "tool_use"),
  openai: responses([CALLS.openai]),
  gemini: gemini([CALLS.gemini]),
  ollama: chat([CALLS.chat], "tool_calls"),
  openai_compat: chat([CALLS.chat], "tool_calls"),
};
