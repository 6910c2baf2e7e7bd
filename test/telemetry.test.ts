import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { manualClock } from "./support/clock.ts";
import { collector } from "./support/collector.ts";
import { child, delegator, fail, gate, inOrder, never, script, thinker, tool, use } from "./support/script.ts";
import { put, tempFolder, world } from "./support/world.ts";

const CAPTURE = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
const EAGER = { OTEL_BSP_SCHEDULE_DELAY: "1" };
const CHAT = "chat scripted";
const pipeline = (...steps) => ({ mode: "pipeline", steps });
const sum = (points) => points.reduce((total, { value }) => total + value, 0);

async function traced({ env = {}, ...options }: any = {}) {
  const c = await collector();
  const warned = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  const variables = { ...c.env, ...env };
  const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: "ok" }, ...options, env: variables });
  const warnings = () => warned.mock.calls.flat();
  return { w, c, variables, warnings };
}

function expectOneNestedTrace({ spans }) {
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
  for (const span of spans) {
    const parent = spans.find(({ spanId }) => spanId === span.parentSpanId) ?? span;
    expect([parent.start, span.start, span.end, parent.end]).toSatisfy((times) =>
      times.every((time, index) => time >= (times[index - 1] ?? 0)),
    );
  }
}

const tree = (leaf) => ({
  boss: delegator([child("middle", { id: "middle" })], ["done"]),
  middle: delegator([child("leaf", { id: "leaf" })], ["found it"]),
  leaf,
});
const TREE = [
  "invoke_agent boss",
  `invoke_agent boss > ${CHAT}`,
  "invoke_agent boss > execute_tool create_agent",
  "invoke_agent boss > invoke_agent middle",
  `invoke_agent boss > invoke_agent middle > ${CHAT}`,
  "invoke_agent boss > invoke_agent middle > execute_tool create_agent",
  "invoke_agent boss > invoke_agent middle > invoke_agent leaf",
  `invoke_agent boss > invoke_agent middle > invoke_agent leaf > ${CHAT}`,
];

