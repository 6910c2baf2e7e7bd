import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { child, inOrder, put, script, thinker, tool, use, world } from "../support/world.ts";

const bash = (command) => tool("bash", { command });
const results = (w, role = "boss") => w.model.last(role).results;
const hooked = (hooks, calls, { boss = {}, ...more }: any = {}) =>
  world({
    agents: { boss: thinker("boss", { hooks, ...boss }) },
    ...more,
    roles: { boss: inOrder(use(...calls), "done"), ...more.roles },
  });
const refusing = { tools: ["bash"], command: "if grep -q forbidden; then echo NOT-'THAT'; exit 1; fi" };

test("a hook gets each call of a descendant, and refuses one by failing", async () => {
  const leaf = inOrder(use(bash("touch forbidden"), bash("echo ran > allowed")), "ok");
  const before_tool = [{ tools: ["sdk_builtin"], command: "cat >> seen" }, refusing];
  const w = await hooked({ before_tool }, [child("leaf")], { roles: { leaf } });
  await w.run("boss");
  expect(results(w, "leaf")[0]).toMatch(/did not run.*status 1\.\nNOT-THAT$/s);
  expect(w.read("allowed")).toBe("ran\n");
  expect(JSON.parse(w.read("seen").split("\n")[0])).toEqual({
    hook: "before_tool",
    agent: "boss.1",
    execution_id: "boss.1@1",
    tool: "bash",
    input: { command: "touch forbidden" },
  });
});

test("the config's hooks cover every agent once, and its variables are left to the shell", async () => {
  const hooks = { before_tool: [{ tools: ["bash"], command: 'echo "${HOME:+set} ${ATN_WORKSPACE:+too}" >> seen' }] };
  const roles = { leaf: inOrder(use(bash("true")), "ok") };
  const w = await hooked(undefined, [child("leaf")], { roles, config: { hooks } });
  await w.run("boss");
  expect(w.read("seen")).toBe("set too\n");
});

test("a hook that times out, or cannot be found, refuses the call", async () => {
  const before_tool = [
    { tools: ["bash"], command: "sleep 30", timeout: "50ms" },
    { tools: ["read_file"], command: "no-such-program" },
  ];
  const w = await hooked({ before_tool }, [
    bash("touch ran"),
    tool("list_directory"),
    tool("read_file", { path: "a" }),
  ]);
  await w.run("boss");
  expect(results(w)).toEqual([
    expect.stringContaining("timed out"),
    expect.not.stringContaining("ran"),
    expect.stringContaining("status 127"),
  ]);
});

test("a hook runs before the owner is asked, and not again after the yes", async () => {
  const before_tool = [{ command: "echo x >> runs" }, refusing];
  const w = await hooked({ before_tool }, [bash("forbidden"), bash("echo fine")], { boss: { approve: ["bash"] } });
  const started = await w.start("boss");
  const asked = await w.until(async () => (await w.call("list_approvals"))[0]);
  expect(asked.input.command).toBe("echo fine");
  await w.call("approve", { approval_id: asked.id });
  await w.result(started);
  expect([w.read("runs"), results(w)[1]]).toEqual(["x\nx\n", "fine"]);
});

test("after a call, every hook gets the result, and only a failure is added to it", async () => {
  const after_tool = [{ command: "echo BAD-'STYLE'; exit 2" }, { command: "cat > seen; echo QUI'ET'" }];
  const w = await hooked({ after_tool }, [bash("echo hello")]);
  await w.run("boss");
  expect(results(w)[0]).toMatch(/^hello\n\n.*BAD-STYLE$/s);
  expect(JSON.parse(w.read("seen")).result).toEqual({ text: "hello", is_error: false });
});

test("a crash in a hook after a call neither loses nor repeats the call", async () => {
  const after_tool = [{ command: "test -f begun || { echo x > begun; sleep 30; }" }];
  const w = await hooked({ after_tool }, [bash("echo x >> ran; echo hello")]);
  const started = await w.start("boss");
  await w.until(() => w.read("begun"));
  await w.crash();
  await w.result(started);
  expect([w.read("ran"), results(w)]).toEqual(["x\n", ["hello"]]);
});

