import { existsSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import * as scripts from "../../src/store/scripts.ts";
import { manualClock } from "../support/clock.ts";
import { count, fail, gate, inOrder, never, range, script, thinker, tool, use, world } from "../support/world.ts";

const code = (source) => ({ type: "code", config: { source } });
const flow = (source, more = {}) => ({ tools: ["atn_core", "read_file"], steps: [code(source)], ...more });
/** A script's call of a child that plays `role`. */
const call = (role, arg = "0", more = "") => `agent("Go.", { system_prompt: "[[${role}:" + ${arg} + "]]", ${more} })`;
const echo = ({ arg }) => `<${arg}>`;

async function outcome(source, options = {}, start = {}) {
  const w = await world({ agents: { flow: flow(source) }, roles: { echo }, ...options });
  return { w, ...(await w.run("flow", "Begin.", start)) };
}

const rowsLeft = (w) =>
  w.backend.database.read((tx) => tx.all("select turn from script_turns union all select number from script_calls"));

describe("a script", () => {
  it("gets its input, the message and the last step's text, and hands its result to the next step", async () => {
    const steps = [script("echo before"), code("return { input, message, prev };"), script("cat")];
    const w = await world({ agents: { flow: { steps } } });
    const { output } = await w.run("flow", "Hello.", { data: { n: 1 } });
    expect(JSON.parse(output.stdout)).toEqual({ input: { n: 1 }, message: "Hello.", prev: "before" });
    expect(await rowsLeft(w)).toEqual([]);
  });

  it.each([
    ["return 'a\\0\\ud800'", { value: "a\0\ud800", text: "a\0\ud800" }],
    ["return 0", { value: 0, text: "0" }],
    ["const input = 1 // nothing is returned", { value: null, text: "" }],
    ["return [new Set([1]), new Map([['a', 2]])]", { value: [[1], { a: 2 }], text: '[[1],{"a":2}]' }],
    ["const a = []; a.push(a); log(a, [1n]); return 1", { value: 1, text: "1" }],
    ["return map([], () => 1)", { value: [], text: "[]" }],
    ["return new Date(0).getHours()", { value: 0, text: "0" }],
  ])("gives the value and text of `%s`", async (source, output) => {
    expect((await outcome(source)).output).toEqual(output);
  });

  it("is held to the pipeline's output_schema by its value", async () => {
    const output_schema = { type: "string" };
    const w = await world({
      agents: { a: flow("return 'x'", { output_schema }), b: flow("return 1", { output_schema }) },
    });
    expect([(await w.run("a")).output.value, (await w.run("b")).status]).toEqual(["x", "failed"]);
  });

  it("gets a child's whole text, or its value under a schema", async () => {
    const roles = { long: "x".repeat(20_000), json: '{"n":4}' };
    const source = `return [(await ${call("long")}).length, await ${call("json", 0, "output_schema: { type: 'object' }")}]`;
    expect((await outcome(source, { roles })).output.value).toEqual([20_000, { n: 4 }]);
  });

  it("maps in order, with no more at work than it allows, and holds no worker meanwhile", async () => {
    const gates = range(7).map(gate);
    const source = `return map([0, 1, 2, 3, 4, 5, 6], (n) => ${call("held", "n")}, { concurrency: 3 })`;
    const w = await world({ agents: { flow: flow(source) }, roles: { held: ({ arg }) => gates[arg] } });
    const started = await w.start("flow");
    for (const [step, n] of [2, 1, 4, 0].entries()) {
      await w.until(async () => w.model.of("held").length >= step + 3 && (await w.statuses()).flow === "waiting");
      expect(w.model.of("held")).toHaveLength(step + 3);
      gates[n].open(`r${n}`);
    }
    for (const [n, each] of gates.entries()) each.open(`r${n}`);
    expect((await w.result(started)).output.value).toEqual(["r0", "r1", "r2", "r3", "r4", "r5", "r6"]);
  });

  it("starts hundreds of children at once, and logs in order", async () => {
    const source = `log("a", { b: 1 }); const all = await Promise.all(input.map((n) => ${call("echo", "n")})); log("z"); return all`;
    const { w, output } = await outcome(source, {}, { data: range(130) });
    expect(output.value).toEqual(range(130).map((n) => `<${n}>`));
    const events = await w.call("list_events", { agent_id: "flow", after: 0, limit: 1000 });
    const dataOf = (wanted) => events.filter(({ type }) => type === wanted).map(({ data }) => data);
    expect(dataOf("script.logged")).toEqual([{ text: 'a {"b":1}' }, { text: "z" }]);
    expect(dataOf("script.progress").at(-1)).toMatchObject({ running: 0, completed: 130, failed: 0 });
  });

  it.each([
    [call("bad"), /^flow\.1 failed: .*NO-SUCH-MODEL/],
    [call("echo", 0, "tools: ['bash']"), /more than it has itself.*bash/],
    [call("echo", 0, "max_turn: 3"), /Did you mean "max_turns"/],
    [call("echo", 0, "schedule: '5m'"), /no result to wait for/],
    [call("echo", 0, "active: false"), /no result to wait for/],
    [call("echo", 0, "context: 'fork'"), /no conversation to fork/],
    [call("echo", 0, "parent_id: 'user'"), /Only the owner/],
    [call("slow", 0, "timeout: '5ms'"), /Timed out/],
    ["agent()", /prompt must be some text/],
    ["agent('x'.repeat(2e6))", /500,000 characters/],
    ["map([1], () => 1, { concurrency: 0 })", /concurrency/],
    ["map([1], () => 1, { limit: 2 })", /only option is concurrency/],
    ["sleep('soon')", /sleep: expected a number of seconds.*not "soon"/],
  ])("can catch why `%s` did not work", async (expression, cause) => {
    const roles = { bad: fail(404, "NO-SUCH-MODEL"), slow: never };
    const { w, output } = await outcome(`try { await ${expression} } catch (error) { return error.message }`, {
      roles,
    });
    expect(output.text).toMatch(cause);
    expect(Object.keys(await w.statuses())).toHaveLength(/bad|slow/.test(expression) ? 2 : 1);
  });

  it("hears that a child was killed or removed", async () => {
    const source = `return (await Promise.allSettled([${call("slow")}, ${call("slow")}])).map(({ reason }) => reason.agent_id)`;
    const w = await world({ agents: { flow: flow(source) }, roles: { slow: never } });
    const started = await w.start("flow");
    await w.until(() => w.model.of("slow").length === 2);
    await w.call("kill_agent", { agent_id: "flow.1" });
    await w.call("remove_agent", { agent_id: "flow.2" });
    expect((await w.result(started)).output.value).toEqual(["flow.1", "flow.2"]);
  });

  it("waits for a child that it never awaited, but not for a sleep, and leaves nothing for its next run", async () => {
    const steps = [code(`${call("echo")}; sleep("1h"); return 1`), script('cat "$ATN_INBOX_TEXT"')];
    const w = await world({ agents: { flow: { steps } }, roles: { echo } });
    await w.run("flow", "One.");
    expect((await w.run("flow", "Two.")).output.stdout).toBe("Two.");
    expect(await w.statuses()).toMatchObject({ "flow.1": "completed", "flow.2": "completed" });
    await w.idle();
  });

  it("stops its children when it fails, and begins afresh under `restart`", async () => {
    const clock = manualClock();
    const source = `${call("slow", 0)}; if (await ${call("coin")} === "tails") throw new Error("Lost."); return "won"`;
    const roles = {
      coin: () => (w.model.of("coin").length > 1 ? "heads" : "tails"),
      slow: () => (isSecond ? "ok" : never()),
    };
    let isSecond = false;
    const w = await world({ agents: { flow: flow(source, { restart: { max: 1 } }) }, roles, clock });
    const started = await w.start("flow");
    await w.until(async () => (await w.log("execution.restarted")).length);
    expect((await w.statuses())["flow.1"]).toBe("stopped");
    isSecond = true;
    await w.advance(2000);
    expect((await w.result(started)).output.text).toBe("won");
  });

  it("does not run again when a child answers a follow-up, whose result goes to the owner", async () => {
    const { w } = await outcome(`return ${call("echo")}`);
    await w.send("flow.1", "And?");
    await w.idle();
    expect(await w.history("flow")).toHaveLength(1);
    expect((await w.call("get_inbox")).map(({ source }) => source)).toContain("flow.1");
  });

  it("takes its rows along when it is removed in the middle", async () => {
    const w = await world({ agents: { flow: flow(`await ${call("slow")}`) }, roles: { slow: never } });
    await w.start("flow");
    await w.until(() => w.model.of("slow").length);
    expect(await rowsLeft(w)).toHaveLength(2);
    await w.call("remove_agent", { agent_id: "flow" });
    expect(await rowsLeft(w)).toEqual([]);
  });
});

describe("a script's sleep", () => {
  async function asleep(source, roles = {}) {
    const clock = manualClock();
    const w = await world({ agents: { flow: flow(source) }, clock, roles });
    const started = await w.start("flow");
    await w.until(async () => (await w.statuses()).flow === "waiting");
    return { w, clock, value: async () => (await w.result(started)).output.value };
  }

  it("outlasts a crash, with the same times and random numbers", async () => {
    const source = `const [at, dice] = [Date.now(), Math.random()]; log(dice); await sleep("1h"); return [Date.now() - at, dice]`;
    const { w, clock, value } = await asleep(source);
    clock.skip(1_800_000);
    await w.crash();
    await w.advance(1_800_000);
    const logged = await w.log("script.logged");
    expect([await value(), logged.length]).toEqual([[3_600_000, Number(logged[0].data.text)], 1]);
  });

  it("keeps its length when the clock is put back", async () => {
    const { w, clock, value } = await asleep(`await Promise.all([sleep("10m"), sleep("5m")]); return "up"`);
    clock.jump(-86_400_000);
    await w.advance(6 * 60_000);
    await w.until(async () => (await w.log("execution.waiting")).length > 1);
    await w.advance(6 * 60_000);
    expect(await value()).toBe("up");
  });

  it("wins a race against a slower child", async () => {
    const slow = gate();
    const { w, value } = await asleep(`return Promise.race([${call("slow")}, sleep(60).then(() => "late")])`, {
      slow: () => slow,
    });
    await w.advance(60_000);
    slow.open("done");
    expect(await value()).toBe("late");
  });
});

it("gives each run random numbers of its own", async () => {
  const w = await world({ agents: { flow: flow("return Math.random()") }, clock: manualClock() });
  expect((await w.run("flow")).output.value).not.toBe((await w.run("flow")).output.value);
});

describe("a script that goes wrong", () => {
  it.each([
    ["\n\nnull.x;", /line 3 \(`null\.x;`\): TypeError/],
    [`await sleep(0);\r\nawait ${call("bad")}`, /line 2 .*flow\.1 failed/],
    [`await map([1], async () => {\n  throw new Error("Mine.");\n});`, /line 2 .*: Mine\.$/],
    [`await Promise.any([${call("bad")}])`, /AggregateError.*flow\.1 failed/],
    ["throw 'plain'", /plain$/],
    ["return [sleep(0)]", /Await it first/],
    ["const a = []; a.push(a); return a", /circular/],
    ["return 'x'.repeat(17 << 20)", /more than 16 MiB/],
    ["await new Promise(() => {})", /nothing can ever settle/],
    [`await ${call("echo")}; await new Promise(() => {})`, /nothing can ever settle/],
    ["const f = () => f() + 1;\nf()", /line 1 .*stack/],
    ["await import('node:fs')", /module/],
    ["const a = [];\nfor (;;) try { a.push(new Uint8Array(1 << 24)) } catch {}", /out of memory/],
    ["const a = [];\nfor (;;) a.push(a.length + 'x'.repeat(1e5))", /out of memory/],
    ["for (;;) agent('x'.repeat(400000))", /too many calls|processor time/],
  ])("fails with its cause: %j", async (source, cause) => {
    const { w, error } = await outcome(source, { roles: { bad: fail(404), echo } });
    expect(error).toMatch(cause);
    expect(await rowsLeft(w)).toEqual([]);
  });

  it("keeps what it logged before it threw, and starts nothing more", async () => {
    const { w } = await outcome(`log("why"); ${call("echo")}; throw new Error("No.")`);
    expect([(await w.log("script.logged")).length, await w.statuses()]).toEqual([1, { flow: "error" }]);
  });

  it("fails if it spins, however it does so, while another script goes on", async () => {
    const spins = {
      loop: "for (;;) try { for (;;); } catch {}",
      native: "const a = Array(3e6).fill(1); for (;;) a.join()",
    };
    const agents = {
      loop: flow(spins.loop),
      native: flow(spins.native),
      other: flow(`await ${call("held")}; return 1`),
    };
    const held = gate();
    const w = await world({ agents, roles: { held: () => held } });
    const other = await w.start("other");
    await w.until(() => w.model.of("held").length);
    const spinning = [await w.start("loop"), await w.start("native")];
    held.open("done");
    expect((await w.result(other)).output.value).toBe(1);
    expect(await w.statuses()).toMatchObject({ loop: "running", native: "running" });
    const [loop, native] = await Promise.all(spinning.map(w.result));
    expect([loop.error, native.error]).toEqual([
      expect.stringMatching(/5 s of processor/),
      expect.stringMatching(/5 s of/),
    ]);
  });

  it("fails if it tries a refused call without end", async () => {
    const { error } = await outcome("for (;;) await sleep('never').catch(() => {})");
    expect(error).toMatch(/refused 2,000 times in a row.*sleep/);
  });
});

it("lets a script work for longer than its share of the common thread", async () => {
  const source = `await ${call("echo")}; let n = 0; while (n < 2e7) n++; return [n, await ${call("echo", 1)}]`;
  const { w, output } = await outcome(source);
  expect([output.value, w.model.requests.length]).toEqual([[2e7, "<1>"], 2]);
});

describe("a script's definition", () => {
  it("can be a file beside it, whose syntax is checked as it is read", async () => {
    const w = await world({ agents: { flow: flow("flow.js") } });
    w.write(`${w.home}/agents/flow/flow.js`, "\ufeffconst a = 1;\r\nreturn a +* 2;\r\n");
    expect((await w.call("reload")).problems[0].message).toMatch(/flow\.js, line 2 .*SyntaxError/);
    w.write(`${w.home}/agents/flow/flow.js`, "\ufeffconst a = 1;\r\nreturn a + 2;\r\n");
    await w.call("reload");
    expect((await w.run("flow")).output.value).toBe(3);
  });

  it("is refused for a syntax error, before an earlier step could run", async () => {
    const w = await world();
    const steps = [script("true"), code("let a;\nif (a) {")];
    await expect(w.call("create_agent", { id: "flow", steps })).rejects.toThrow(/source: line 2 .*SyntaxError/);
  });

  it("gives its tools to its children, who can have no others", async () => {
    const { w } = await outcome(`await ${call("echo")}`);
    const names = w.model.last("echo").tools.map((each) => each.name ?? each);
    expect([names.includes("read_file"), names.includes("bash")]).toEqual([true, false]);
  });
});

describe("run_workflow", () => {
  const boss = (input) => inOrder(use(tool("run_workflow", input)), ({ heard, results }) => `${results[0]} ${heard}`);

  it("gives its creator only what the script returns, at any depth", async () => {
    const inner = { source: `return (await map(input, (n) => ${call("echo", "n")})).length + " inner"`, input: [1, 2] };
    const roles = {
      echo,
      boss: boss({ source: `return "GOT " + /\\d inner/.exec(await ${call("middle")})` }),
      middle: boss(inner),
    };
    const w = await world({ agents: { boss: thinker("boss") }, roles });
    const { output } = await w.run("boss");
    expect([output.text.includes("GOT 2 inner"), output.text.includes("<1>")]).toEqual([true, false]);
    expect((await w.statuses())["boss.1.1.1.2"]).toBe("completed");
  });

  it.each([
    [{ source: "return (" }, ["atn_core"], /source: line 1.*SyntaxError/],
    [{ source: "flow.js" }, ["atn_core"], /script itself/],
    [{ source: "return 1" }, ["run_workflow"], /more than it has itself.*create_agent/],
  ])("starts nothing for %j with the tools %j", async (input, tools, why) => {
    const w = await world({ agents: { boss: thinker("boss", { tools }) }, roles: { boss: boss(input) } });
    expect((await w.run("boss")).output.text).toMatch(why);
    expect(await w.statuses()).toEqual({ boss: "active" });
  });

  it("runs once, whatever its creator says to it or to its children", async () => {
    const tell = (target) => tool("post_message", { target, content: "And?" });
    const start = tool("run_workflow", { source: `await ${call("kid")}` });
    const roles = {
      kid: inOrder("First.", "SECOND"),
      boss: inOrder(use(start), "Waiting.", use(tell("boss.1"), tell("boss.1.1")), "Waiting.", "Done."),
    };
    const w = await world({ agents: { boss: thinker("boss") }, roles });
    await w.run("boss");
    await w.idle();
    expect(Object.keys(await w.statuses())).toEqual(["boss", "boss.1", "boss.1.1"]);
    expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss" }))).toContain("reads no messages");
    expect(count(w.model.last("boss").heard, "SECOND")).toBe(1);
  });

  it.each([
    ["small", "ab"],
    ["large", "x".repeat(2_000_000)],
  ])("gets its %s input again when it is run again with no data, also after a prune", async (_, text) => {
    const clock = manualClock();
    const w = await world({ clock });
    const { agent_id, execution_id } = await w.call("run_workflow", {
      source: "return String(input.length)",
      input: text,
    });
    expect((await w.call("get_result", { execution_id })).output.text).toBe(`${text.length}`);
    clock.skip(2000);
    expect((await w.run(agent_id, "", { data: "other" })).output.text).toBe("5");
    await w.call("prune", { older_than: "1s" });
    expect((await w.run(agent_id, "")).output.text).toBe(`${text.length}`);
  });

  it("keeps its children from writing in a read-only run", async () => {
    const tries = [call("writer"), call("writer", 0, "tools: ['write_file']"), call("writer", 0, "schedule: '5m'")];
    const source = `return (await Promise.allSettled([${tries}])).map(({ status }) => status).join()`;
    const roles = {
      boss: boss({ source }),
      writer: inOrder(use(tool("write_file", { path: "a", content: "x" })), "Tried."),
    };
    const w = await world({ agents: { boss: thinker("boss", { tools: ["atn_core", "sdk_builtin"] }) }, roles });
    expect((await w.run("boss", "Plan.", { plan: true })).output.text).toContain("fulfilled,rejected,rejected");
    expect([w.model.last("writer").results[0], w.read("a")]).toEqual([expect.stringContaining("no tool"), ""]);
  });

  it("has a guide, which is in no request until it is loaded", async () => {
    const roles = { boss: inOrder(use(tool("load_skill", { name: "workflows" })), "done") };
    const w = await world({ agents: { boss: thinker("boss") }, roles });
    await w.run("boss");
    expect(w.model.last("boss").heard).not.toContain("workflows");
    const [, source] = /```js\n(.*?)```/s.exec(w.model.last("boss").results[0]);
    const started = await w.call("run_workflow", { source, input: { files: [] } });
    expect((await w.result(started)).output.value).toEqual({ bugs: [], failed: [] });
  });

  it("is the owner's too", async () => {
    const w = await world();
    const started = await w.call("run_workflow", { source: "return input * 2", input: 21 });
    expect((await w.result(started)).output.value).toBe(42);
  });
});

describe("the owner", () => {
  const settled = (n) =>
    `return (await map(Array(${n}).fill(0), () => ${call("echo")}.catch((e) => e.message), { concurrency: 1 }))`;
  const asked = async (w) => await w.until(async () => (await w.call("list_approvals"))[0]);
  const config = { limits: { agents_per_run: 2 } };

  it("is asked about each child where `approve` names create_agent", async () => {
    const w = await world({ agents: { flow: flow(settled(2), { approve: ["create_agent"] }) }, roles: { echo } });
    const started = await w.start("flow");
    const first = await asked(w);
    expect(first).toMatchObject({ tool: "create_agent", input: { prompt: "Go." } });
    await w.crash();
    await w.call("approve", { approval_id: first.id });
    await w.call("deny", { approval_id: (await asked(w)).id, reason: "Enough." });
    expect((await w.result(started)).output.value).toEqual(["<0>", expect.stringMatching(/denied. Enough/)]);
  });

  it.each([
    ["approve", "<0>"],
    ["deny", expect.stringMatching(/agents_per_run.*It was denied/)],
  ])("is asked once about agents_per_run, with the cost so far, and can %s", async (answer, rest) => {
    const w = await world({ agents: { flow: flow(settled(5)) }, roles: { echo }, config });
    const started = await w.start("flow");
    const approval = await asked(w);
    expect(approval.why).toMatch(/its 2 agents.*has cost \$0\.\d*[1-9]/);
    await w.call(answer, { approval_id: approval.id });
    expect((await w.result(started)).output.value).toEqual(["<0>", "<0>", rest, rest, rest]);
    expect(await w.log("approval.requested")).toHaveLength(1);
  });

  it("is asked once for all the scripts of a run", async () => {
    const source = `return map([1, 2], () => agent("Go.", { steps: [${JSON.stringify(code(settled(3)))}] }))`;
    const w = await world({ agents: { flow: flow(source) }, roles: { echo }, config });
    const started = await w.start("flow");
    await w.until(async () => (await w.log("execution.waiting")).filter(({ data }) => data.reason === "approval")[1]);
    await w.call("approve", { approval_id: (await asked(w)).id });
    await w.result(started);
    expect([w.model.requests.length, (await w.log("approval.requested")).length]).toEqual([6, 1]);
  });

  it("who cannot be asked is told that the limit held", async () => {
    const { w, output } = await outcome(settled(4), { config, canAsk: false });
    expect(output.value[3]).toMatch(/agents_per_run.*Nobody can be asked/);
    expect(JSON.stringify(await w.call("get_inbox"))).toMatch(/was stopped short/);
  });
});

it("passes each agent() through the hooks of create_agent, and starts no child twice if one is cut off", async () => {
  const before_tool = [{ tools: ["create_agent"], command: "if grep -q echo:2; then echo NOT-TWO; exit 1; fi" }];
  const command = "cat >> after; if [ ! -e cut ]; then touch cut; sleep 60; fi; echo FROWN; exit 1";
  const source = `return [await ${call("echo", 1)}, await ${call("echo", 2)}.catch((error) => error.message)]`;
  const hooks = { before_tool, after_tool: [{ tools: ["create_agent"], command }] };
  const w = await world({ agents: { flow: flow(source, { hooks }) }, roles: { echo } });
  const started = await w.start("flow");
  await w.until(async () => existsSync(`${w.dir}/cut`) && (await w.statuses())["flow.1"] === "completed");
  await w.crash();
  const { value } = (await w.result(started)).output;
  expect(value).toEqual([expect.stringMatching(/^<1>\n\n.*FROWN$/s), expect.stringMatching(/did not run.*NOT-TWO/s)]);
  expect([count(w.read("after"), "flow.1"), w.model.requests.length]).toEqual([2, 1]);
});

it("runs no earlier turn of a script again at a wake", async () => {
  const source = `await map(Array(30).fill(0), () => ${call("echo")}, { concurrency: 1 })`;
  const w = await world({
    agents: { flow: flow(source) },
    roles: { echo },
    config: { limits: { agents_per_run: 30 } },
  });
  const turnsRead = vi.spyOn(scripts, "turnsFrom");
  expect((await w.run("flow")).status).toBe("completed");
  expect(turnsRead).toHaveBeenCalledTimes(1);
});
