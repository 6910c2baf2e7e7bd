import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import {
  child,
  delegator,
  fail,
  gate,
  inOrder,
  never,
  range,
  script,
  thinker,
  tool,
  use,
  world,
} from "../support/world.ts";

const think = (prompt, more = {}) => ({ type: "cognitive", config: { system: "[[step]]", prompt, ...more } });
const message = (target, more = {}) => ({ type: "message", config: { target, ...more } });
const collect = (more = {}) => ({ type: "collect", config: { from_step: 0, ...more } });
const piped = (...steps) => ({ steps });
const step = ({ heard }) => `<${heard}>`;

describe("a pipeline", () => {
  it("fills a prompt in one pass, and sends it bare", async () => {
    const job = piped(
      script("echo 'zero {inbox}'"),
      script("echo one"),
      think('{prev_0}|{prev}|{inbox}|{"a": {prev_9}}'),
      script("tr a-z A-Z"),
    );
    const w = await world({ agents: { job }, roles: { step } });
    expect((await w.run("job", "in {prev}")).output).toEqual({
      stdout: '<ZERO {INBOX}|ONE|IN {PREV}|{"A": {PREV_9}}>',
      stderr: "",
      exit_code: 0,
    });
    expect(w.model.last("step")).toMatchObject({ system: "[[step]]", tools: [] });
  });

  it("shows all of a message's data in {inbox}, whatever its fields are called", async () => {
    const w = await world({ agents: { job: piped(think("{inbox}")) }, roles: { step } });
    for (const data of [{ text: "hello", language: "fr" }, { message_id: 7 }]) {
      const { output } = await w.result(await w.call("start_run", { agent_id: "job", data }));
      expect(output.text).toBe(`<${JSON.stringify(data)}>`);
    }
  });

  it("gives a script its messages as data, and runs it in the agent's folder", async () => {
    const w = await world({
      agents: { job: piped(script('pwd; echo $AGENT_ID $EXECUTION_ID $STEP_INDEX; cat "$ATN_INBOX"')) },
    });
    const text = "$(touch ran) `touch ran` '; 日本語";
    const [folder, ids, inbox] = (await w.run("job", text)).output.stdout.split("\n");
    expect([folder, ids]).toEqual([join(w.home, "agents", "job"), "job job@1 0"]);
    expect(JSON.parse(inbox)).toMatchObject([{ source: "user", type: "trigger", content: text }]);
  });

  it("marks a webhook's delivery as untrusted for a model, and gives a script its plain text", async () => {
    const hook = {
      webhook: { secret: "open-sesame" },
      ...piped(script('cat "$ATN_INBOX_TEXT"'), think("{prev} | {inbox}")),
    };
    const w = await world({ agents: { hook }, roles: { step } });
    await w.atn.webhooks.deliver("hook", { event: "push", body: 7 });
    await w.idle();
    expect(w.model.last("step").heard).toMatch(/^\{"event":"push","body":7\} \| <message .*untrusted="true"/);
  });

  it("ends at the first failure, names the step, and keeps its last good output", async () => {
    const w = await world({
      agents: {
        job: piped(
          { ...script("[ ! -e ran ] || { echo broken >&2; exit 3; }; touch ran"), name: "check" },
          script("echo good"),
        ),
      },
    });
    await w.run("job");
    expect((await w.run("job")).error).toBe('Step "check" (script) exited with status 3. broken');
    expect((await w.call("get_output", { agent_id: "job" })).data.stdout).toBe("good");
    expect((await w.log("step.")).map(({ type }) => type).slice(-2)).toEqual(["step.started", "step.failed"]);
  });

  it("stops early, with no notice or output, on text that is empty or as in its last success", async () => {
    const w = await world({ roles: { step: ({ heard }) => (heard === "bad" ? fail(404) : heard) } });
    w.define(
      "job",
      piped(
        { ...script(`cat ${w.dir}/price`), stop_if: "empty" },
        { ...script("cat"), stop_if: "unchanged" },
        think("{prev}"),
      ),
    );
    await w.call("reload");
    for (const price of ["10", "10", "", "bad", "bad", "10", "12"]) {
      w.write("price", price);
      await w.call("trigger_run", { agent_id: "job" });
      await w.idle();
    }
    expect(w.model.requests.map(({ heard }) => heard)).toEqual(["10", "bad", "bad", "12"]);
    expect((await w.call("get_inbox")).map(({ data }) => data.result_preview ?? "error")).toEqual([
      "12",
      "error",
      "error",
      "10",
    ]);
  });

  it("gives each trigger an execution of its own, as many at once as concurrency allows", async () => {
    const go = gate();
    const w = await world({
      agents: { job: { concurrency: 2, steps: [think("{inbox}")] } },
      roles: { step: (r) => go.then(() => step(r)) },
    });
    const started = await Promise.all(range(4).map((n) => w.start("job", `n${n}`)));
    await w.until(() => w.model.requests.length === 2);
    await w.quiet();
    expect((await w.history("job")).map(({ status }) => status)).toEqual(["queued", "queued", "running", "running"]);
    go.open();
    expect((await Promise.all(started.map(w.result))).map(({ output }) => output.text)).toEqual([
      "<n1>",
      "<n2>",
      "<n3>",
      "<n4>",
    ]);
  });

  it("checks output_schema against the JSON that it printed, or against its output", async () => {
    const wanting = (key, command) => ({
      output_schema: { type: "object", required: [key] },
      steps: [script(command)],
    });
    const w = await world({
      agents: { a: wanting("n", `echo '{"n": 1}'`), b: wanting("n", "echo {}"), c: wanting("stdout", "echo hi") },
    });
    expect([(await w.run("a")).output.value, (await w.run("b")).status, (await w.run("c")).status]).toEqual([
      { n: 1 },
      "failed",
      "completed",
    ]);
  });

  it("restarts from the step that failed", async () => {
    const w = await world({
      clock: manualClock(),
      roles: { step: () => (w.model.requests.length === 1 ? fail(404) : "ok") },
    });
    w.define("job", { restart: { max: 1 }, steps: [script(`echo x >> ${w.dir}/first`), think("Go.")] });
    await w.call("reload");
    const started = await w.start("job");
    await w.until(async () => (await w.statuses()).job === "waiting");
    await w.advance(1000);
    expect([(await w.result(started)).output.text, w.read("first")]).toEqual(["ok", "x\n"]);
  });

  it("lets a cognitive step start children and hear from them", async () => {
    const w = await world({
      agents: { job: piped(think("Go.", { tool_executors: "atn" })) },
      roles: { step: delegator([child("leaf")], ["RESULT"]), leaf: "RESULT" },
    });
    const { output, usage } = await w.run("job");
    expect(output).toMatchObject({ text: "done", stop_reason: "end", usage });
  });
});

