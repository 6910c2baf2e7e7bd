/** What real-servers.test.ts cannot make a real Ollama do: be old, short of memory, broken, or behind a gateway. */
import { describe, expect, it } from "vitest";
import { createAtn } from "../../src/index.ts";
import {
  answers,
  ask,
  failureOf,
  KEY,
  MEDIA,
  modelAt,
  SCHEMA,
  said,
  serve,
  setUp,
  status,
  stream,
  user,
  WHOLE,
} from "./support.ts";

const DONE = { done: true, done_reason: "stop", prompt_eval_count: 30, eval_count: 7 };
const CALL = { message: { tool_calls: [{ id: "c1", function: { name: "weather", arguments: { city: "Oslo" } } }] } };

const lines =
  (...chunks: object[]) =>
  (response) =>
    response.end(chunks.map((chunk) => `${JSON.stringify(chunk)}\n`).join(""));

const shown = (capabilities: string[], more = {}) => ({
  details: {},
  capabilities,
  model_info: { "general.architecture": "llama", "llama.context_length": 131_072 },
  ...more,
});

async function ollama({ models = { m: shown(["tools"]) }, version = "0.24.0", ...routes }: any = {}) {
  const server = await serve((response, seen) => {
    const tags = Object.entries<any>(models).map(([name, { remote_host }]) => ({ name, remote_host }));
    const model = models[seen.body?.model] ?? models[`${seen.body?.model}:latest`];
    const answer = {
      tags: status(200, { models: tags }),
      version: status(200, { version }),
      show: model ? status(200, model) : status(404, { error: "model not found" }),
      chat: lines(CALL, DONE),
      completions: stream(WHOLE.openai_compat),
      ...routes,
    }[seen.path.split("/").at(-1)!];
    answer(response, seen);
  });
  return {
    ...server,
    models,
    open: (entry = {}) => modelAt(server.origin, "ollama", { default_model: "m", ...entry }),
    sent: (path = "/api/chat") => server.requests.filter((seen) => seen.path === path).map(({ body }) => body),
  };
}

