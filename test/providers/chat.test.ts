/** The dialects of chat completions. */
import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { callsOf } from "../../src/core/conversation.ts";
import { ask, chat, failureOf, mocked, modelAt, SCHEMA, serve, stream, TOOLS, user, WHOLE } from "./support.ts";

const replyTo = async (events: object[]) => ask((await mocked("openai_compat", stream(events))).model);
const replyToText = async (text: string) => ask((await mocked("openai_compat", (answer) => answer.end(text))).model);
const event = (chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`;

type Piece = [index: number | null, id: string | null, name: string | null, input: unknown];

async function callsFrom(pieces: Piece[]) {
  const deltas = pieces.map(([index, id, name, input]) => ({
    tool_calls: [{ index, id, function: { name, arguments: input } }],
  }));
  return callsOf((await replyTo(chat(deltas, "tool_calls"))).parts);
}

describe("a request", () => {
  it("has the model, the options, the thread and the tools, and nothing else", async () => {
    const { model, sent, requests } = await mocked("openai_compat");
    await ask(model, { temperature: 0, reasoning: "low", turns: [user("Blåbær 🫐")] });
    const [{ input_schema: parameters, ...tool }] = TOOLS as [(typeof TOOLS)[0]];
    expect(requests[0]).toMatchObject({ path: "/v1/chat/completions", headers: { "user-agent": expect.any(String) } });
    expect(sent()).toEqual({
      model: "local",
      max_tokens: 4096,
      temperature: 0,
      reasoning_effort: "low",
      stream: true,
      stream_options: { include_usage: true },
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Blåbær 🫐" },
      ],
      tools: [{ type: "function", function: { ...tool, parameters } }],
    });
  });

  it("with no tools asks for the answer's schema", async () => {
    const { model, sent } = await mocked("openai_compat");
    await ask(model, { tools: [], schema: SCHEMA });
    const json_schema = { name: "response", strict: true, schema: { ...SCHEMA, additionalProperties: false } };
    expect([sent().tools, sent().response_format]).toEqual([undefined, { type: "json_schema", json_schema }]);
  });

  it.each([
    ["/v1/", "/v1/chat/completions"],
    ["/v1/chat/completions/", "/v1/chat/completions"],
    ["/v1?api-version=1", "/v1/chat/completions?api-version=1"],
  ])("for a base_url that ends in %s goes to %s", async (ending, path) => {
    const { origin, requests } = await serve(stream(WHOLE.openai_compat));
    await ask(await modelAt(origin, "openai_compat", { base_url: origin + ending }));
    expect(requests[0]!.path).toBe(path);
  });

  it("has the entry's header in place of the key, without the space around it", async () => {
    const { model, requests } = await mocked("openai_compat", undefined, {
      headers: { Authorization: "Basic abcd\n" },
    });
    await ask(model);
    expect(requests[0]!.headers.authorization).toBe("Basic abcd");
  });
});

describe("tool calls", () => {
  // biome-ignore format: a table
  it.each<[string, Piece[]]>([
    ["are numbered, and take turns", [[0, "a", "f", ""], [1, "b", "f", '{"n"'], [0, null, null, '{"n":1}'], [1, null, null, ":2}"]]],
    ["come out of order", [[1, "b", "f", '{"n":2}'], [0, "a", "f", '{"n":1}']]],
    ["have no index", [[null, "a", "f", '{"n"'], [null, "b", "f", '{"n"'], [null, "a", null, ":1}"], [null, "b", null, ":2}"]]],
    ["have no id", [[0, null, "f", '{"n":1}'], [1, null, "f", '{"n":2}']]],
    ["have neither", [[null, null, "f", '{"n"'], [null, null, null, ":1}"], [null, null, "f", '{"n"'], [null, null, null, ":2}"]]],
    ["share an index", [[0, "a", "f", ""], [0, null, null, '{"n":1}'], [0, "b", "f", ""], [0, null, null, '{"n":2}']]],
    ["share an id", [[0, "a", "f", '{"n"'], [1, "a", "f", '{"n"'], [0, "a", null, ":1}"], [1, "a", null, ":2}"]]],
    ["share both", [[0, "a", "f", '{"n":1}'], [0, "a", "f", '{"n":2}']]],
    ["repeat the name", [[0, "a", "f", ""], [0, "a", "f", '{"n"'], [0, "a", "f", ":1}"], [1, "b", "f", '{"n":2}']]],
    ["go on with a blank id and name", [[0, "a", "f", '{"n"'], [0, "", "", ":1}"], [1, "b", "f", '{"n":2}'], [2, "", "", ""]]],
    ["have a new id in each piece", [[0, "a", "f", '{"n"'], [0, "x", "f", ""], [0, "y", null, ":1}"], [1, "b", "f", '{"n":2}']]],
    ["are named late", [[0, "a", null, '{"n"'], [0, null, "f", ":1}"], [1, "b", "f", '{"n":2}']]],
    ["have objects for arguments", [[0, "a", "f", { n: 1 }], [1, "b", "f", { n: 2 }]]],
  ])("are told apart when their pieces %s", async (_, pieces) => {
    const calls = await callsFrom(pieces);
    expect(calls.map(({ name, input }) => name + input)).toEqual(['f{"n":1}', 'f{"n":2}']);
    expect(new Set(calls.map(({ id }) => id).filter(Boolean)).size).toBe(2);
  });

  it("fail the reply if one never gets a name", async () => {
    expect(await failureOf(callsFrom([[0, "a", null, "{}"]]))).toMatchObject({ fault: "outage", billable: true });
  });
});

describe("a reply", () => {
  it("keeps text and thinking in their order, also from a list of content", async () => {
    const content = [
      { type: "thinking", thinking: [{ type: "text", text: "Or?" }] },
      { type: "text", text: "No." },
    ];
    const { parts } = await replyTo(
      chat([{ reasoning_content: "Hm.", content: "Ye" }, { content: "s." }, { content }]),
    );
    expect(parts).toEqual([
      { type: "thinking", text: "Hm." },
      { type: "text", text: "Yes." },
      { type: "thinking", text: "Or?" },
      { type: "text", text: "No." },
    ]);
  });

  it.each([
    [{ refusal: "No." }, "stop", "refusal"],
    [{ content: "No.", refusal: false }, "stop", "end"],
    [{ content: "No." }, "content_filter", "refusal"],
    [{ content: "No." }, "length", "length"],
    [{ content: "No." }, "eos", "end"],
  ])("of %j that ends with %s stops as %s", async (delta, reason, stop) => {
    expect(await replyTo(chat([delta], reason))).toMatchObject({ stop, parts: [{ text: "No." }] });
  });

  it("may have events with no choice or no delta, and its usage last", async () => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 2,
      prompt_tokens_details: { cached_tokens: 4, cache_write_tokens: 3 },
    };
    const events = [{ choices: [] }, { choices: [{}] }, ...chat([{ content: "Hi." }]), { choices: [], usage }];
    expect((await replyTo(events)).tokens).toEqual({ input: 10, cache_read: 4, cache_write: 3, output: 2 });
  });

  it("may have comments, carriage returns and a last word", async () => {
    const text = `: wait\n\n${chat([{ content: "Hi." }])
      .map(event)
      .join("")}data: [DONE]\n\n`;
    expect((await replyToText(text.replaceAll("\n", "\r\n"))).parts).toEqual([{ type: "text", text: "Hi." }]);
  });

  it("may be split inside a character", async () => {
    const bytes = Buffer.from(
      chat([{ content: "🫐" }])
        .map(event)
        .join(""),
    );
    const middle = bytes.indexOf("🫐") + 2;
    const heard = new EventTarget();
    const { model } = await mocked("openai_compat", async (response) => {
      response.write(bytes.subarray(0, middle));
      await once(heard, "progress");
      response.end(bytes.subarray(middle));
    });
    const { parts } = await ask(model, {}, { onProgress: () => heard.dispatchEvent(new Event("progress")) });
    expect(parts).toEqual([{ type: "text", text: "🫐" }]);
  });

  it.each(["{broken", '{"object":"error"}', "null"])("is a billable outage if it has the event %s", async (data) => {
    const text = `data: ${data}\n\n${chat([{ content: "Hi." }])
      .map(event)
      .join("")}`;
    expect(await failureOf(replyToText(text))).toMatchObject({ fault: "outage", billable: true });
  });

  it("is cut off if one event has millions of characters in short lines", async () => {
    const text = `data: ${"x".repeat(1000)}\n`.repeat(9000);
    expect(await failureOf(replyToText(text))).toMatchObject({ fault: "refused" });
  });
});

it("an error whose body breaks off still counts by its status", async () => {
  const { model } = await mocked("openai_compat", (response) =>
    response.writeHead(429, { "retry-after": "2" }).write("{", () => response.destroy()),
  );
  expect(await failureOf(ask(model))).toMatchObject({ fault: "rate_limit", retryAfterMs: 2000, billable: false });
});
