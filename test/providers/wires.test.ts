import { describe, expect, it } from "vitest";
import { callsOf, type Part } from "../../src/core/conversation.ts";
import {
  answers,
  ask,
  CALLS,
  chat,
  claude,
  gemini,
  mocked,
  modelAt,
  responses,
  said,
  serve,
  stream,
  type Type,
  user,
  WHOLE,
} from "./support.ts";

/** The body of the request that follows a reply. */
async function afterReply(type: Type, events: object[], entry = {}, request = {}) {
  const { model, sent } = await mocked(type, stream(events), entry);
  const reply = await ask(model, request);
  await ask(model, { ...request, turns: [user("Go."), said(model, reply), answers(reply)] });
  return sent();
}

describe("usage", () => {
  // biome-ignore format: a table
  it.each<[Type, object[], object]>([
    ["anthropic", claude([], "end_turn", { input_tokens: 10, cache_read_input_tokens: 70, cache_creation_input_tokens: 20 }), { cache_write: 20 }],
    ["openai", responses([], { input_tokens: 100, input_tokens_details: { cached_tokens: 70 }, output_tokens: 5 }), {}],
    ["gemini", gemini([], "STOP", { promptTokenCount: 100, cachedContentTokenCount: 70, candidatesTokenCount: 2, thoughtsTokenCount: 3 }), {}],
    ["openai_compat", chat([], "stop", { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 70 }, completion_tokens: 2, total_tokens: 105 }), {}],
  ])("from %s counts cached input once, and thinking as output", async (type, events, more) => {
    const { model } = await mocked(type, stream(events));
    expect((await ask(model)).tokens).toEqual({ input: 100, cache_read: 70, cache_write: 0, output: 5, ...more });
  });

  it.each([undefined, { prompt_tokens: 0, completion_tokens: 0 }])("of %j is left to be estimated", async (usage) => {
    const { model, sent } = await mocked("openai_compat", stream(chat([{ content: "Hi." }], "stop", usage)));
    expect((await ask(model)).tokens).toBeUndefined();
    expect(sent().stream_options).toEqual({ include_usage: true });
  });
});

it.each<[Type, string, object[]]>([
  ["anthropic", "length", claude([CALLS.anthropic], "max_tokens")],
  ["anthropic", "refusal", claude([], "refusal")],
  [
    "openai",
    "length",
    responses([CALLS.openai]).with(-1, {
      type: "response.incomplete",
      response: { incomplete_details: { reason: "max_output_tokens" }, usage: { input_tokens: 1, output_tokens: 1 } },
    }),
  ],
  ["gemini", "length", gemini([CALLS.gemini], "MAX_TOKENS")],
  ["gemini", "refusal", [{ promptFeedback: { blockReason: "SAFETY" } }]],
  ["openai_compat", "length", chat([CALLS.chat], "length")],
  ["openai_compat", "tool_calls", chat([CALLS.chat], "stop")],
  ["openai_compat", "end", chat([{ content: "Hi." }], "eos")],
])("a reply from %s can stop with %s", async (type, stop, events) => {
  expect((await ask((await mocked(type, stream(events))).model)).stop).toBe(stop);
});

it.each<Type>(["anthropic", "openai", "gemini", "openai_compat"])(
  "a comment from %s is a sign of life",
  async (type) => {
    const heard = Promise.withResolvers<void>();
    const { model } = await mocked(type, async (response) => {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": still here\n\n");
      await heard.promise;
      response.end(WHOLE[type].map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
    });
    expect((await ask(model, {}, { onProgress: () => heard.resolve() })).stop).toBe("tool_calls");
  },
);

it.each<Type>(["anthropic", "openai", "openai_compat"])(
  "a query in the address of %s stays at its end",
  async (type) => {
    const { origin, requests } = await serve(stream(WHOLE[type]));
    await ask(await modelAt(origin, type, { base_url: `${origin}/v1?api-version=1` }));
    expect(requests[0]!.path).toMatch(/^\/v1\/[a-z/]+\?api-version=1$/);
  },
);

describe("a model that is newer than the price list", () => {
  const million = { input: 0, cache_read: 0, cache_write: 0, output: 1e6 };
  it.each<[Type, string, string]>([
    ["anthropic", "claude-opus-9", "claude-opus-5-5"],
    ["openai", "gpt-9-mini", "gpt-5.4-mini"],
    ["gemini", "gemini-9-pro", "gemini-3.1-pro-preview"],
  ])("of %s, %s, has its family's limits and more than its price", async (type, newer, listed) => {
    const [guessed, known] = await Promise.all(
      [newer, listed].map((default_model) => modelAt("http://127.0.0.1:9", type, { default_model })),
    );
    expect([guessed!.contextWindow, guessed!.defaultMaxTokens]).toEqual([known!.contextWindow, 32_000]);
    expect(guessed!.cost(million)).toBeGreaterThan(known!.cost(million)!);
  });
});