describe("a call to Ollama", () => {
  it("carries the thread, the key and the headers, and forbids cutting", async () => {
    const chat = lines({ message: { thinking: "Hm." } }, CALL, DONE);
    const { open, sent, requests } = await ollama({ chat, models: { m: shown(["tools", "thinking"]) } });
    const model = await open({ headers: { "X-Team": "blue" } });
    const reply = await ask(model);
    expect(reply).toMatchObject({ stop: "tool_calls", tokens: { input: 30, output: 7 } });
    await ask(model, { turns: [user("Go."), said(model, reply), answers(reply)], temperature: 0, maxTokens: 99 });
    expect(sent()[1]).toMatchObject({
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Go." },
        { role: "assistant", thinking: "Hm.", ...CALL.message },
        { role: "tool", content: "Sunny.", tool_name: "weather", tool_call_id: "c1" },
      ],
      tools: [{ function: { name: "weather", parameters: { required: ["city"] } } }],
      truncate: false,
      shift: false,
      options: { num_ctx: 32_768, num_predict: 99, temperature: 0 },
    });
    expect(sent("/api/show")).toHaveLength(1);
    for (const { headers } of requests)
      expect(headers).toMatchObject({ authorization: `Bearer ${KEY}`, "x-team": "blue" });
  });

  it.each([
    [["tools", "vision"], { images: ["AAAA"] }],
    [["tools"], { content: expect.stringContaining("cannot see it") }],
  ])("shows an image to a model with %j as %j", async (capabilities, message) => {
    const { open, sent } = await ollama({ models: { m: shown(capabilities) } });
    const model = await open();
    const reply = await ask(model);
    const images = [{ media_type: "image/png", base64: "AAAA" }];
    await ask(model, { turns: [user("Look."), said(model, reply), answers(reply, { images })] });
    expect(sent()[1].messages.at(-1)).toMatchObject({ role: "user", ...message });
  });

  it.each([
    [["tools", "vision"], { content: "Look.\n[Page 1] Tea", images: ["UE5H"] }],
    [["tools"], { content: "Look.\n[The image was left out: this model cannot see it.]\n[Page 1] Tea" }],
  ])("gives a user's image and PDF to a model with %j as %j", async (capabilities, message) => {
    const { open, sent } = await ollama({ models: { m: shown(capabilities) } });
    await ask(await open(), { turns: [{ role: "user", text: "Look.", media: MEDIA }] });
    expect(sent()[0].messages.at(-1)).toEqual({ role: "user", ...message });
  });

  it("holds the answer to a schema only if there are no tools to call", async () => {
    const { open, sent } = await ollama();
    const model = await open();
    await ask(model, { schema: SCHEMA });
    await ask(model, { schema: SCHEMA, tools: [] });
    expect(sent().map(({ format }) => format)).toEqual([undefined, { ...SCHEMA, additionalProperties: false }]);
  });

  it.each([
    ["0.24.0", "low"],
    ["0.17.6", true],
  ])("of version %s asks for little thinking with %j", async (version, think) => {
    const { open, sent } = await ollama({ version, models: { m: shown(["tools", "thinking"]) } });
    await ask(await open(), { reasoning: "low" });
    expect(sent()[0].think).toBe(think);
  });

  it.each([
    ["temperature 0.6", 1],
    ['stop           "x"\nrepeat_penalty 1.05', 1.05],
  ])("with %j in the Modelfile has a repeat penalty of %d", async (parameters, penalty) => {
    const { open, sent } = await ollama({ models: { m: shown(["tools"], { parameters }) } });
    await ask(await open());
    expect(sent()[0].options.repeat_penalty).toBe(penalty);
  });

  it("reads a character that is split between packets", async () => {
    const bytes = Buffer.from(JSON.stringify({ message: { content: "Zürich" }, ...DONE }));
    const at = bytes.indexOf("ü") + 1;
    const chat = (response) => response.write(bytes.subarray(0, at), () => response.end(bytes.subarray(at)));
    expect((await ask(await (await ollama({ chat })).open())).parts).toEqual([{ type: "text", text: "Zürich" }]);
  });

  it.each([
    [[CALL], "cut off"],
    [[CALL, { error: "the runner died" }], "the runner died"],
  ])("that ends as %j is an outage", async (chunks, words) => {
    const { open } = await ollama({ chat: lines(...chunks) });
    const error = await failureOf(ask(await open()));
    expect(error).toMatchObject({ fault: "outage", message: expect.stringContaining(words) });
  });

  it("hangs up when aborted", async () => {
    const closed = Promise.withResolvers();
    const chat = (response) => response.on("close", closed.resolve).write('{"message": {"content": "I"}}\n');
    const controller = new AbortController();
    const listener = { signal: controller.signal, onProgress: (delta) => delta && controller.abort("enough") };
    expect(await failureOf(ask(await (await ollama({ chat })).open(), {}, listener))).toBe("enough");
    await closed.promise;
  });

  it("is not made while the model cannot be described", async () => {
    const { open, requests } = await ollama({ show: status(503, { error: "busy" }) });
    expect(await failureOf(ask(await open()))).toMatchObject({ fault: "outage" });
    expect(requests.filter(({ path }) => path.includes("chat"))).toEqual([]);
  });

  it("works once a model that could not call tools is replaced", async () => {
    const { open, models } = await ollama({ models: { m: shown([]) } });
    const model = await open();
    await expect(ask(model)).rejects.toThrow("m cannot call tools");
    models.m = shown(["tools"]);
    expect((await ask(model)).stop).toBe("tool_calls");
  });
});

describe("an Ollama that is short of memory", () => {
  const fitting = (most: number) => (response, seen) =>
    seen.body.options.num_ctx > most
      ? status(500, { error: "model requires more system memory (9 GiB) than is available" })(response, seen)
      : lines(DONE)(response);

  it("gets a smaller window, which then stays", async () => {
    const { open, sent } = await ollama({ chat: fitting(20_000) });
    const model = await open();
    await ask(model);
    await ask(model);
    expect(sent().map(({ options }) => options.num_ctx)).toEqual([32_768, 16_384, 16_384]);
    expect(model.contextWindow).toBe(16_384);
  });

  it.each([
    [{}, [32_768, 16_384, 8192]],
    [{ context_window: 50_000 }, [50_000]],
  ])("with %j is tried with %j, and no less", async (entry, windows) => {
    const { open, sent } = await ollama({ chat: fitting(0) });
    expect(await failureOf(ask(await open(entry)))).toMatchObject({ fault: "refused" });
    expect(sent().map(({ options }) => options.num_ctx)).toEqual(windows);
  });
});

describe.each([
  ["an Ollama that is too old to be told not to cut", { version: "0.9.6" }],
  ["a gateway without Ollama's own API", { show: status(404, "404 page not found") }],
])("%s", (_, routes) => {
  it("is never sent a prompt that seems too long", async () => {
    const { open, requests } = await ollama(routes);
    const model = await open({ context_window: 4096 });
    const long = "word ".repeat(4000);
    const message = expect.stringContaining("raise providers.it.context_window");
    expect(await failureOf(ask(model, { turns: [user(long)] }))).toMatchObject({ fault: "overflow", message });
    expect(await failureOf(ask(model, { system: long }))).toMatchObject({ fault: "refused", message });
    expect(requests.filter(({ path }) => path.includes("chat"))).toEqual([]);
  });

  it("is asked for no more output than the window has room for", async () => {
    const { open, requests } = await ollama(routes);
    await ask(await open({ context_window: 4096 }), { turns: [user("abc".repeat(3000))] });
    const { body } = requests.at(-1)!;
    expect(body.max_tokens ?? body.options.num_predict).toBeLessThan(1096);
  });
});