describe("a run's trace", () => {
  it("nests three levels as the tree does, and is sent by closing", async () => {
    const env = {
      OTEL_SERVICE_NAME: "fleet",
      OTEL_RESOURCE_ATTRIBUTES: "team=ops",
      OTEL_EXPORTER_OTLP_HEADERS: "x-key=k",
    };
    const { w, c } = await traced({ roles: tree("found it"), env });
    const { usage } = await w.run("boss");
    await w.atn.close();

    expect([...new Set(c.paths())]).toEqual(TREE);
    expectOneNestedTrace(c);
    const calls = c.named(CHAT).map(({ attributes }) => attributes);
    expect(calls).toHaveLength(w.model.requests.length);
    expect(calls[0]).toMatchObject({ "gen_ai.operation.name": "chat", "gen_ai.provider.name": "main" });
    expect(sum(calls.map((call) => ({ value: call["gen_ai.usage.input_tokens"] })))).toBe(usage.input_tokens);
    expect(c.resource).toMatchObject({ "service.name": "fleet", team: "ops" });
    expect(c.requests.map(({ headers }) => headers["x-key"])).toEqual(c.requests.map(() => "k"));
  });

  it.each(["restart", "crash"])("stays one trace, with each span once, across a %s in mid-run", async (stop) => {
    const clock = manualClock();
    const { w, c } = await traced({ clock, roles: tree(() => (w.model.of("leaf").length > 1 ? "found it" : never())) });
    const started = await w.start("boss");
    await w.until(async () => w.model.last("leaf") && (await w.log("model.completed")).length === 4);
    await w[stop]({ host: false });
    clock.skip(3_600_000);
    await w.restart();
    await w.result(started);
    await w.atn.close();

    expect([...new Set(c.paths())]).toEqual(TREE);
    expectOneNestedTrace(c);
    expect(c.named(CHAT)).toHaveLength(w.model.requests.length - 1);
    expect(c.named("invoke_agent boss").map(({ start, end }) => end - start)).toEqual([3_600_000]);
  });

  it("has a pipeline's steps, with their calls, and the agent that a step sets to work", async () => {
    const steps = [
      { name: "gather", ...script("echo hello") },
      { type: "cognitive", config: { system: "[[judge]]", prompt: "{prev}", tools: ["read_file"] } },
      { name: "ask", type: "message", config: { target: "boss" } },
      { type: "collect", config: { from_step: "ask" } },
      script("exit 3"),
    ];
    const { w, c } = await traced({
      env: EAGER,
      agents: { job: pipeline(...steps), boss: thinker("boss") },
      roles: { boss: "ok", judge: inOrder(use(tool("read_file", { path: "missing" })), "fine") },
    });
    await w.run("job");
    await w.atn.close();
    expect(c.paths()).toEqual([
      "invoke_workflow job !failed",
      "invoke_workflow job > invoke_agent boss",
      `invoke_workflow job > invoke_agent boss > ${CHAT}`,
      "invoke_workflow job > step ask",
      "invoke_workflow job > step cognitive",
      `invoke_workflow job > step cognitive > ${CHAT}`,
      `invoke_workflow job > step cognitive > ${CHAT}`,
      "invoke_workflow job > step cognitive > execute_tool read_file !tool_error",
      "invoke_workflow job > step collect",
      "invoke_workflow job > step gather",
      "invoke_workflow job > step script !failed",
    ]);
    expectOneNestedTrace(c);
  });

  it("times each attempt at a model call, and marks those that failed", async () => {
    const clock = manualClock();
    const boss = ({ provider }) => {
      clock.skip(700);
      return fail(provider === "main" ? 401 : 404);
    };
    const agents = { boss: thinker("boss", { provider: ["main", "spare"] }) };
    const { w, c } = await traced({ clock, agents, roles: { boss } });
    await w.run("boss");
    await w.atn.close();
    expect(c.spans.map(({ attributes, start, end }) => [attributes["error.type"], end - start])).toEqual([
      ["refused", 700],
      ["not_found", 700],
      ["failed", 1400],
    ]);
  });

  it("ends the step and the call that were open when an agent was removed, though its rows are gone", async () => {
    const clock = manualClock();
    const step = { type: "cognitive", config: { system: "[[judge]]", prompt: "Go.", tools: ["bash"] } };
    const roles = { judge: use(tool("bash", { command: "sleep 600" })) };
    const { w, c } = await traced({ clock, agents: { job: pipeline(step) }, roles });
    await w.start("job");
    await w.start("job");
    await w.until(async () => (await w.log("tool.started")).length);
    await w.advance(5000);
    await w.until(() => c.spans.length);
    await w.call("remove_agent", { agent_id: "job" });
    await w.atn.close();
    expect(c.paths()).toEqual([
      "invoke_workflow job !killed",
      "invoke_workflow job !killed",
      "invoke_workflow job > step cognitive !interrupted",
      `invoke_workflow job > step cognitive > ${CHAT}`,
      "invoke_workflow job > step cognitive > execute_tool bash !interrupted",
    ]);
    expect(c.named("execute_tool bash").map(({ start, end }) => end - start)).toEqual([5000]);
  });

  it("is not that of another run, nor of the same run in another home", async () => {
    const { w, c } = await traced({ clock: manualClock() });
    const other = await traced({ clock: manualClock(), env: c.env });
    for (const each of [w, w, other.w]) await each.run("boss");
    for (const each of [w, other.w]) await each.atn.close();
    expect(new Set(c.spans.map(({ traceId }) => traceId)).size).toBe(3);
  });

  it("is sent once, however many hosts see its events", async () => {
    const clock = manualClock();
    const { w, c } = await traced({ clock });
    const first = w.atn;
    await w.open();
    await w.run("boss");
    await Promise.all([first.close(), w.atn.close()]);
    expect(c.paths()).toEqual(TREE.slice(0, 2));
    expect(c.points("atn.cost", c.exports)).toHaveLength(1);
  });
});