describe("Anthropic", () => {
  const thinking = [
    { type: "thinking", thinking: "" },
    { type: "thinking_delta", thinking: "Hm." },
    { type: "signature_delta", signature: "SIGNED" },
  ];
  const thoughtful = claude([thinking, [{ type: "redacted_thinking", data: "HIDDEN" }], CALLS.anthropic], "tool_use");
  const older = { default_model: "claude-haiku-4-5" };

  it("gets its thinking back as it was signed", async () => {
    const { messages } = await afterReply("anthropic", thoughtful);
    expect(messages[1].content).toEqual([
      { type: "thinking", thinking: "Hm.", signature: "SIGNED" },
      { type: "redacted_thinking", data: "HIDDEN" },
      { type: "tool_use", id: "toolu_1", name: "weather", input: { city: "Oslo" } },
    ]);
  });

  it("marks the tools, the system text and the last two ends of the thread, and changes nothing else", async () => {
    const { model, sent, requests } = await mocked("anthropic");
    const turns = [user("Go.")];
    for (let calls = 0; calls < 3; calls++) {
      const reply = await ask(model, { turns: [...turns] });
      turns.push(said(model, reply), answers(reply));
    }
    const isMarked = (blocks) => Boolean(blocks.at(-1).cache_control);
    expect([sent().tools, sent().system].map(isMarked)).toEqual([true, true]);
    expect(sent().messages.map(({ content }) => isMarked(content))).toEqual([false, false, true, false, true]);
    const bare = (body) => JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value));
    expect(bare({ ...sent(), messages: sent().messages.slice(0, 3) })).toBe(bare(requests[1]!.body));
    expect(requests[0]!.path).toBe("/v1/messages");
  });

  const drop = { block_binding: { prefix_mismatch_behavior: "drop_block" } };
  it.each([
    ["sonnet", undefined, 9000, drop, undefined],
    ["sonnet", "high", 16, { type: "adaptive", display: "summarized", ...drop }, "high"],
    ["opus", "none", 9000, { type: "adaptive", display: "summarized", ...drop }, "low"],
    ["claude-sonnet-4-6", "none", 9000, { type: "disabled" }, undefined],
    ["claude-sonnet-4-20250514", undefined, 9000, undefined, undefined],
    ["claude-haiku-4-5", "low", 9000, { type: "enabled", budget_tokens: 2048 }, undefined],
    ["claude-haiku-4-5", "high", 9000, { type: "enabled", budget_tokens: 4500 }, undefined],
    ["claude-haiku-4-5", "high", 2000, { type: "disabled" }, undefined],
  ] as const)("has %s think (%s) within %i tokens", async (default_model, reasoning, maxTokens, thinking, effort) => {
    const { model, sent } = await mocked("anthropic", undefined, { default_model });
    await ask(model, { reasoning, maxTokens });
    expect([sent().max_tokens, sent().thinking, sent().output_config?.effort]).toEqual([maxTokens, thinking, effort]);
  });

  it("goes on thinking by budget only in a run of calls that began with it", async () => {
    expect((await afterReply("anthropic", thoughtful, older, { reasoning: "low" })).thinking.type).toBe("enabled");
    expect((await afterReply("anthropic", WHOLE.anthropic, older, { reasoning: "low" })).thinking.type).toBe(
      "disabled",
    );
  });
});

