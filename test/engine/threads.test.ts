import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/tools/tool.ts";
import { manualClock } from "../support/clock.ts";
import { count, fail, gate, inOrder, range, script, thinker, tool, use, world } from "../support/world.ts";

const boss = thinker("boss");
const filler = defineTool({
  name: "filler",
  description: "Text.",
  input: z.object({ n: z.number() }),
  run: ({ n }) => `<${n}> ${"word ".repeat(800)}`,
});

function longJob(turns, limit = Number.POSITIVE_INFINITY) {
  let done = 0;
  return (request) => {
    if (JSON.stringify(request.messages).length / 4 > limit)
      return fail(400, "This model's maximum context length is 8000 tokens.");
    return done < turns ? use(tool("filler", { n: ++done }), tool("filler", { n: -done })) : "done";
  };
}

describe("a conversation", () => {
  it("goes on across executions with a prefix that is stable to the byte, until it is reset", async () => {
    const clock = manualClock();
    const w = await world({ clock, agents: { boss }, roles: { boss: "noted" } });
    await w.run("boss", "My colour is TEAL.");
    clock.skip(86_400_000);
    await w.restart();
    await w.run("boss", "Which colour?");
    const [first, second] = w.model.requests;
    expect([second.system, second.tools, second.messages[0]]).toEqual([first.system, first.tools, first.messages[0]]);
    expect(second.messages.at(-1).text).toMatch(/Jan 08 2030/);

    const { archived } = await w.call("reset_conversation", { agent_id: "boss" });
    await w.run("boss", "Which colour?");
    expect(w.model.last("boss").heard).not.toMatch(/TEAL/);
    expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss", conversation: archived }))).toMatch(
      /TEAL/,
    );
  });

  it("opens with the workspace's AGENTS.md and the briefing, each once", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { briefing: true }), nightly: { steps: [script("true")] } },
      roles: { boss: "ok" },
    });
    w.write("AGENTS.md", "Use TABS.");
    await w.run("boss");
    await w.run("boss");
    const { heard } = w.model.last("boss");
    expect([count(heard, "Use TABS."), count(heard, '"nightly"')]).toEqual([1, 1]);
  });

  it("takes the agent's prompt as the task when a trigger brings no text", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { prompt: "Water the PLANTS." }) },
      roles: { boss: "ok" },
    });
    await w.run("boss", "");
    expect(count(w.model.last("boss").heard, "PLANTS")).toBe(1);
  });

  it("gives every call a result after an interruption, and does not run it again", async () => {
    const play = ({ heard }) =>
      heard.includes("Again.")
        ? "done"
        : use(tool("bash", { command: "echo x >> starts; sleep 600" }), tool("bash", { command: "touch second" }));
    const w = await world({ agents: { boss }, roles: { boss: play } });
    await w.start("boss");
    await w.until(() => w.read("starts"));
    await w.call("interrupt_agent", { agent_id: "boss" });
    await w.run("boss", "Again.");
    expect(w.model.last("boss").results).toEqual(range(2).map(() => expect.stringMatching(/interrupted/)));
    expect(w.read("starts")).toBe("x\n");
  });

  it("reads a flood of messages in batches of bounded size, each once", async () => {
    const w = await world({ agents: { boss: thinker("boss", { tools: [] }) }, roles: { boss: "ok" } });
    await Promise.all(range(450).map((n) => w.send("boss", `(${n})`, { priority: "normal" })));
    await w.run("boss");
    expect(w.model.requests).toHaveLength(3);
    expect(w.model.last("boss").heard.match(/\(\d+\)/g)).toEqual(range(450).map((n) => `(${n})`));
  });
});

describe("an image that the model refuses", () => {
  const images = [{ media_type: "image/png", base64: "AAAA" }];
  const camera = defineTool({
    ...{ name: "camera", description: "A picture.", input: z.object({}) },
    run: () => ({ text: "A cat.", images }),
  });

  it.each([
    [400, "Invalid content type."],
    [500, "image input is not supported"],
  ])("with a %i is left out, and the conversation goes on", async (status, message) => {
    const play = inOrder(use(tool("camera")), ({ results }) =>
      /cannot see/.test(results[0]) ? "ok" : fail(status, message),
    );
    const w = await world({
      agents: { boss: thinker("boss", { tools: ["camera"] }) },
      tools: [camera],
      roles: { boss: play },
    });
    for (const _ of range(2)) expect((await w.run("boss")).output.text).toBe("ok");
  });
});

describe("a reply", () => {
  it("that the output cap cut off is continued", async () => {
    const w = await world({
      agents: { boss },
      roles: { boss: inOrder({ text: "first ha", stop: "length" }, "lf and the rest") },
    });
    expect((await w.run("boss")).output.text).toBe("first half and the rest");
  });

  it("that is always cut off fails, and names max_tokens", async () => {
    const w = await world({ agents: { boss }, roles: { boss: { text: "on and on", stop: "length" } } });
    expect((await w.run("boss")).error).toMatch(/max_tokens/);
  });

  it("does not have its half call run", async () => {
    const write = (path) => tool("write_file", { path, content: "text" });
    const w = await world({
      agents: { boss },
      roles: { boss: inOrder({ ...use(write("whole"), write("half")), stop: "length" }, "ok") },
    });
    await w.run("boss");
    expect([w.read("whole"), w.read("half"), w.model.last("boss").results[1]]).toEqual([
      "text",
      "",
      expect.stringMatching(/cut off/),
    ]);
  });

  it("that is empty is asked for again, once", async () => {
    const w = await world({ agents: { boss }, roles: { boss: " " } });
    expect([(await w.run("boss")).output.text, w.model.requests.length]).toEqual(["", 2]);
  });

  it("that is a refusal is no result", async () => {
    const w = await world({ agents: { boss }, roles: { boss: { text: "I cannot.", stop: "refusal" } } });
    expect((await w.run("boss")).error).toMatch(/refused to answer. I cannot./);
  });

  it("is repaired twice at most to match output_schema", async () => {
    const output_schema = { type: "object", required: ["score"], properties: { score: { type: "integer" } } };
    const w = await world({
      agents: { learns: thinker("learns", { output_schema }), stubborn: thinker("stubborn", { output_schema }) },
      roles: { learns: inOrder('{"score": "high"}', 'Here:\n```json\n{"score": 9}\n```'), stubborn: "nine" },
    });
    expect((await w.run("learns")).output.value).toEqual({ score: 9 });
    expect([(await w.run("stubborn")).error, w.model.of("stubborn").length]).toEqual([
      expect.stringMatching(/output_schema/),
      3,
    ]);
  });
});

