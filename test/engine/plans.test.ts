import { expect, it } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { requires } from "../support/requires.ts";
import { child, delegator, gate, inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const write = (path) => tool("write_file", { path, content: "x" });
const PLAN = { plan: true };

it("keeps every depth of a planning run from writing, whatever tools its agents have", async () => {
  const w = await world({
    agents: { boss: thinker("boss", { tools: ["read_file", "write_file", "bash", "atn_core"] }) },
    roles: {
      boss: delegator([write("a"), child("middle")], ["done"]),
      middle: delegator([child("leaf")], ["tried"]),
      leaf: inOrder(use(write("b"), tool("bash", { command: "echo x > c" })), "tried"),
    },
  });
  expect((await w.run("boss", "Plan.", PLAN)).output.text).toBe("done");
  expect(w.model.last("leaf").results).toEqual([
    expect.stringContaining("no tool"),
    expect.stringContaining("no tool"),
  ]);
  expect(["a", "b", "c"].map(w.read)).toEqual(["", "", ""]);
  expect(w.model.last("boss").heard).toContain("answer with the plan");
  expect(w.model.last("leaf").heard).toMatch(/read-only(?!.*answer with the plan)/s);
});

it("gives the next run its tools back, and tells the model so", async () => {
  const w = await world({
    agents: { boss: thinker("boss") },
    roles: { boss: inOrder("The plan.", use(write("a")), "Done.") },
  });
  await w.run("boss", "Plan.", PLAN);
  expect((await w.call("get_conversation", { agent_id: "boss", cwd: w.dir })).plan).toBe(true);
  await w.run("boss", "Go.");
  expect(w.read("a")).toBe("x");
  expect(w.model.last("boss").heard).toContain("no longer read-only");
  expect((await w.call("get_conversation", { agent_id: "boss", cwd: w.dir })).plan).toBe(false);
});

it("stays read-only after a crash", async () => {
  const w = await world({
    agents: { boss: thinker("boss") },
    roles: { boss: inOrder(() => (w.model.requests.length > 1 ? use(write("a")) : gate()), "Plan.") },
  });
  const started = await w.start("boss", "Plan.", PLAN);
  await w.until(() => w.model.requests.length);
  await w.crash();
  expect((await w.result(started)).output.text).toBe("Plan.");
  expect(w.read("a")).toBe("");
});

it.each([
  ["message a lasting agent", tool("post_message", { target: "helper", content: "Write.", priority: "high" })],
  ["kill a lasting agent", tool("kill_agent", { agent_id: "helper" })],
  ["trigger one", tool("trigger_run", { agent_id: "helper" })],
  ["change one", tool("update_agent", { agent_id: "helper", prompt: "Write." })],
  ["create one", child("helper", { schedule: "1m" })],
  ["make a worktree", child("helper", { workspace: "worktree" })],
  ["call a pipeline", tool("pipeline_job")],
])("does not let a planning run %s", async (_, call) => {
  const w = await world({
    agents: {
      boss: thinker("boss", { tools: ["sdk_builtin", "atn_full", "pipeline_job"] }),
      helper: thinker("helper", { parent_id: "boss" }),
      job: { expose_as_tool: true, steps: [script("true")] },
    },
    roles: { boss: inOrder(use(call), "Plan.") },
  });
  await w.run("boss", "Plan.", PLAN);
  expect(w.model.last("boss").messages.at(-1)).toMatchObject({ role: "tool", isError: true });
  await w.run("boss", "Again.", { conversation: "free" });
  if (!call.input.workspace)
    expect(w.model.last("boss").messages.find(({ role }) => role === "tool").isError).toBe(false);
});

it("runs none of the owner's scripts in a planning run", async () => {
  const w = await world({ agents: { job: { steps: [script('echo x > "$ATN_WORKSPACE/a"')] } } });
  expect((await w.run("job", "Plan.", PLAN)).error).toContain("read-only");
  expect(w.read("a")).toBe("");
});

it("has a run wait for one with other rights, and lets a plain message steer a plan", async () => {
  const held = gate();
  const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: () => held } });
  const writing = await w.start("boss", "Write.");
  const planning = await w.start("boss", "Plan.", PLAN);
  expect(planning.execution_id).not.toBe(writing.execution_id);
  expect((await w.send("boss", "More.", PLAN)).execution_id).toBe(planning.execution_id);

  const other = await w.start("boss", "Plan.", { ...PLAN, conversation: "other" });
  expect((await w.send("boss", "More.", { conversation: "other" })).execution_id).toBe(other.execution_id);
  expect((await w.start("boss", "Write.", { conversation: "other" })).execution_id).not.toBe(other.execution_id);
  held.open("Done.");
  await w.idle();
});

it("does not hold a plan to the hooks that check finished work", async () => {
  const hooks = { before_finish: [{ command: "false" }] };
  const w = await world({ agents: { boss: thinker("boss", { hooks }) }, roles: { boss: "Plan." } });
  expect((await w.run("boss", "Plan.", PLAN)).status).toBe("completed");
  expect((await w.run("boss", "Go.")).status).toBe("failed");
});

requires("sandbox", (await diagnose()).ok)("in the sandbox", () => {
  it("lets a planning run's commands and hooks read, and not write", async () => {
    const w = await world({
      config: { sandbox: true },
      agents: { boss: thinker("boss", { hooks: { after_tool: [{ command: "echo x > hooked" }] } }) },
      roles: { boss: inOrder(use(tool("bash", { command: "cat a; echo x > b" })), "Plan.") },
    });
    w.write("a", "walrus");
    await w.run("boss", "Plan.", PLAN);
    expect(w.model.last("boss").results[0]).toContain("walrus");
    expect(["b", "hooked"].map(w.read)).toEqual(["", ""]);
  });
});
