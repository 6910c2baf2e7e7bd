import { describe, expect, it } from "vitest";
import { ollamaUrl } from "../../src/providers/ollama/host.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { answers, ask, KEY, MEDIA, SCHEMA, said, serve, setUp, status, stream, user, WHOLE } from "./support.ts";

const KEYS = { ANTHROPIC_API_KEY: `${KEY}-a`, OPENAI_API_KEY: `${KEY}-o`, GEMINI_API_KEY: `${KEY}-g` };
const local = { type: "openai_compat", base_url: "http://127.0.0.1:8000/v1", default_model: "qwen3" };

async function chainOf(fields: object, config = {}, env: object = KEYS, models?: object) {
  return (await setUp(config, { env, models }).chain(fields)).map(({ provider, id }) => `${provider}:${id}`);
}

const modelOf = async (provider: string, providers = {}) =>
  (await setUp({ providers }, { env: KEYS }).chain({ provider }))[0]!;

describe("a chain", () => {
  const defaults = { provider: ["anthropic", "openai:gpt-5"], model: "opus" };

  it.each([
    [{}, ["anthropic:claude-opus-5-5", "openai:gpt-5"]],
    [{ model: "Haiku" }, ["anthropic:claude-haiku-5-5", "openai:gpt-5"]],
    [{ provider: "anthropic" }, ["anthropic:claude-sonnet-5-5"]],
    [{ provider: "ollama:qwen3:8b" }, ["ollama:qwen3:8b"]],
    [{ provider: ["openai:gpt-5", "anthropic:opus"], model: "o3" }, ["openai:o3", "anthropic:claude-opus-5-5"]],
    [{ provider: ["anthropic", "anthropic:sonnet"] }, ["anthropic:claude-sonnet-5-5"]],
    [{ provider: "local:sonnet" }, ["local:sonnet"]],
  ])("for %j is %j", async (fields, chain) => {
    expect(await chainOf(fields, { defaults, providers: { local } })).toEqual(chain);
  });

  it("without defaults is the config's entries, then the built-in providers that have a key", async () => {
    const { origin } = await serve(status(200, { models: [{ name: "qwen3:latest" }] }));
    const env = { GEMINI_API_KEY: KEY, OPENAI_API_KEY: " ", OLLAMA_HOST: origin };
    expect(await chainOf({}, { providers: { local } }, env)).toEqual([
      "local:qwen3",
      "gemini:gemini-3.8-flash",
      "ollama:qwen3",
    ]);
  });

  it("never mixes scripted and real models unasked", async () => {
    const config = { providers: { offline: { type: "scripted", file: "replies.yaml" } } };
    expect(await chainOf({}, config, { ANTHROPIC_API_KEY: KEY })).toEqual(["anthropic:claude-sonnet-5-5"]);
    expect(await chainOf({}, config, {})).toEqual(["offline:scripted"]);
    expect(await chainOf({ model: "opus" }, {}, KEYS, { fake: scriptedModel(["Hi."]) })).toEqual(["fake:scripted"]);
  });

  it("leaves out a fallback that has no key", async () => {
    expect(await chainOf({}, { defaults }, { ANTHROPIC_API_KEY: KEY })).toEqual(["anthropic:claude-opus-5-5"]);
  });

  it("is made of the same models every time", async () => {
    const providers = setUp({}, { env: KEYS });
    expect((await providers.chain({}))[1]).toBe((await providers.chain({}))[1]);
    expect((await providers.chain({ provider: "anthropic:sonnet" }))[0]).toBe((await providers.chain({}))[0]);
  });

  // biome-ignore format: a table
  it.each([
    [undefined, {}, {}, "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, start Ollama"],
    [undefined, {}, { ATN_FIND_OLLAMA: "ftp://x" }, "ATN_FIND_OLLAMA is not an address"],
    ["antropic", {}, KEYS, 'Unknown provider "antropic". Did you mean "anthropic"?'],
    [["anthropic", "constructor"], {}, KEYS, 'Unknown provider "constructor". Use one of anthropic, openai'],
    [["openai", "anthropic"], {}, { ANTHROPIC_API_KEY: KEY }, "set OPENAI_API_KEY"],
    ["openai", {}, { OPENAI_API_KEY: `“${KEY}”` }, "OPENAI_API_KEY has an invisible or non-ASCII character"],
    ["openai", {}, { ...KEYS, OPENAI_BASE_URL: "gateway" }, "OPENAI_BASE_URL is not an address"],
    ["openai:sonnet", {}, KEYS, "sonnet is a model of Anthropic's"],
    ["claude_max", {}, KEYS, "npm install"],
    ["ollama", {}, { OLLAMA_HOST: "ftp://x" }, "OLLAMA_HOST is not an address"],
    [undefined, { local: { ...local, api_key: "${LOCAL_KEY}" } }, {}, "providers.local.api_key needs the environment variable LOCAL_KEY"],
    ["local", { local: { ...local, headers: { A: "${TOKEN}" } } }, {}, "variable TOKEN"],
    ["local", { local: { ...local, headers: { "A B": "c" } } }, {}, '"A B" holds a character'],
    ["local", { local: { ...local, default_model: undefined } }, {}, "set providers.local.default_model"],
    ["local", { local: { type: "openai_compat" } }, {}, "set providers.local.base_url"],
    ["local", { local: {} }, {}, "set providers.local.type"],
    ["local", { local: { type: "scripted" } }, {}, "set providers.local.file"],
  ])("for %j with %j says what to set", async (provider, providers, env, advice) => {
    const error = { name: "AtnError", code: "invalid", message: expect.stringContaining(advice) };
    await expect(chainOf({ provider }, { providers }, env)).rejects.toMatchObject(error);
  });
});

