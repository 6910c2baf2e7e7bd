/** Servers that refuse what others take, met by the whole engine over HTTP. None of them says why in known words. */
import { createServer } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/tools/tool.ts";
import { manualClock } from "../support/clock.ts";
import { range, thinker, world } from "../support/world.ts";
import { chat, claude, gemini, serve, status, stream } from "./support.ts";

const images = [{ media_type: "image/png", base64: "AAAA" }];
const probe = defineTool({
  name: "probe",
  description: "Gives what it is asked for.",
  input: z.object({ text: z.string(), times: z.number().min(1).default(1), image: z.boolean().optional() }),
  run: ({ text, times, image }) => ({ text: text.toUpperCase().repeat(times), images: image ? images : undefined }),
});
const call = (input) => ({
  tool_calls: [{ index: 0, id: "c", function: { name: "probe", arguments: JSON.stringify(input) } }],
});
const whole = (body) => JSON.stringify(body);

async function served(type, answer, { agent = {}, entry = {}, ...options }: any = {}) {
  const { origin, requests } = await serve(answer);
  const it = {
    type,
    base_url: `${origin}/v1`,
    api_key: "dummy",
    default_model: "m",
    prices: { input: 1, output: 2 },
    ...entry,
  };
  const w = await world({
    agents: { boss: thinker("boss", { tools: ["probe"], ...agent }) },
    tools: [probe],
    config: { defaults: { provider: "it" }, providers: { it } },
    ...options,
  });
  return Object.assign(w, { requests });
}

/** A model that makes one call for each message, behind a server that refuses whatever `isBad` says. */
async function picky(isBad, { input = { text: "x" }, first = {}, ...options }: any = {}) {
  const [accepted, refused] = [[], []];
  const w = await served(
    "openai_compat",
    (response, seen) => {
      const { body } = seen;
      (isBad(body) ? refused : accepted).push(body);
      if (isBad(body)) return status(400, { error: { message: `No (trace 7f${refused.length}).` } })(response, seen);
      const last = whole(body.messages.at(-1));
      const isAsked = body.tools && /<message/.test(last) && !/\[result\]/.test(last.split("<message").at(-1));
      stream(isAsked ? chat([first, call(input)], "tool_calls") : chat([{ content: "done" }]))(response, seen);
    },
    options,
  );
  return Object.assign(w, { accepted, refused });
}

const replies = ({ messages }) => messages.filter(({ role }) => role === "assistant");