describe("OpenAI", () => {
  it("stores nothing, and gets its encrypted reasoning back", async () => {
    const events = responses([{ type: "reasoning", id: "rs_1", encrypted_content: "SEALED" }, CALLS.openai]);
    const body = await afterReply("openai", events, {}, { reasoning: "high", cacheKey: "KEY" });
    expect(body.prompt_cache_key).toBe("KEY");
    expect(body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"], tools: [{ strict: false }] });
    expect(body.reasoning).toEqual({ effort: "high" });
    expect(body.input.slice(2)).toMatchObject([
      { type: "reasoning", encrypted_content: "SEALED" },
      { type: "function_call", call_id: "call_1" },
      { type: "function_call_output", call_id: "call_1", output: "Sunny." },
    ]);
  });
});

describe("Gemini", () => {
  it("gets the signature of its call back", async () => {
    const { contents } = await afterReply("gemini", gemini([{ ...CALLS.gemini, thoughtSignature: "SIGNED" }]));
    expect(contents[1].parts).toMatchObject([{ functionCall: { name: "weather" }, thoughtSignature: "SIGNED" }]);
  });

  it.each([
    ["gemini-3.8-flash", "high", 9000, { thinkingLevel: "high", includeThoughts: true }],
    ["gemini-2.5-flash", "high", 9000, { thinkingBudget: 4500, includeThoughts: true }],
    ["gemini-2.5-flash", "high", 16, { thinkingBudget: 0, includeThoughts: false }],
    ["gemini-2.5-pro", "none", 9000, { thinkingBudget: 128, includeThoughts: true }],
    ["gemini-2.5-pro", "high", 16, undefined],
  ] as const)("has %s think (%s) within %i tokens", async (default_model, reasoning, maxTokens, thinkingConfig) => {
    const { model, sent } = await mocked("gemini", undefined, { default_model });
    await ask(model, { reasoning, maxTokens });
    expect(sent().generationConfig).toEqual({ maxOutputTokens: maxTokens, thinkingConfig });
  });
});

describe("an OpenAI-compatible server", () => {
  it.each(["reasoning", "reasoning_content"])("gets its thinking back as %s, if that is its word", async (field) => {
    const { messages } = await afterReply("openai_compat", chat([{ [field]: "H" }, { [field]: "m." }, CALLS.chat]));
    const tool_calls = [{ id: "call_1", type: "function", function: CALLS.chat.tool_calls[0]!.function }];
    expect(messages[2]).toEqual({ role: "assistant", content: null, [field]: "Hm.", tool_calls });
  });

  it("gets reasoning_details back whole, also where there was no text of thinking", async () => {
    const text = { type: "reasoning.text", index: 0 };
    const sealed = { type: "reasoning.encrypted", data: "SEALED", index: 1 };
    const pieces = [{ ...text, text: "H" }, { ...text, text: "m." }, { ...text, signature: "SIGNED" }, sealed];
    const events = chat([...pieces.map((piece) => ({ reasoning_details: [piece] })), CALLS.chat]);
    const { messages } = await afterReply("openai_compat", events);
    expect(messages[2].reasoning_details).toEqual([{ ...text, text: "Hm.", signature: "SIGNED" }, sealed]);
  });

  it("gets reasoning_content on every reply, if it is DeepSeek", async () => {
    const { messages } = await afterReply("openai_compat", WHOLE.openai_compat, { default_model: "deepseek-v4-pro" });
    expect(messages[2].reasoning_content).toBe("");
  });

  it("is asked to cache a thread that is for Claude, and no other", async () => {
    const marks = async (default_model) =>
      (await afterReply("openai_compat", WHOLE.openai_compat, { default_model })).messages.map(({ content }) =>
        Boolean(content?.[0]?.cache_control),
      );
    expect(await marks("anthropic/claude-sonnet-5.5")).toEqual([true, true, false, true]);
    expect(await marks("qwen3")).toEqual([false, false, false, false]);
  });

  it.each([
    [{ cost: 0.25 }, 0.25],
    [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 1 } }, 1.25],
  ])("may report the cost as %j, which then prices a model that had no price", async (more, usd) => {
    const usage = { prompt_tokens: 10, completion_tokens: 2, ...more };
    const { model } = await mocked("openai_compat", stream(chat([{ content: "Hi." }], "stop", usage)));
    const reply = await ask(model);
    expect([reply.usd, model.cost(reply.tokens!)]).toEqual([usd, 2 * usd]);
  });

  it.each([
    [["<think>", "Red? No.", "</think>", "\n\nBlue."], "Red? No.", "Blue."],
    [["Red? No.\n</think>\n\nBlue."], "Red? No.", "Blue."],
    [["<think>\n\n</think>\n\nBlue."], undefined, "Blue."],
    [["Write <think>\n</think>\nfirst."], undefined, "Write <think>\n</think>\nfirst."],
    [["```\n</think>\n```"], undefined, "```\n</think>\n```"],
  ])("that says %j has thought %j", async (pieces, thinking, text) => {
    const { model } = await mocked("openai_compat", stream(chat(pieces.map((content) => ({ content })))));
    const { parts } = await ask(model);
    const textOf = (kind) => (parts.find(({ type }) => type === kind) as any)?.text;
    expect([textOf("thinking"), textOf("text")]).toEqual([thinking, text]);
  });

  it("gets a thought signature back", async () => {
    const extra_content = { google: { thought_signature: "SIGNED" } };
    const events = chat([{ tool_calls: [{ ...CALLS.chat.tool_calls[0], extra_content }] }]);
    expect((await afterReply("openai_compat", events)).messages[2].tool_calls).toMatchObject([{ extra_content }]);
  });

  it("may give calls no arguments", async () => {
    const tool_calls = ["a", "b"].map((name, index) => ({ index, id: name, function: { name, arguments: "" } }));
    const calls = callsOf((await ask((await mocked("openai_compat", stream(chat([{ tool_calls }])))).model)).parts);
    expect(calls).toMatchObject([
      { name: "a", input: "{}" },
      { name: "b", input: "{}" },
    ]);
  });

  it("is not sent the thinking of another of its models", async () => {
    const { model, sent } = await mocked("openai_compat");
    const parts: Part[] = [
      { type: "thinking", text: "Hm." },
      { type: "text", text: "Hi." },
    ];
    await ask(model, { turns: [user("Go."), said({ ...model, id: "other" }, { parts }), user("On.")] });
    expect(sent().messages[2]).toEqual({ role: "assistant", content: "Hi." });
  });
});