describe("keys", () => {
  it("are secrets from the start, used or not", () => {
    const headers = { Authorization: "Bearer in-a-header", "X-Title": "an ordinary title" };
    const { secrets } = setUp({ providers: { local: { ...local, api_key: "in-the-config", headers } } }, { env: KEYS });
    const known = [...Object.values(KEYS), "in-the-config", "in-a-header"];
    expect(secrets.mask([...known, "an ordinary title"])).toEqual([
      ...known.map(() => expect.stringMatching(/^\[secret:\w+\]$/)),
      "an ordinary title",
    ]);
  });

  it("from the environment go only where the service's own entry or variable points", async () => {
    const { origin, requests } = await serve(stream(WHOLE.anthropic));
    const env = { ANTHROPIC_API_KEY: `${KEY}\n`, ANTHROPIC_BASE_URL: origin };
    const providers = setUp({ providers: { other: { type: "anthropic", base_url: origin } } }, { env });
    for (const model of await providers.chain({ provider: ["anthropic", "other"] })) await ask(model);
    expect(requests.map(({ headers }) => headers["x-api-key"])).toEqual([KEY, ""]);
  });
});

it.each([
  ["", "http://127.0.0.1:11434"],
  ["0.0.0.0", "http://127.0.0.1:11434"],
  [":8080", "http://127.0.0.1:8080"],
  [' "box.lan:80/" ', "http://box.lan"],
  ["::", "http://[::1]:11434"],
  ["[::1]:99", "http://[::1]:99"],
  ["http://localhost:11434/v1/", "http://localhost:11434"],
  ["https://example.com/ollama/api", "https://example.com/ollama"],
  ["two words", undefined],
])("OLLAMA_HOST=%s means %s", (written, url) => {
  expect(ollamaUrl(written)).toBe(url);
});

describe("a model", () => {
  const tokens = (input: number, cache_read = 0, cache_write = 0, output = 0) => ({
    input,
    cache_read,
    cache_write,
    output,
  });

  it.each(["anthropic", "anthropic:opus", "anthropic:haiku", "openai", "gemini"])(
    "that is a default or an alias, as %s is, has a price and a window",
    async (provider) => {
      const model = await modelOf(provider);
      expect(model.cost(tokens(1000))).toBeGreaterThan(0);
      expect(model.contextWindow).toBeGreaterThan(128_000);
      expect(model).toMatchObject({ defaultMaxTokens: 32_000, maxConcurrent: 16, silenceMs: 600_000 });
    },
  );

  it("prices each kind of input as that kind, and long input by its tier", async () => {
    const { cost } = await modelOf("anthropic:claude-haiku-4-5");
    expect(cost(tokens(100_000, 60_000, 30_000, 1000))).toBeCloseTo(0.01 + 0.006 + 0.0375 + 0.005, 9);
    const tiered = await modelOf("gemini:gemini-2.5-pro");
    expect([100_000, 400_000].map((input) => tiered.cost(tokens(input)))).toEqual([0.125, 1]);
  });

  it("takes what the config says over what is known", async () => {
    const entry = {
      prices: { input: 4, output: 8, cache_read: 1 },
      context_window: 20_000,
      max_concurrent: 2,
      silence_timeout: "30s",
    };
    const model = await modelOf("anthropic", { anthropic: entry });
    expect(model).toMatchObject({ contextWindow: 20_000, defaultMaxTokens: 5000, maxConcurrent: 2, silenceMs: 30_000 });
    expect(model.cost(tokens(3e6, 1e6, 1e6, 1e6))).toBe(4 + 1 + 5 + 8);
  });

  it("is priced by its server's address, never by its name alone", async () => {
    const hosted = await modelOf("local:deepseek-chat", { local: { ...local, base_url: "https://api.deepseek.com" } });
    expect(hosted.cost(tokens(1000))).toBeGreaterThan(0);
    const unknown = await modelOf("local:gpt-5", { local });
    expect(unknown).toMatchObject({ contextWindow: 128_000, defaultMaxTokens: 8192 });
    expect(unknown.cost(tokens(1000))).toBeUndefined();
    expect((await modelOf("openai:no-such")).cost(tokens(1000))).toBeUndefined();
  });

  it("is free on Ollama, unless it runs in Ollama's cloud", async () => {
    expect((await modelOf("ollama:qwen3")).cost(tokens(1000))).toBe(0);
    expect((await modelOf("ollama:gpt-oss:120b-cloud")).cost(tokens(1000))).toBeUndefined();
  });
});