describe("a request that is refused", () => {
  // biome-ignore format: a table
  it.each<[string, (body) => unknown, object?]>([
    ["max_tokens", (body) => !body.max_completion_tokens],
    ["max_completion_tokens", (body) => !body.max_tokens, { entry: { default_model: "gpt-5" } }],
    ["a large cap", (body) => !(body.max_tokens <= 2048)],
    ["a temperature", (body) => "temperature" in body, { agent: { temperature: 0 } }],
    ["a reply without reasoning_content", (body) => replies(body).some((reply) => !("reasoning_content" in reply))],
    ["a system message", (body) => body.messages[0].role === "system"],
    ["a keyword in a schema", (body) => whole(body.tools).includes("minimum")],
    ["cache marks", (body) => whole(body).includes("cache_control"), { entry: { default_model: "claude" } }],
    ["thinking", (body) => whole(body).includes("HM"), { first: { reasoning_content: "HM" } }],
    ["two things at once", (body) => "temperature" in body || !(body.max_tokens <= 4096), { agent: { temperature: 0 } }],
  ])("for %s is repaired, and that is remembered across a restart", async (_, isBad, options) => {
    const w = await picky(isBad, options);
    for (const _ of range(2)) expect((await w.run("boss")).error).toBeNull();
    const refusals = w.refused.length;
    await w.restart();
    expect((await w.run("boss")).error).toBeNull();
    expect([refusals > 0, w.refused.length]).toEqual([true, refusals]);
    expect(w.accepted.every((body) => body.max_tokens ?? body.max_completion_tokens)).toBe(true);
  });

  it("keeps only the repair that worked, and drops that after a day", async () => {
    const clock = manualClock();
    let isPicky = true;
    const w = await picky((body) => isPicky && body.messages[0].role === "system", {
      clock,
      agent: { temperature: 0 },
    });
    await w.run("boss");
    expect(w.accepted.at(-1)).toMatchObject({ temperature: 0, max_tokens: 8192 });
    isPicky = false;
    clock.skip(25 * 3_600_000);
    await w.run("boss");
    expect(w.accepted.at(-1).messages[0].role).toBe("system");
  });

  it("for a user's message after a result gets a reply between them, as do new conversations", async () => {
    const isBad = ({ messages }) =>
      messages.some(({ role }, at) => role === "user" && messages[at - 1]?.role === "tool");
    const w = await picky(isBad, { input: { text: "x", image: true } });
    for (const _ of range(2)) expect((await w.run("boss", "Go.", { fresh: true })).error).toBeNull();
    expect([w.refused.length, whole(w.accepted.at(-1)).includes("image_url")]).toEqual([1, true]);
  });

  it("for a stale signature loses that thinking, and not what comes after", async () => {
    let thought = "OLD";
    const first = {
      get reasoning_content() {
        return thought;
      },
    };
    const w = await picky((body) => thought === "NEW" && whole(body).includes("OLD"), { first });
    await w.run("boss");
    thought = "NEW";
    expect((await w.run("boss")).error).toBeNull();
    expect([w.refused.length, whole(w.accepted.at(-1)).includes("NEW")]).toEqual([1, true]);
  });

  it("for its length is shortened, and the thread is then compacted", async () => {
    const w = await picky((body) => whole(body).length > 60_000, { input: { text: "word ", times: 2000 } });
    for (const _ of range(15)) expect((await w.run("boss")).error).toBeNull();
    expect(w.refused.length).toBeLessThan(10);
    expect(await w.log("conversation.compacted")).not.toEqual([]);
  });

  it("for a second stale signature, later on, still keeps the thinking that follows", async () => {
    let round = 0;
    const first = {
      get reasoning_content() {
        return `THOUGHT${round}`;
      },
    };
    const w = await picky((body) => whole(body).includes(`THOUGHT${round - 1}`), { first });
    for (round of range(3)) await w.run("boss");
    expect([w.refused.length, whole(w.accepted.at(-1)).includes("THOUGHT3")]).toEqual([2, true]);
  });

  it("once, by chance, does not cost the options for long", async () => {
    const clock = manualClock();
    let first;
    const isFirst = (body) => {
      first ??= body;
      return body === first;
    };
    const w = await picky(isFirst, { clock, agent: { temperature: 0 } });
    await w.run("boss");
    expect(w.accepted.at(-1).temperature).toBeUndefined();
    clock.skip(2 * 3_600_000);
    await w.run("boss");
    expect(w.accepted.at(-1).temperature).toBe(0);
  });

  it("for its length, after it was made plain, is still compacted", async () => {
    const isBad = (body) => body.messages[0].role === "system" || whole(body).length > 60_000;
    const w = await picky(isBad, { input: { text: "word ", times: 2000 } });
    for (const _ of range(10)) expect((await w.run("boss")).error).toBeNull();
    expect(whole(w.accepted.at(-1))).not.toMatch(/was left out/);
  });

  it("for asking for token counts goes without them", async () => {
    const w = await served("openai_compat", (response, seen) => {
      const refusal = status(422, { error: { message: "Extra inputs are not permitted: stream_options" } });
      (seen.body.stream_options ? refusal : stream(chat([{ content: "done" }])))(response, seen);
    });
    expect([(await w.run("boss")).output.text, w.requests.length]).toEqual(["done", 2]);
  });

  it("for something in a result, or in a message, goes on without it", async () => {
    const w = await picky((body) => whole(body).includes("POISON"), { input: { text: "poison" } });
    expect((await w.run("boss", "KEPT")).error).toBeNull();
    expect((await w.run("boss", "POISON")).status).toBe("failed");
    expect((await w.run("boss")).error).toBeNull();
    expect(whole(w.accepted.at(-1))).toMatch(/KEPT/);
  });

  it("in every form fails after ten, with the provider's words, and the conversation has lost nothing", async () => {
    let isBroken = false;
    const options = {
      input: { text: "word ", times: 3000, image: true },
      first: { reasoning: "Hm." },
      agent: { temperature: 0 },
    };
    const w = await picky(() => isBroken, options);
    await w.run("boss");
    const before = w.accepted.at(-1).messages;
    isBroken = true;
    expect((await w.run("boss")).error).toMatch(/No \(trace 7f1\).*9 simpler forms/);
    expect([w.refused.length, new Set(w.refused.map(whole)).size]).toEqual([10, 10]);
    expect(whole(w.refused.at(-1)).length).toBeLessThan(whole(w.refused[0]).length / 4);
    isBroken = false;
    await w.run("boss");
    expect(w.accepted.at(-1).messages.slice(0, before.length)).toEqual(before);
  });

  it("as too long, with nothing to drop, shows what the provider said", async () => {
    const w = await served("openai_compat", status(413, { error: { message: "Limit 100 a minute" } }));
    expect((await w.run("boss")).error).toMatch(/does not fit.*Limit 100 a minute/);
  });
});