describe("prompts", () => {
  const KEY = "sk-0123456789abcdef";
  const options = {
    config: { providers: { main: { api_key: KEY } } },
    agents: { boss: thinker("boss", { system_prompt: `[[boss]] PRIVATE rules ${KEY}` }) },
    roles: { boss: inOrder(use(tool("read_file", { path: "PRIVATE.txt" })), "PRIVATE answer") },
  };

  it("are left out, as are replies, results and the words of errors", async () => {
    const { w, c } = await traced({ ...options, agents: { ...options.agents, job: pipeline(script("cat PRIVATE")) } });
    await w.run("boss", "PRIVATE task");
    expect((await w.run("job")).error).toContain("PRIVATE");
    await w.atn.close();
    expect(c.spans).toHaveLength(6);
    expect(c.text()).not.toContain("PRIVATE");
  });

  it("are sent when asked for, masked and within a size", async () => {
    const { w, c } = await traced({ ...options, env: CAPTURE });
    w.write("PRIVATE.txt", `the key is ${KEY}`);
    await w.run("boss", `PRIVATE task ${"long ".repeat(20_000)}`);
    await w.atn.close();

    const [first, call, second, root] = c.spans.map(({ attributes }) => attributes);
    const text = (content) => [{ type: "text", content }];
    expect(first["gen_ai.input.messages"].at(-1).parts).toEqual(text(expect.stringContaining("PRIVATE task")));
    expect(JSON.stringify(first).length).toBeLessThan(20_000);
    expect(first["gen_ai.output.messages"][0].parts).toMatchObject([{ type: "tool_call", name: "read_file" }]);
    expect(call["gen_ai.tool.call.arguments"]).toBe('{"path":"PRIVATE.txt"}');
    expect(call["gen_ai.tool.call.result"]).toContain("the key is [secret:");
    expect(second["gen_ai.input.messages"]).toMatchObject([{ role: "tool", parts: [{ type: "tool_call_response" }] }]);
    expect(root["gen_ai.system_instructions"]).toEqual(
      text(expect.stringMatching(/^\[\[boss\]\] PRIVATE rules \[secret:\w+\]$/)),
    );
    expect(root["gen_ai.output.messages"]).toEqual([{ role: "assistant", parts: text("PRIVATE answer") }]);
    expect(c.text()).not.toContain(KEY);
  });
});

describe("metrics", () => {
  it("count the tokens and cost of a run, also what a killed host had not sent", async () => {
    const { w, c } = await traced({ roles: tree("found it") });
    const { usage } = await w.run("boss");
    await w.crash();
    await w.atn.close();
    expect(sum(c.points("gen_ai.client.inference.usage.input_tokens"))).toBe(usage.input_tokens);
    expect(sum(c.points("gen_ai.client.inference.usage.output_tokens"))).toBe(usage.output_tokens);
    expect(sum(c.points("atn.cost")) / usage.cost_usd).toBeCloseTo(1);
    expect(c.points("gen_ai.client.inference.duration")).toMatchObject([{ count: w.model.requests.length }]);
  });

  it("give the depth of the queue, and how long a wake waited for a worker", async () => {
    const clock = manualClock();
    const reply = gate();
    const roles = { boss: delegator([child("leaf")], ["found it"]), leaf: never, busy: () => reply };
    const step = { type: "cognitive", config: { system: "[[busy]]", prompt: "Go." } };
    const { w, c } = await traced({ clock, roles, agents: { boss: thinker("boss"), job: pipeline(step) } });
    for (const id of ["boss", "job", "job"]) await w.start(id);
    await w.until(async () => (await w.statuses()).boss === "waiting" && w.model.last("busy"));
    await w.restart({ host: false });
    expect(c.points("atn.queue.depth")).toMatchObject([{ value: 1 }]);
    expect(c.points("atn.executions").map(({ value }) => value)).toEqual([2, 1]);

    await w.send("boss", "Any news?");
    clock.skip(1500);
    await w.restart();
    await w.until(async () => (await w.log("execution.woken")).length);
    await w.atn.close();
    expect(c.points("atn.wake.delay")).toMatchObject([{ count: 1, sum: 1.5 }]);
  });
});

