import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { textOf } from "../../src/core/conversation.ts";
import { type Script, scriptedModel } from "../../src/testing/index.ts";
import { answers, ask, failureOf, MEDIA, SCHEMA, said, setUp, user } from "./support.ts";

describe("a scripted model", () => {
  async function playing(script: Script, entry = {}) {
    const fake = scriptedModel(script);
    return { fake, model: (await setUp({ providers: { fake: entry } }, { models: { fake } }).chain({}))[0]! };
  }

  it("plays a list by turn, repeats its last reply, and records what it was sent", async () => {
    const { fake, model } = await playing([
      { thinking: "Hm.", calls: [{ name: "weather", input: { city: "Oslo" } }] },
      "Done.",
    ]);
    const first = await ask(model);
    expect(first).toMatchObject({ stop: "tool_calls", parts: [{ type: "thinking" }, { input: '{"city":"Oslo"}' }] });
    const turns = [user("Go."), said(model, first), answers(first, { is_error: true })];
    const second = await ask(model, { turns });
    const third = await ask(model, { turns: [...turns, said(model, second), user("More.")] });
    expect([second, third].map(({ parts }) => textOf(parts))).toEqual(["Done.", "Done."]);
    expect(fake.requests[2]).toMatchObject({
      system: "Be brief.",
      tools: ["weather"],
      turn: 2,
      heard: "Go.\nMore.",
      results: ["Sunny."],
      maxTokens: 4096,
      messages: [
        { role: "user" },
        { calls: [{ name: "weather", input: { city: "Oslo" } }] },
        { isError: true },
        {},
        {},
      ],
    });
  });

  it("records images, PDFs and the schema, and does not count a file by its bytes", async () => {
    const { fake, model } = await playing([{ calls: [{ name: "weather" }] }]);
    const first = await ask(model);
    const base64 = "A".repeat(1_000_000);
    const results = answers(first, { images: [{ media_type: "image/jpeg", base64 }] });
    const turns = [{ ...user("Look."), media: MEDIA }, said(model, first), results];
    const { tokens } = await ask(model, { turns, schema: SCHEMA });
    const attached = [
      { name: "dot.png", mediaType: "image/png", base64: "UE5H" },
      { name: "menu.pdf", mediaType: "application/pdf", base64: "UERG" },
    ];
    expect(fake.requests[1]).toMatchObject({
      messages: [{ text: "Look.", media: attached }, {}, {}],
      media: [...attached, { mediaType: "image/jpeg", base64 }],
      schema: SCHEMA,
    });
    expect(Math.floor(tokens!.input / 1000)).toBe(3);
  });

  it("counts a turn in which it said nothing", async () => {
    const { model } = await playing(["", "Awake."]);
    const turns = [user("Go."), said(model, await ask(model)), user("Well?")];
    expect(textOf((await ask(model, { turns })).parts)).toBe("Awake.");
  });

  it("estimates usage from size, and is cut at the output cap", async () => {
    const { model } = await playing(["x".repeat(400)]);
    const whole = await ask(model);
    expect(whole).toMatchObject({ stop: "end", tokens: { output: 100 } });
    const cut = await ask(model, { maxTokens: 16, turns: [user("y".repeat(4000))] });
    expect(cut).toMatchObject({ stop: "length", parts: [{ text: "x".repeat(64) }], tokens: { output: 16 } });
    expect(cut.tokens!.input - whole.tokens!.input).toBeCloseTo(1000, -1);
  });

  it("reports the usage that it is told to, within the cap, or none", async () => {
    const { model } = await playing(({ system }) => ({ usage: system === "none" ? false : { input: 9, output: 99 } }));
    expect((await ask(model, { maxTokens: 50 })).tokens).toMatchObject({ input: 9, output: 50 });
    expect((await ask(model, { system: "none" })).tokens).toBeUndefined();
  });

  it("costs nothing unless it is given prices", async () => {
    const tokens = { input: 1e6, cache_read: 0, cache_write: 0, output: 1e6 };
    expect((await playing([""])).model.cost(tokens)).toBe(0);
    expect((await playing([""], { prices: { input: 1, output: 2 } })).model.cost(tokens)).toBe(3);
  });

  it.each([
    ["No.", { fault: "bad_request", message: "fake: No. (HTTP 400)" }],
    [{ status: 529 }, { fault: "outage", billable: false }],
    [
      { status: 429, retry_after: 2 },
      { fault: "rate_limit", retryAfterMs: 2000 },
    ],
    [{ status: 413 }, { fault: "overflow" }],
  ])("fails as a provider would with the error %j", async (error, expected) => {
    expect(await failureOf(ask((await playing([{ error }])).model))).toMatchObject(expected);
  });

  it.each<[any, string]>([
    [() => JSON.parse("{"), "JSON"],
    [() => ({ txt: "Hi." }), "txt"],
    [() => {}, "undefined"],
  ])("does not pass a fault in its script off as an outage", async (script, cause) => {
    const error = await failureOf(ask((await playing(script)).model));
    expect(error).toMatchObject({
      name: "AtnError",
      message: expect.stringMatching(`the script failed at turn 0: .*${cause}`),
    });
  });

  it("can be aborted while its script waits", async () => {
    const controller = new AbortController();
    const { fake, model } = await playing(() => new Promise(() => controller.abort("enough")));
    expect(await failureOf(ask(model, {}, { signal: controller.signal }))).toBe("enough");
    expect(fake.requests[0]!.signal.aborted).toBe(true);
  });

  it("needs something to say", () => {
    expect(() => scriptedModel([])).toThrow("one or more replies");
  });
});

describe("a scripted provider", () => {
  async function playing(source?: string) {
    const home = mkdtempSync(join(tmpdir(), "atn-scripted-"));
    onTestFinished(() => rmSync(home, { recursive: true }));
    const write = (text: string) => writeFileSync(join(home, "replies.yaml"), text);
    if (source !== undefined) write(source);
    const providers = setUp({ providers: { offline: { type: "scripted", file: "replies.yaml" } } }, { home });
    const model = (await providers.chain({}))[0]!;
    return { model, write, hear: async (request = {}) => textOf((await ask(model, request)).parts) };
  }

  it("takes up a conversation that it has never seen at the right turn", async () => {
    const { model, hear } = await playing("\ufeff- First.\r\n- 42\r\n");
    expect(await hear({ turns: [user("Go."), said(model, { parts: [] }), user("On.")] })).toBe("42");
  });

  it("plays the first part whose `when` is in the system or user text", async () => {
    const { hear } = await playing("- { when: review, replies: [Fine.] }\n- { replies: [{ text: Other. }] }");
    const heard = [await hear({ system: "You review." }), await hear({ turns: [user("review it")] }), await hear()];
    expect(heard).toEqual(["Fine.", "Fine.", "Other."]);
  });

  it("sees an edit to its file", async () => {
    const { hear, write } = await playing("- Old.");
    await hear();
    write("- New.");
    expect(await hear()).toBe("New.");
  });

  it.each([
    [undefined, /cannot read providers.offline.file: .*replies.yaml/],
    ["", /replies.yaml:1: expected a list of replies/],
    ["- a\n- [b\n", /replies.yaml:\d: /],
    ["- a\n- txt: b", /replies.yaml:2: .*"txt"/],
    ["- when: a\n  replies:\n    - calls:\n        - name: 7", /replies.yaml:4: name: /],
    ["- { when: nobody, replies: [a] }", /no "when" in .*replies.yaml matches/],
  ])("says what is wrong with the file %j", async (source, message) => {
    await expect((await playing(source)).hear()).rejects.toThrow(message);
  });
});
