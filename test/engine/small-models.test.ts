import { execSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { writeOrchestrator } from "../../src/definitions/write.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { chat, serve, stream } from "../providers/support.ts";
import { manualClock } from "../support/clock.ts";
import { child, count, delegator, inOrder, never, thinker, tool, use, world } from "../support/world.ts";

const boss = thinker("boss");
const playing = (...replies) => world({ agents: { boss }, roles: { boss: inOrder(...replies) } });

describe("a call's arguments", () => {
  const properties = {
    count: { type: "integer" },
    on: { type: "boolean" },
    text: { type: "string" },
    either: { anyOf: [{ type: "number" }, { type: "string" }] },
    maybe: { type: ["number", "null"] },
    "ids[]": { type: "array", items: { type: "number" } },
  };
  const echo = {
    ...defineTool({ name: "echo", description: "", input: z.looseObject({}), run: (input) => JSON.stringify(input) }),
    input_schema: { properties },
  };

  it.each([
    [
      { count: "2", on: "true", text: null },
      { count: 2, on: true },
    ],
    [
      { text: "2", either: "2", maybe: null, other: null },
      { text: "2", either: "2", maybe: null, other: null },
    ],
    [
      { count: "two", on: "False", text: 42 },
      { count: "two", on: false, text: "42" },
    ],
    [
      { count: "12345678901234567890", text: 1.5 },
      { count: "12345678901234567890", text: 1.5 },
    ],
    [{ ids_: '["1", 2]' }, { "ids[]": [1, 2] }],
  ])("%j reach the tool as %j", async (written, taken) => {
    const w = await world({
      agents: { boss: thinker("boss", { tools: ["echo"] }) },
      tools: [echo],
      roles: { boss: inOrder(use(tool("echo", written)), "done") },
    });
    await w.run("boss");
    expect(JSON.parse(w.model.last("boss").results[0])).toEqual(taken);
  });
});

describe("a call that is written as text", () => {
  const json = '{"name": "bash", "arguments": {"command": "touch ran"}}';

  it.each([
    `<tool_call>\n${json}\n</tool_call>`,
    json,
    `\`\`\`json\n${json}\n\`\`\``,
    "I will.\n<function=bash>\n</function>",
    "[TOOL_CALLS]bash[ARGS]{}",
    `I will run it:\n\`\`\`json\n${json}\n\`\`\``,
    `${json}\n${json}`,
    '[bash(command="touch ran")]',
    `Let me look.\n\n${JSON.stringify(JSON.parse(json), null, 2)}\nIt says 7.`,
    '<tool call="bash" arguments={}>',
    '<message from="boss.1">\nIt is 7.\n</message>',
  ])("as %j is neither run nor taken for the answer", async (printed) => {
    const w = await playing(printed, "done");
    expect((await w.run("boss")).output.text).toBe("done");
    expect(w.model.last("boss").results).toEqual([]);
  });

  it.each([`Like this:\n\`\`\`\n<tool_call>${json}</tool_call>\n\`\`\``, '{"name": "Ann", "arguments": []}'])(
    "is not seen in %j",
    async (answer) => expect((await (await playing(answer, "other")).run("boss")).output.text).toBe(answer),
  );

  it("is run if it opened a reply, and the model writes it again on being told that this would run it", async () => {
    const w = await playing(
      `<tools>${json}</tools> It worked.`,
      `Again:\n<tools>\n${json}\n</tools> It worked.`,
      "done",
    );
    expect([(await w.run("boss")).output.text, w.model.last("boss").results]).toEqual(["done", ["[No output]"]]);
  });

  it("is run, with those on the lines below, if only a sentence came before it", async () => {
    const printed = `I will look.\n<tools>\n${json}\n${json}\n</tools>`;
    const w = await playing(printed, printed, "done");
    expect([(await w.run("boss")).output.text, w.model.last("boss").results.length]).toEqual(["done", 2]);
  });

  it("three times otherwise fails, and names the likely cause", async () => {
    const w = await playing(`The file says <tool_call>${json}</tool_call>`);
    expect([(await w.run("boss")).error, w.model.requests.length]).toEqual([
      expect.stringMatching(/as text.*server/),
      3,
    ]);
  });
});

it("an empty last reply leaves the report before it as the result", async () => {
  const w = await playing({ text: "REPORT", ...use(tool("get_snapshot")) }, "");
  expect((await w.run("boss")).output.text).toBe("REPORT");
});

describe("a refusal", () => {
  it.each([
    ["a message", "FLAGGED", "echo fine"],
    ["a result", "Look.", "echo FLAG''GED"],
  ])("of %s runs no call, and is left out of later requests with what drew it", async (_, message, command) => {
    const play = ({ messages, heard }) => {
      if (JSON.stringify(messages).includes("FLAGGED"))
        return { text: "NEVER", ...use(tool("write_file", { path: "ran", content: "x" })), stop: "refusal" };
      return heard.endsWith("Look.\n</message>") && messages.at(-1).role === "user"
        ? use(tool("bash", { command }))
        : "ok";
    };
    const w = await world({ agents: { boss: { ...boss, restart: {} } }, roles: { boss: play } });
    await w.run("boss", "EARLIER");
    expect((await w.run("boss", message)).error).toMatch(/refused to answer. NEVER/);
    expect([(await w.run("boss")).output.text, w.read("ran")]).toEqual(["ok", ""]);
    expect(JSON.stringify(w.model.last("boss").messages)).toMatch(/^(?!.*NEVER).*EARLIER/);
    expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss" }))).toMatch(/FLAGGED.*NEVER/);
  });
});

it("the first request is under 21 KB for the orchestrator, and under 14.5 KB for its child", async () => {
  const { origin, requests } = await serve((response, seen) => {
    const start = {
      tool_calls: [{ index: 0, id: "c", function: { name: "create_agent", arguments: '{"prompt": "Go."}' } }],
    };
    stream(requests.length === 1 ? chat([start], "tool_calls") : chat([{ content: "ok" }]))(response, seen);
  });
  const providers = { it: { type: "openai_compat", base_url: origin, default_model: "m" } };
  const w = await world({ config: { defaults: { provider: "it" }, providers, sandbox: true } });
  await writeOrchestrator(w.home);
  await w.call("reload");
  await w.run("orchestrator");
  const [ofParent, ofChild] = requests
    .filter(({ body }) => body.messages.length === 2)
    .map(({ body }) => JSON.stringify(body).length);
  expect(ofParent).toBeLessThan(21_000);
  expect(ofChild).toBeLessThan(14_500);
});

describe("a model is told", () => {
  it("the time, the system, what its commands may do and the state of git, and not again between its calls", async () => {
    const clock = manualClock();
    const tick = () => clock.skip(120_000) ?? use(tool("write_file", { path: "new", content: "" }));
    const w = await world({ clock, agents: { boss }, roles: { boss: inOrder(tick, "done") } });
    execSync("git init -qb topic . && touch draft.txt", { cwd: w.dir });
    await w.run("boss");
    const { heard, messages } = w.model.last("boss");
    const zone = /GMT.*/.exec(new Date(2030, 0).toString())[0];
    for (const part of ["Jan 07 2030", zone, "on topic", "?? draft.txt", "holds: draft.txt", "no sandbox"])
      expect(heard).toContain(part);
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  });

  it("nothing but its prompt, in a step without tools", async () => {
    const w = await world({ agents: { job: { steps: [{ type: "cognitive", config: { prompt: "Bare." } }] } } });
    await w.run("job");
    expect(w.model.requests[0]).toMatchObject({ system: "", heard: "Bare." });
  });

  it("once that an interruption stopped its children", async () => {
    const w = await world({ agents: { boss }, roles: { boss: delegator([child("leaf")], []), leaf: never } });
    await w.start("boss");
    await w.until(async () => (await w.statuses()).boss === "waiting");
    await w.call("interrupt_agent", { agent_id: "boss" });
    await w.run("boss");
    await w.run("boss");
    expect(count(w.model.last("boss").heard, "also stopped boss.1")).toBe(1);
  });

  it("that its turns are running out, and its parent gets what it had and can have it go on", async () => {
    const leaf = ({ turn, heard }) =>
      heard.includes("GO-ON")
        ? "FINAL"
        : { text: `FOUND-${turn}`, ...use(tool("get_agent", { agent_id: `x${turn}` })) };
    const more = use(tool("post_message", { target: "boss.1", content: "GO-ON" }));
    const play = ({ turn, heard, results }) =>
      turn
        ? heard.includes("send it a message") && results.length === 1
          ? more
          : "ok"
        : use(child("leaf", { max_turns: 10 }));
    const w = await world({ agents: { boss }, roles: { boss: play, leaf } });
    await w.run("boss");
    expect(w.model.of("leaf").findIndex(({ heard }) => heard.includes("3 replies left"))).toBe(7);
    expect(w.model.last("boss").heard).toMatch(/FOUND-0.*FOUND-9.*FINAL/s);
  });

  it.each([
    [200_000, true],
    [16_000, false],
  ])("in a window of %i, the whole of a report of 12,000 characters: %s", async (context_window, isWhole) => {
    const w = await world({
      agents: { boss },
      provider: { context_window },
      roles: { boss: delegator([child("leaf")], []), leaf: `${"x".repeat(12_000)}THE-END` },
    });
    await w.run("boss");
    const { heard } = w.model.last("boss");
    expect([heard.includes("THE-END"), heard.includes("get_output has the rest")]).toEqual([isWhole, !isWhole]);
  });
});