test("a crash in a hook after a script neither loses nor repeats the script", async () => {
  const after_tool = [{ tools: ["bash"], command: "test -f begun || { echo x > begun; sleep 30; }" }];
  const steps = [script("echo x >> ran; echo hello")];
  const w = await hooked({ after_tool }, [tool("create_agent", { prompt: "Go.", steps })]);
  const started = await w.start("boss");
  await w.until(() => w.read("begun"));
  await w.crash();
  await w.result(started);
  expect([w.read("ran"), (await w.history("boss.1"))[0].status]).toEqual(["x\n", "completed"]);
  expect(w.model.last("boss").heard).toContain("hello");
});

test("an agent goes on until its check passes, and its children are not checked", async () => {
  const before_finish = [{ command: "cat >> answers; test -f fixed || { echo TESTS-'FAIL'; exit 1; }" }];
  const w = await world({
    agents: { boss: thinker("boss", { hooks: { before_finish } }) },
    roles: {
      boss: inOrder(use(child("leaf")), ({ heard }) =>
        heard.includes("TESTS-FAIL") && !w.read("fixed") ? use(bash("echo x > fixed")) : "done",
      ),
      leaf: "ok",
    },
  });
  expect((await w.run("boss")).status).toBe("completed");
  const answers = w.read("answers").trim().split("\n");
  expect(answers.map((line) => JSON.parse(line)).map(({ agent, answer }) => `${agent} ${answer}`)).toEqual([
    "boss done",
    "boss done",
  ]);
});

test("the third refusal to finish fails an agent, and the first a pipeline", async () => {
  const hooks = { before_finish: [{ command: "echo x >> runs; echo STILL-'RED'; false" }] };
  const agents = { boss: thinker("boss", { hooks }), line: { steps: [script("echo 1")], hooks } };
  const w = await world({ agents, roles: { boss: "done" } });
  expect(await w.run("boss")).toMatchObject({ status: "failed", error: expect.stringContaining("STILL-RED") });
  expect(w.read("runs")).toBe("x\n".repeat(3));
  expect(await w.run("line")).toMatchObject({ status: "failed", error: expect.stringContaining("STILL-RED") });
  expect(w.read("runs")).toBe("x\n".repeat(4));
});

test("a script that an agent wrote counts as bash, and the owner's own does not", async () => {
  const steps = [script("echo x > forbidden")];
  const w = await hooked(undefined, [tool("create_agent", { prompt: "Go.", steps })], {
    config: { hooks: { before_tool: [refusing] } },
  });
  await w.run("boss");
  expect([w.read("forbidden"), (await w.history("boss.1"))[0].error]).toEqual([
    "",
    expect.stringContaining("NOT-THAT"),
  ]);
  await w.call("create_agent", { id: "line", steps });
  expect((await w.run("line")).status).toBe("completed");
});

test("only the owner sets hooks, and a typo in their tools is an error", async () => {
  const w = await hooked(undefined, [child("leaf", { hooks: {} })]);
  await w.run("boss");
  expect(results(w)[0]).toContain("Only the owner may set hooks");
  const typo = await hooked({ before_tool: [{ tools: ["bsah"], command: "false" }] }, [bash("true")]);
  expect((await typo.run("boss")).error).toContain('"bsah"');
});

test("a hook finds its script in its agent's folder", async () => {
  const w = await hooked({ before_tool: [{ command: '"$ATN_AGENT_DIR"/policy.sh' }] }, [bash("true")]);
  const policy = join(w.home, "agents/boss/policy.sh");
  put(policy, "#!/bin/sh\necho POLICY; exit 1\n");
  chmodSync(policy, 0o755);
  await w.run("boss");
  expect(results(w)[0]).toContain("POLICY");
});
