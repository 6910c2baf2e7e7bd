/** A world whose `claude_max` is the real SDK, on a loopback Messages API that plays the same roles as the scripted model. */
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { serve } from "../support/machine.ts";
import { requires } from "../support/requires.ts";
import { malformed, thinker, world } from "../support/world.ts";

export const KEY = "dummy-key-for-the-mock";
export const MODULES = join(import.meta.dirname, "node_modules");

export const withSdk = requires(
  "Claude Agent SDK (npm ci --prefix test/claude)",
  existsSync(join(MODULES, "@anthropic-ai/claude-agent-sdk")),
);

export const claude = (role, more = {}) => thinker(role, { provider: "claude_max", ...more });

const blocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const textIn = (content) =>
  blocks(content ?? [])
    .flatMap(({ text }) => text ?? [])
    .join("\n");

/** A request in the shape that the scripted model gives its scripts. */
function readRequest(body) {
  const messages = body.messages.flatMap(({ role, content }) => {
    const of = (type) => blocks(content).filter((block) => block.type === type);
    if (role === "assistant") return { role, text: textIn(content), calls: of("tool_use") };
    const results = of("tool_result").map(({ tool_use_id: callId, content, is_error: isError = false }) => {
      return { role: "tool", callId, text: textIn(content), isError };
    });
    return [...results, ...(of("text").length ? [{ role, text: textIn(content) }] : [])];
  });
  const texts = (from) => messages.filter(({ role }) => role === from).map(({ text }) => text);
  const [, role = "other", arg] = /\[\[([\w-]+)(?::([^\]]*))?\]\]/.exec(textIn(body.system)) ?? [];
  return {
    ...{ body, role, arg, messages, tools: (body.tools ?? []).map(({ name }) => name) },
    ...{ turn: texts("assistant").length, heard: texts("user").join("\n"), results: texts("tool") },
  };
}

function* eventsOf({ text, thinking, calls = [], stop, usage, isCut }, model) {
  const counts = { input_tokens: 100, output_tokens: 1, ...usage };
  const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", content: [] };
  yield { type: "message_start", message: { ...message, model, usage: counts } };
  const content = [
    thinking && [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature: "SIGNED" },
    ],
    text && [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ],
    ...calls.map(({ name, input }) => [
      { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name, input: {} },
      { type: "input_json_delta", partial_json: typeof input === "string" ? input : JSON.stringify(input) },
    ]),
  ];
  for (const [index, [content_block, ...deltas]] of content.filter(Boolean).entries()) {
    yield { type: "content_block_start", index, content_block };
    for (const delta of deltas) yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  if (isCut) return;
  const stop_reason = stop ?? (calls.length ? "tool_use" : "end_turn");
  yield { type: "message_delta", delta: { stop_reason }, usage: { ...usage, output_tokens: 20 } };
  yield { type: "message_stop" };
}

export async function mockApi(roles) {
  const requests = [];
  const { url, visits } = await serve(async (incoming, response) => {
    const request = { ...readRequest(await json(incoming)), headers: incoming.headers };
    requests.push(request);
    const script = roles[request.role] ?? "Notes on the work so far.";
    const played = await (typeof script === "function" ? script(request) : script);
    const reply = typeof played === "string" ? { text: played } : played;
    if (reply.error) {
      const body = { type: "error", error: { type: "api_error", message: reply.error.message } };
      return void response
        .writeHead(reply.error.status, { "content-type": "application/json" })
        .end(JSON.stringify(body));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of eventsOf(reply, request.body.model)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  onTestFinished(() => {
    expect(visits.filter((path) => !path.startsWith("/v1/messages?"))).toEqual([]);
    expect(requests.map(malformed).filter(Boolean)).toEqual([]);
  });
  const of = (role) => requests.filter((request) => request.role === role);
  return { url, requests, of, last: (role) => of(role).at(-1) };
}

/** As `world`. `entry` adds to the provider's, and `w.api` has the SDK's requests. */
export async function claudeWorld({ entry = {}, config = {}, roles = {}, ...options }: any) {
  const api = await mockApi(roles);
  const providers = { main: {}, claude_max: { base_url: api.url, api_key: KEY, ...entry } };
  const w = await world({ ...options, roles, config: { providers, ...config }, host: false });
  symlinkSync(MODULES, join(w.home, "node_modules"));
  await w.restart({ host: options.host });
  return Object.assign(w, { api, providers });
}