it.each([
  ["m:cloud", {}],
  ["alias", { remote_host: "https://ollama.com" }],
])("the cloud model %s has its whole window, and is not asked to think if it cannot", async (id, more) => {
  const { open, sent } = await ollama({ models: { [id]: shown(["tools"], more) } });
  const model = await open({ default_model: id });
  expect((await ask(model, { reasoning: "high" })).stop).toBe("tool_calls");
  expect(sent("/v1/chat/completions")[0]).not.toHaveProperty("reasoning_effort");
  expect(model.contextWindow).toBe(131_072);
});

describe("Ollama's model, when none is named,", () => {
  const MODELS = {
    "big:cloud": shown(["tools"], { remote_host: "https://ollama.com" }),
    "embed:latest": shown(["embedding"]),
    "newer:8b": shown(["tools"]),
    "older:latest": shown(["tools"]),
  };
  const idsOf = async (providers, fields = {}) => (await providers.chain(fields)).map(({ id }) => id);

  it.each(["OLLAMA_HOST", "ATN_FIND_OLLAMA"])("at %s is the newest local one that can call tools", async (name) => {
    const { origin } = await ollama({ models: MODELS });
    await using atn = await createAtn({ env: { [name]: origin }, agents: [{ id: "a" }] });
    const found = [{ provider: "ollama", model: "newer:8b" }];
    expect(await atn.listModels()).toEqual({ providers: found, defaults: { chain: found, problem: null } });
    expect((await atn.checkAgent({ agent_id: "a" })).notices).toEqual([expect.stringContaining("ollama:newer:8b")]);
    expect((await atn.checkAgent({ agent_id: "a", model: "older" })).notices).toEqual([]);
  });

  it("is qwen3 if that is there", async () => {
    const { origin } = await ollama({ models: { ...MODELS, "qwen3:latest": shown(["tools"]) } });
    expect(await idsOf(setUp({}, { env: { OLLAMA_HOST: origin } }))).toEqual(["qwen3"]);
  });

  it.each(["OLLAMA_HOST", "ATN_FIND_OLLAMA"])("at %s is the first that is pulled, and stays so", async (name) => {
    const { origin, models } = await ollama({ models: { "embed:latest": shown(["embedding"]) } });
    const providers = setUp({}, { env: { [name]: origin } });
    await expect(providers.chain({})).rejects.toThrow("`ollama pull qwen3`");
    models.first = shown(["tools"]);
    expect(await idsOf(providers)).toEqual(["first"]);
    models["qwen3:latest"] = shown(["tools"]);
    expect(await idsOf(providers)).toEqual(["first"]);
  });

  it("is assumed to be qwen3 while the server that was named is down, so that fallbacks work", async () => {
    const { origin, stop } = await ollama();
    stop();
    const providers = setUp({}, { env: { OLLAMA_HOST: origin } });
    expect(await idsOf(providers)).toEqual(["qwen3"]);
    expect(await providers.notice({})).toContain("Is Ollama running?");
  });
});

describe("an Ollama that nothing mentions", () => {
  it("is not asked when there is a key", async () => {
    const { origin, requests } = await ollama();
    const providers = setUp({}, { env: { ATN_FIND_OLLAMA: origin, OPENAI_API_KEY: KEY } });
    expect((await providers.chain({})).map(({ provider }) => provider)).toEqual(["openai"]);
    expect(await providers.statuses()).toContainEqual(expect.objectContaining({ name: "ollama", usable: false }));
    expect(requests).toEqual([]);
  });

  it("does not stand in for a model whose key was forgotten", async () => {
    const providers = setUp({}, { env: { ATN_FIND_OLLAMA: (await ollama()).origin } });
    await expect(providers.chain({ model: "sonnet" })).rejects.toThrow(/no model "sonnet".*ANTHROPIC_API_KEY/);
  });

  it.each(["is down", "is some other program"])("and that %s leaves the error about keys", async (how) => {
    const { origin, stop } = await serve(status(200, "hello"));
    if (how === "is down") stop();
    const providers = setUp({}, { env: { ATN_FIND_OLLAMA: origin } });
    await expect(providers.chain({})).rejects.toThrow("No model provider is set up. Set ANTHROPIC_API_KEY");
  });
});