describe("a collector in trouble", () => {
  it("is named in one warning, and gets every span once it is back", async () => {
    const { w, c, warnings } = await traced({ env: EAGER });
    c.status = 503;
    expect((await w.run("boss")).status).toBe("completed");
    await w.until(() => c.requests.length > 3);
    c.status = 204;
    await w.until(() => c.spans.length === 2);
    await w.atn.close();
    expect(c.paths()).toEqual(TREE.slice(0, 2));
    expect(warnings()).toEqual([`OpenTelemetry traces were not sent: ${c.url}/v1/traces answered 503.`]);
  });

  it("holds up neither a run nor closing by never answering, and the next host sends the trace", async () => {
    const { w, c, warnings } = await traced({ env: { ...EAGER, OTEL_EXPORTER_OTLP_TIMEOUT: "3600000" } });
    c.status = null;
    await w.run("boss");
    await w.until(() => c.requests.length);
    expect((await w.run("boss")).status).toBe("completed");
    await w.restart({ host: false });
    expect(warnings()[0]).toContain("no answer in time");
    c.status = 200;
    await w.restart();
    await w.atn.close();
    expect(c.spans).toHaveLength(4);
  });

  it("is not sent again what it has refused for good", async () => {
    const { w, c, warnings } = await traced({ env: { OTEL_METRICS_EXPORTER: "none" } });
    c.status = 401;
    await w.run("boss");
    await w.restart();
    c.status = 200;
    await w.atn.close();
    expect([c.spans, warnings()]).toEqual([[], [expect.stringContaining("answered 401. Check")]]);
  });
});

describe("the variables", () => {
  async function runInProcess(env) {
    const home = tempFolder();
    put(join(home, "agents/job/agent.yaml"), pipeline(script("true")));
    const args = [join(import.meta.dirname, "fixtures/telemetry-host.mjs"), home];
    const options = { env: { PATH: process.env.PATH, HOME: home, ...env } };
    return JSON.parse((await promisify(execFile)(process.execPath, args, options)).stdout);
  }

  it("load nothing of OpenTelemetry when they are unset", async () => {
    expect(await runInProcess({})).toEqual({ status: "completed", loaded: [], warnings: [] });
  });

  it("send protobuf by default, and leave the process free to end", async () => {
    const c = await collector();
    expect((await runInProcess({ OTEL_EXPORTER_OTLP_ENDPOINT: c.url })).loaded).toContain("@opentelemetry/api");
    expect(c.requests.map(({ path, headers }) => `${path} ${headers["content-type"]}`).sort()).toEqual([
      "/v1/metrics application/x-protobuf",
      "/v1/traces application/x-protobuf",
    ]);
    expect(c.text()).toContain("\x2a\x13invoke_workflow job");
  });

  it("cost a warning, and not the run, when they ask for gRPC", async () => {
    const { w, c, warnings } = await traced({ env: { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" } });
    expect((await w.run("boss")).status).toBe("completed");
    await w.atn.close();
    expect([c.requests, warnings()]).toEqual([[], [expect.stringMatching(/^OpenTelemetry is off: .*"grpc"/)]]);
  });

  it("never send what ran while they were off", async () => {
    const { w, c, variables } = await traced();
    for (const disabled of ["true", "false"]) {
      variables.OTEL_SDK_DISABLED = disabled;
      await w.restart();
      await w.run("boss");
    }
    await w.atn.close();
    expect(c.spans.map(({ attributes }) => attributes["atn.execution.id"])).toEqual(["boss@2", "boss@2"]);
  });

  it("keep a collector's key from an agent's commands", async () => {
    const boss = inOrder(use(tool("bash", { command: 'echo "key:$OTEL_EXPORTER_OTLP_HEADERS."' })), "ok");
    const { w } = await traced({ roles: { boss }, env: { OTEL_EXPORTER_OTLP_HEADERS: "x-team=0123456789" } });
    await w.run("boss");
    expect(w.model.last("boss").messages.at(-1).text).toContain("key:.");
  });
});