describe("steps between agents", () => {
  it("collect the very execution that read the message", async () => {
    const w = await world({
      agents: { echo: piped(think("{inbox}")), asker: piped(message("echo", { data: "MINE" }), collect()) },
      roles: { step },
    });
    const [, asked] = await Promise.all([w.run("echo", "OTHER"), w.run("asker"), w.run("echo", "LATER")]);
    expect(asked.output).toMatchObject({ source: "echo", data: { text: "<MINE>" } });
  });

  it("fail at once to collect from a stopped agent, an ancestor or a failure", async () => {
    const asking = (target, more = {}) => ({
      ...more,
      ...piped(message(target, { msg_type: "info", priority: "high" }), collect()),
    });
    const w = await world({
      agents: {
        off: { active: false, ...piped(script("true")) },
        broken: piped(script("exit 1")),
        a: asking("off"),
        b: asking("off", { parent_id: "off" }),
        c: asking("broken"),
      },
    });
    const errors = [await w.run("a"), await w.run("b"), await w.run("c")].map(({ error }) => error);
    expect(errors).toEqual(
      [/it is registered/, /above it/, /exited with status 1/].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  it("send nothing that they could never collect", async () => {
    const w = await world({ agents: { loop: piped(message("loop"), collect()) } });
    expect((await w.run("loop")).error).toMatch(/Cannot collect from loop/);
    expect(await w.history("loop")).toHaveLength(1);
  });

  it("pass on all that a script may print", async () => {
    const sink = piped(script('wc -c < "$ATN_INBOX_TEXT"'));
    const job = piped(script("yes 1234567 | head -c 16000000"), message("sink"), collect({ from_step: 1 }));
    expect((await (await world({ agents: { sink, job } })).run("job")).output.data.stdout).toBe("15999999");
  });

  it("hold no worker while they collect, and time out", async () => {
    const w = await world({
      clock: manualClock(),
      agents: { slow: thinker("slow"), asker: piped(message("slow"), collect({ timeout: 10 })) },
      roles: { slow: never },
    });
    const started = await w.start("asker");
    await w.until(async () => (await w.statuses()).asker === "waiting");
    await w.advance(10_000);
    expect((await w.result(started)).error).toMatch(/timed out after 10 s/);
  });

  it("pull an output only while it is young enough", async () => {
    const clock = manualClock();
    const w = await world({
      clock,
      agents: {
        source: piped(script("echo fresh")),
        job: piped({ type: "pull", config: { source: "source", max_age: "1h" } }, script("cat")),
      },
    });
    expect((await w.run("job")).error).toMatch(/no output yet/);
    await w.run("source");
    expect((await w.run("job")).output.stdout).toBe("fresh");
    clock.skip(3_600_001);
    expect((await w.run("job")).error).toMatch(/max_age/);
  });

  it("reach the owner, whose forward_to gets a copy and causes no echo", async () => {
    const w = await world({
      agents: {
        phone: piped(script('cat "$ATN_INBOX_TEXT" >> got; exit 1')),
        job: piped(script("echo NEWS"), message("user")),
      },
      config: { owner: { forward_to: "phone" } },
    });
    await w.run("job");
    await w.idle();
    expect(readFileSync(join(w.home, "agents", "phone", "got"), "utf8")).toBe("NEWS");
    expect(await w.history("phone")).toHaveLength(1);
  });
});

describe("a pipeline offered as a tool", () => {
  const stock = {
    expose_as_tool: true,
    tool_input_schema: { type: "object", required: ["item"] },
    steps: [think("{inbox}")],
  };

  it("is called with checked input, is paid for by its caller, and is not announced again", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { tools: ["pipeline_stock"] }), stock: { ...stock, parent_id: "boss" } },
      roles: { boss: inOrder(use(tool("pipeline_stock", {}), tool("pipeline_stock", { item: 7 })), "done"), step },
    });
    const { usage } = await w.run("boss");
    await w.idle();
    expect(w.model.last("boss").results).toEqual([expect.stringMatching(/item/), '<{"item":7}>']);
    expect([w.model.of("boss").length, usage.total_tokens]).toEqual([
      2,
      (await w.call("get_usage")).total.total_tokens,
    ]);
    expect((await w.call("list_tools")).tools).toContainEqual(
      expect.objectContaining({ name: "pipeline_stock", source: "pipeline" }),
    );
  });

  it("cannot call itself", async () => {
    const w = await world({
      agents: { stock: { ...stock, steps: [think("Go.", { tools: ["pipeline_stock"] })] } },
      roles: { step: inOrder(use(tool("pipeline_stock", { item: 1 })), ({ results }) => results[0]) },
    });
    expect((await w.run("stock")).output.text).toMatch(/waiting for you/);
  });
});
