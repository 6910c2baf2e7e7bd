import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { textOf } from "../../src/core/conversation.ts";
import type { Model } from "../../src/providers/model.ts";
import { setUp as setUpCli } from "../cli/support.ts";
import { installed, requires } from "../support/requires.ts";
import { put, world } from "../support/world.ts";
import { CALLER, ENDLESS, GO_TEMPLATES, GREETER, startLlamaServer, startOllama, THINKER } from "./real-servers.ts";
import { answers, ask, failureOf, modelAt, said, user } from "./support.ts";

/** `.ci/run` says so when it had no way to install them. */
const needs = (program: string) => requires(program, installed(program), Boolean(process.env.NO_MODEL_SERVERS));

const LIST = {
  name: "list_directory",
  description: "List a directory.",
  input_schema: { type: "object", properties: { path: { type: "string" } } },
};

/** Runs an agent that has every built-in tool, on a model that lists a directory and then answers. */
async function runWithEveryTool(entry: object) {
  const w = await world({
    agents: { boss: { system_prompt: "Be brief.", tools: ["sdk_builtin", "atn_full"] } },
    config: { defaults: { provider: "it" }, providers: { it: entry } },
  });
  w.write("needle.txt", "");
  const result = await w.run("boss");
  expect(result).toMatchObject({ status: "completed", output: { text: "Done." } });
  expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss" }))).toContain("needle.txt");
}