it("a thread is compacted before its model's dearer tier, however large the window", async () => {
  const reply = (input_tokens) =>
    claude(
      [
        [
          { type: "text", text: "" },
          { type: "text_delta", text: "ok" },
        ],
      ],
      "end_turn",
      { input_tokens },
    );
  const w = await served(
    "anthropic",
    (response, seen) => stream(reply(Math.ceil(whole(seen.body).length / 4)))(response, seen),
    {
      entry: { default_model: "claude-haiku-5-5", prices: undefined },
    },
  );
  for (const _ of range(14)) await w.run("boss", "word ".repeat(8000));
  const sizes = (await w.log("model.completed")).map(({ data }) => data.tokens.input);
  expect([Math.max(...sizes) > 80_000, Math.max(...sizes) < 100_000]).toEqual([true, true]);
});

it("notes that alone fill the window do not have the thread compacted over and over", async () => {
  const w = await served("openai_compat", stream(chat([{ content: "done" }], "stop", null)), {
    entry: { context_window: 2000 },
    agent: { tools: ["probe", "read_file"] },
  });
  w.write("AGENTS.md", "Be kind. ".repeat(2000));
  await w.run("boss");
  expect(w.requests.length).toBeLessThan(4);
});

describe("a refusal", () => {
  it("of a prompt, by Gemini, is not retried", async () => {
    const w = await served("gemini", stream([{ promptFeedback: { blockReason: "OTHER" } }]));
    expect([(await w.run("boss")).error, w.requests.length]).toEqual([expect.stringMatching(/refused/), 1]);
  });

  it("of what the model itself once said does not last", async () => {
    const w = await served("openai_compat", (response, seen) => {
      const refusal = status(400, { error: { message: "No.", code: "invalid_prompt" } });
      const answer = stream(chat([{ content: w.requests.length === 2 ? "FLAGGED" : "fine" }]));
      (whole(seen.body).includes("FLAGGED") ? refusal : answer)(response, seen);
    });
    const statuses = [];
    for (const n of range(6)) statuses.push((await w.run("boss", `Task ${n}.`)).status);
    expect(statuses).toEqual(["completed", "completed", "failed", "failed", "failed", "completed"]);
    expect(whole(w.requests.at(-1).body)).toContain("Task 1.");
  });
});

describe("a reply that is not whole", () => {
  it("is asked for again, and three in a row fail the execution", async () => {
    const endings = ["OTHER", "STOP", ...range(9).map(() => "MALFORMED_FUNCTION_CALL")];
    const w = await served("gemini", (response, seen) => {
      const ending = endings.shift();
      stream(gemini([{ text: ending === "STOP" ? "whole" : "half" }], ending))(response, seen);
    });
    expect((await w.run("boss")).output.text).toBe("whole");
    expect([(await w.run("boss")).error, w.requests.length]).toEqual([expect.stringMatching(/MALFORMED/), 5]);
  });
});

describe("a call that fails", () => {
  async function charged(type, answer, entry = {}) {
    const clock = manualClock();
    const w = await served(type, answer, { clock, entry });
    await w.start("boss");
    await w.until(async () => (await w.log("model.retried")).length);
    const { total_tokens, unconfirmed_tokens } = (await w.call("get_usage")).total;
    return { total_tokens, unconfirmed_tokens };
  }
  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };

  it("before its handshake is done costs nothing", async () => {
    const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.destroy()));
    await new Promise<void>((ready) => server.listen(0, "127.0.0.1", ready));
    onTestFinished(() => void server.close());
    const base_url = `https://127.0.0.1:${(server.address() as any).port}`;
    expect(await charged("anthropic", () => {}, { base_url })).toEqual({ total_tokens: 0, unconfirmed_tokens: 0 });
  });

  it("with an error in its stream costs what the provider had reported", async () => {
    const [start] = claude([], "end_turn", { input_tokens: 900, output_tokens: 1 });
    expect(await charged("anthropic", stream([start, overloaded]))).toEqual({
      total_tokens: 901,
      unconfirmed_tokens: 0,
    });
    expect(await charged("openai_compat", stream([overloaded]))).toEqual({ total_tokens: 0, unconfirmed_tokens: 0 });
  });

  it("as its stream breaks off costs its input, and only the output that there was time for", async () => {
    const cost = await charged("openai_compat", stream(chat([{ content: "abcdef" }]).slice(0, 1), "end"));
    expect([cost.total_tokens > 300, cost.unconfirmed_tokens]).toEqual([true, 2]);
  });
});