describe("a supplied model", () => {
  const supply = async (mine: unknown, entry = {}) =>
    (await setUp({ providers: { mine: entry } }, { models: { mine } }).chain({}))[0]!;

  it("has its maker's price, and Claude's thinking stays within the cap", async () => {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    const { origin, requests } = await serve(stream(WHOLE.anthropic));
    const model = await supply(createAnthropic({ baseURL: origin, apiKey: KEY })("claude-haiku-4-5"), {
      max_concurrent: 3,
    });
    await ask(model, { reasoning: "high", maxTokens: 4000 });
    expect(requests[0]!.body).toMatchObject({ max_tokens: 4000, thinking: { budget_tokens: 2000 } });
    expect(model).toMatchObject({ provider: "mine", contextWindow: 200_000, maxConcurrent: 3 });
    expect(model.cost({ input: 1e6, cache_read: 0, cache_write: 0, output: 0 })).toBe(1);
  });

  it("of the previous AI SDK is given images in the form that it knows", async () => {
    const inner = scriptedModel([{ calls: [{ name: "look" }] }]);
    let prompt;
    const doStream = (options) => {
      prompt = options.prompt;
      return inner.doStream(options);
    };
    const model = await supply({ specificationVersion: "v3", provider: "old", modelId: "old", doStream });
    const reply = await ask(model);
    const images = [{ media_type: "image/png", base64: "AAAA" }];
    await ask(model, { turns: [user("Go."), said(model, reply), answers(reply, { images })] });
    expect(prompt.at(-1).content.at(-1)).toEqual({ type: "file", mediaType: "image/png", data: "AAAA" });
  });

  it.each([
    ["anthropic.messages", "file", true, true],
    ["openai.responses", "file", true, true],
    ["openai.chat", "file", false, true],
    ["google.generative-ai", "file", false, true],
    ["mistral.chat", "text", false, true],
    ["vertex.anthropic.messages", "text", false, false],
  ])("of %s gets a PDF as %s, a schema with tools: %s, and without: %s", async (provider, type, ...formats) => {
    const sent: any[] = [];
    const doStream = (options) => {
      sent.push(options);
      return scriptedModel(["Hi."]).doStream(options);
    };
    const modelId = provider.includes("anthropic") ? "claude-sonnet-5-5" : "any";
    const model = await supply({ specificationVersion: "v4", provider, modelId, doStream });
    await ask(model, { schema: SCHEMA, turns: [{ role: "user", text: "Look.", media: MEDIA }] });
    await ask(model, { schema: SCHEMA, tools: [] });
    expect(sent[0].prompt.at(-1).content.map((part) => part.type)).toEqual(["text", "file", type]);
    expect(sent.map(({ responseFormat }) => Boolean(responseFormat))).toEqual(formats);
  });

  it("that is no language model is refused", async () => {
    await expect(supply({ specificationVersion: "v2" })).rejects.toThrow("not a language model of AI SDK 6 or 7");
  });
});

it("the statuses say which providers are usable, and why the others are not", async () => {
  const config = { providers: { offline: { type: "scripted", file: "gone.yaml" } } };
  const unusable = (name, configured, problem) => ({
    name,
    configured,
    usable: false,
    problem: expect.stringContaining(problem),
  });
  const providers = setUp(config, { env: { ANTHROPIC_API_KEY: KEY }, home: import.meta.dirname });
  expect(await providers.statuses()).toMatchObject([
    unusable("offline", true, "gone.yaml does not exist"),
    { name: "anthropic", configured: true, usable: true, model: "claude-sonnet-5-5" },
    unusable("openai", false, "OPENAI_API_KEY"),
    unusable("gemini", false, "GEMINI_API_KEY"),
    unusable("ollama", false, "OLLAMA_HOST"),
    unusable("claude_max", false, "@anthropic-ai/claude-agent-sdk"),
  ]);
});