/** The model knows no JSON, so only the server's grammar can make it begin an object. */
async function expectSchemaHeld(model: Model) {
  const schema = { type: "object", properties: { ok: { const: true } }, required: ["ok"] };
  expect(await ask(model, { schema, tools: [LIST] })).toMatchObject({ stop: "tool_calls" });
  expect(textOf((await ask(model, { schema, tools: [], maxTokens: 200 })).parts)).toMatch(/^\s*\{\s*"ok"/);
}

needs("llama-server")("the real llama-server", () => {
  const WINDOW = 16_384;
  const GRAMMAR_FAULT = /(error parsing|failed to parse) grammar/i;
  let server: Awaited<ReturnType<typeof startLlamaServer>>;
  beforeAll(async () => {
    server = await startLlamaServer(WINDOW);
  });
  afterAll(() => server?.stop());

  // It answers 200 without a grammar, and says so only in its log.
  it("builds a grammar from every built-in tool, and runs an agent to its answer", async () => {
    await runWithEveryTool({ type: "openai_compat", base_url: `${server.origin}/v1`, default_model: "any" });
    expect(server.log()).not.toMatch(GRAMMAR_FAULT);
  });

  it("does complain of a schema that it cannot make a grammar of", async () => {
    const other = await startLlamaServer(512);
    onTestFinished(other.stop);
    const parameters = { type: "object", properties: { path: { type: "string", pattern: "^[\\q]+$" } } };
    const tools = [{ type: "function", function: { name: LIST.name, parameters } }];
    await other.send("/v1/chat/completions", { messages: [{ role: "user", content: "Go." }], tools }).catch(() => {});
    await vi.waitFor(() => expect(other.log()).toMatch(GRAMMAR_FAULT));
  });

  it("has a call read whole, with its tokens, and reuses the prompt for the next turn", async () => {
    const model = await modelAt(server.origin, "openai_compat");
    const first = await ask(model, { tools: [LIST] });
    expect(first).toMatchObject({ stop: "tool_calls", parts: [{ name: LIST.name }], tokens: { output: 4 } });
    const second = await ask(model, { tools: [LIST], turns: [user("Hello."), said(model, first), answers(first)] });
    expect(second.stop).toBe("end");
    expect(second.tokens!.cache_read).toBeGreaterThan(0);
  });

  it("holds an answer to a schema, and still lets a model with tools call one", async () => {
    await expectSchemaHeld(await modelAt(server.origin, "openai_compat"));
  });

  it("has a prompt that is too long taken for an overflow", async () => {
    const model = await modelAt(server.origin, "openai_compat");
    const error = await failureOf(ask(model, { turns: [user("x".repeat(WINDOW))] }));
    expect(error).toMatchObject({ fault: "overflow", billable: false });
  });
});

needs("ollama")("the real Ollama", () => {
  let server: Awaited<ReturnType<typeof startOllama>>;
  beforeAll(async () => {
    server = await startOllama();
    await server.create("caller", CALLER, GO_TEMPLATES.tools);
    await server.create("greeter", GREETER, GO_TEMPLATES.plain, 2048);
    await server.create("thinker", THINKER, GO_TEMPLATES.thinking, 2048);
    await server.create("endless", ENDLESS, GO_TEMPLATES.plain, 512);
    await server.create("roomy", { ...GREETER, unused: "Hi!" }, GO_TEMPLATES.plain, 65_536, { num_ctx: 40_960 });
  });
  afterAll(() => server?.stop());

  const open = (default_model: string, entry = {}) => modelAt(server.origin, "ollama", { default_model, ...entry });
  const loads = () => server.log().match(/msg="(starting runner|starting llama-server)"/g)?.length;

  it("takes every built-in tool, and runs an agent to its answer on one load of the model", async () => {
    const entry = { type: "ollama", base_url: server.origin, default_model: "caller" };
    await runWithEveryTool(entry);
    const before = loads();
    expect(before).toBeGreaterThan(0);
    await runWithEveryTool(entry);
    expect(loads()).toBe(before);
  });

  it("holds an answer to a schema, and still lets a model with tools call one", async () => {
    await expectSchemaHeld(await open("caller"));
  });

  it.each([
    ["caller", {}, 32_768],
    ["caller", { context_window: 49_152 }, 49_152],
    ["caller", { context_window: 4096 }, 4096],
    ["roomy", {}, 40_960],
    ["greeter", {}, 2048],
    ["greeter", { context_window: 8192 }, 2048],
  ])("gives %s, with %j, a window of %i, whatever its own default", async (id, entry, window) => {
    const model = await open(id, entry);
    await ask(model, { tools: [] });
    expect([model.contextWindow, await server.windowOf(id)]).toEqual([window, window]);
  });

  // At a token a byte these are three times ATN's estimate, so only the server can tell that they do not fit.
  it.each([
    ["one message", [user("x".repeat(2100))]],
    [
      "the start of a thread",
      [user("x".repeat(1500)), said({ provider: "a", id: "b" }, { parts: [] }), user("y".repeat(900))],
    ],
  ])("never cuts %s", async (_, turns) => {
    expect(await failureOf(ask(await open("greeter"), { tools: [], turns }))).toMatchObject({
      fault: "overflow",
      billable: false,
      message: expect.stringContaining("window of 2048 tokens"),
    });
  });

  it("ends a reply that fills the window, rather than forget the prompt", async () => {
    const { stop, tokens } = await ask(await open("endless"), { tools: [], maxTokens: 2000 });
    expect(stop).toBe("length");
    expect(tokens!.output).toBeLessThan(512);
  });

  it("ends a reply at the cap", async () => {
    const reply = await ask(await open("endless"), { tools: [], maxTokens: 3 });
    expect(reply).toMatchObject({ stop: "length", parts: [{ text: "tick!tock!tick!" }], tokens: { output: 3 } });
  });

  it.each([
    ["thinker", "high", ["thinking", "text"]],
    ["thinker", undefined, ["thinking", "text"]],
    ["thinker", "none", ["text"]],
    ["greeter", "high", ["text"]],
  ] as const)("has %s, with reasoning %s, give %j", async (id, reasoning, types) => {
    const { parts } = await ask(await open(id), { tools: [], reasoning });
    expect(parts.map(({ type }) => type)).toEqual(types);
    expect(textOf(parts)).toBe("Hi!");
  });

  it("has ATN say that a model cannot call tools", async () => {
    const error = await failureOf(ask(await open("greeter")));
    expect(error).toMatchObject({ fault: "refused", message: expect.stringContaining("greeter cannot call tools") });
  });

  it("has ATN say to pull a model that is missing", async () => {
    expect((await failureOf(ask(await open("absent")))).message).toContain("ollama pull absent");
  });

  describe("with no key and no config", () => {
    function firstRun(origin: string) {
      const cli = setUpCli();
      put(join(cli.home, "config.yaml"), "sandbox: false\n");
      cli.env.ATN_FIND_OLLAMA = origin;
      return cli;
    }

    it("is found by atn ask and atn doctor, which name the model that can call tools", async () => {
      const { atn } = firstRun(server.origin);
      const stderr = expect.stringContaining("Using ollama:caller");
      expect(await atn("ask", "What is here?")).toMatchObject({ code: 0, stdout: "Done.\n", stderr });
      expect((await atn("doctor")).stdout).toMatch(/✓ Model +ollama:caller, by default/);
    });

    it("has atn ask say what to pull, when it has no model", async () => {
      const empty = await startOllama();
      onTestFinished(empty.stop);
      const stderr = expect.stringContaining("ollama pull qwen3");
      expect(await firstRun(empty.origin).atn("ask", "What is here?")).toMatchObject({ code: 2, stderr });
    });
  });
});