describe("compaction", () => {
  const agents = { boss: thinker("boss", { tools: ["filler"], max_turns: 100 }) };

  it("keeps a long thread within the window, with its task word for word, and the transcript whole", async () => {
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: longJob(30) },
      provider: { context_window: 16_000 },
    });
    expect((await w.run("boss", "Keep to THE-TASK.")).output.text).toBe("done");
    expect(w.model.of("other").length).toBeGreaterThan(3);
    expect(
      w.model.requests.filter(({ messages, system }) => JSON.stringify([messages, system]).length / 4 > 16_000),
    ).toEqual([]);
    expect(w.model.of("boss").map(({ heard }) => count(heard, "Keep to THE-TASK."))).toEqual(range(31).map(() => 1));
    const transcript = await w.call("get_transcript", { agent_id: "boss", limit: 1000 });
    expect(transcript.filter(({ kind }) => kind === "result")).toHaveLength(60);
  });

  it.each([
    ["that waited for it", false],
    ["that comes while it works", true],
  ])("makes room for a flood of orders %s, and the model sees each", async (_, isLate) => {
    const flooded = gate();
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: (request) => flooded.then(() => longJob(0, 8000)(request)) },
      provider: { context_window: 8000 },
    });
    const early = isLate && (await w.start("boss", "THE-TASK"));
    for (const n of range(60)) await w.send("boss", `(${n}) ${"漢字 ".repeat(200)}`, { priority: "normal" });
    const started = early || (await w.start("boss", "THE-TASK"));
    flooded.open();
    expect((await w.result(started)).error).toBeNull();
    expect(range(60).filter((n) => !w.model.of("boss").some(({ heard }) => heard.includes(`(${n})`)))).toEqual([]);
    expect(w.model.last("boss").heard).toMatch(/THE-TASK/);
  });

  it("digests a huge message that comes in mid-task, at no more cost than the window's", async () => {
    const sent = gate();
    const w = await world({
      agents: { boss: { ...agents.boss, budgets: { tokens: 50_000 } } },
      tools: [filler],
      roles: { boss: () => sent.then(() => "done") },
      provider: { context_window: 8000 },
    });
    const started = await w.start("boss", "THE-TASK");
    await w.until(() => w.model.last("boss"));
    await w.send("boss", `${"word ".repeat(100_000)}THE-END`);
    sent.open();
    expect((await w.result(started)).error).toBeNull();
    expect(w.model.last("other").heard).toMatch(/THE-END/);
    expect(w.model.last("boss").heard).toMatch(/THE-TASK/);
  });

  it("does not lose the first pieces of an answer that was cut off", async () => {
    const pieces = ["a", "b", "c"].map((letter) => letter.repeat(7000));
    const replies = [...pieces.map((text) => ({ text, stop: "length" })), "end"];
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: () => replies.shift() },
      provider: { context_window: 8000 },
    });
    expect((await w.run("boss")).output.text).toBe(`${pieces.join("")}end`);
    expect(w.model.of("other")).not.toEqual([]);
  });

  it("happens when the provider says that the window is smaller than was thought", async () => {
    const w = await world({ agents, tools: [filler], roles: { boss: longJob(12, 8000) } });
    expect((await w.run("boss")).output.text).toBe("done");
  });

  it.each([
    [1, /WHOLE/],
    [Number.POSITIVE_INFINITY, /<1> word/],
  ])("does not take notes that the output cap cut off, as it did %d times", async (times, kept) => {
    const other = () => (w.model.of("other").length > times ? "WHOLE" : { text: "HALF", stop: "length" });
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: longJob(6), other },
      provider: { context_window: 16_000 },
    });
    await w.run("boss");
    expect(w.model.of("boss").some(({ heard }) => heard.includes("HALF"))).toBe(false);
    expect(w.model.last("boss").heard).toMatch(kept);
  });

  it("is read back after a restart as the same thread", async () => {
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: longJob(8) },
      provider: { context_window: 16_000 },
    });
    await w.run("boss");
    const before = w.model.last("boss").messages;
    await w.restart();
    await w.run("boss", "And?");
    expect(w.model.last("boss").messages.slice(0, before.length)).toEqual(before);
  });

  it("fails a task that can never fit, and leaves the conversation usable", async () => {
    const w = await world({
      agents,
      tools: [filler],
      roles: { boss: longJob(0, 8000) },
      provider: { context_window: 8000 },
    });
    expect((await w.run("boss", "word ".repeat(20_000))).error).toMatch(/context/);
    expect((await w.run("boss", "Something small.")).status).toBe("completed");
  });
});
