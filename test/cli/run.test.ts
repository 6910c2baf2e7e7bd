import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call, gated, put, script, setUp, until } from "./support.ts";

const boss = { tools: ["sdk_builtin", "atn_core"] };
const slow = { agents: { boss }, replies: (dir: string) => [call("bash", { command: gated(dir) }), "Finished."] };

it("prints the result on standard output, and the tree's progress as plain lines on standard error", async () => {
  const { atn } = setUp({
    agents: { boss },
    replies: [
      { when: "Count them", replies: ["Three."] },
      { replies: [call("create_agent", { prompt: "Count them" }), "All done."] },
    ],
  });
  const { code, stdout, stderr } = await atn("run", "boss", "Begin", "now");
  expect([code, stdout], stderr).toEqual([0, "All done.\n"]);
  expect(stderr).toMatch(/^boss: started\n.*boss\.1: started: Count them\n.*boss\.1: completed\n.*boss: completed\n$/s);
});

it("exits with 1 for a run that fails, and still prints one JSON value", async () => {
  const { code, stdout, stderr } = await setUp({ agents: { job: script("exit 3") } }).atn("run", "job", "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ agent: "job", execution_id: "job@1", status: "failed", output: null });
  expect(stderr).toContain("job failed: ");
});

it("refuses in one line, and stores nothing, where an agent is unknown, broken or without its key", async () => {
  const { atn, json } = setUp({ agents: { keyless: { provider: "anthropic" }, torn: "prompt: hi\naprove: [bash]\n" } });
  const causes = { nobody: /no agent "nobody"/, keyless: /ANTHROPIC_API_KEY/, torn: /torn\.yaml:2: .*"approve"/ };
  for (const [agent, cause] of Object.entries(causes)) {
    const { code, stdout, stderr } = await atn("run", agent, "Go", "--json");
    expect(code).toBe(2);
    expect(JSON.parse(stdout).error).toMatch(cause);
    expect(stderr).toMatch(/^atn: .*\n$/);
  }
  expect(await json("history", "keyless")).toEqual([]);
});

it("writes the orchestrator when ask needs it, and takes a message from standard input", async () => {
  const { piped, json, home } = setUp({ agents: { other: script("true") } });
  expect(await piped("\ufeffthe diff\n", "ask", "Review", "this", "-")).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(existsSync(join(home, "agents/orchestrator/agent.yaml"))).toBe(true);
  const entries = await json("transcript", "orchestrator");
  expect(entries.find((entry) => entry.kind === "message").message.content).toBe("Review this\n\nthe diff");
});

it("refuses standard input that is empty or past the limit", async () => {
  const { atn, piped } = setUp();
  expect(await piped("", "ask", "-")).toMatchObject({ code: 2, stderr: expect.stringContaining("empty") });
  const flooded = atn("ask", "-");
  flooded.child.stdin?.on("error", () => {}).write("x".repeat(2 ** 25));
  expect(await flooded).toMatchObject({ code: 1, stderr: expect.stringContaining("25 MiB") });
});

it("interrupts its own execution on Ctrl-C, and exits with 130", async () => {
  const { atn, json, begun } = setUp(slow);
  const run = atn("run", "boss", "Go", "--json");
  await begun();
  const { code, stdout } = await run.kill("SIGINT");
  expect([code, JSON.parse(stdout).status]).toEqual([130, "killed"]);
  expect((await json("status")).open).toEqual([]);
});

it.each(["SIGTERM", "SIGHUP"] as const)("suspends on %s, and resume finishes the work and says so", async (signal) => {
  const { atn, begun } = setUp(slow);
  const run = atn("run", "boss", "Go");
  await begun();
  expect(await run.kill(signal)).toMatchObject({
    code: 130,
    stdout: "",
    stderr: expect.stringContaining("atn resume"),
  });
  const { code, stdout, stderr } = await atn("resume");
  expect([code, stdout]).toEqual([0, "✓ boss@1 completed\nFinished.\n"]);
  expect(stderr).toContain("Resuming 1 execution");
});

it("leaves work unfinished, and not failed, when resume is typed without the key that it needs", async () => {
  const { atn, json } = setUp({ agents: { keyless: { provider: "anthropic" } } });
  await json("send", "keyless", "Go");
  expect(await atn("resume")).toMatchObject({ code: 2, stderr: expect.stringContaining("ANTHROPIC_API_KEY") });
  expect(await json("history", "keyless")).toMatchObject([{ status: "queued" }]);
});

it("prints its result at once, and goes on hosting other work until that is done", async () => {
  const { atn, json, go } = setUp({ agents: (dir) => ({ quick: script("echo mine"), other: script(gated(dir)) }) });
  await json("send", "other", "Go");
  const run = atn("run", "quick");
  await until(() => expect(run.seen.stderr).toContain("Still hosting other work: other."));
  await until(() => expect(run.seen.stdout).toBe("mine\n"));
  go();
  expect((await run).code).toBe(0);
  expect((await json("output", "other")).data.stdout).toBe("through");
});

it("takes over from a daemon that is killed under it", async () => {
  const { atn, serve, begun } = setUp(slow);
  const { daemon } = await serve();
  const run = atn("run", "boss", "Go");
  await begun();
  await daemon.kill("SIGKILL");
  expect(await run).toMatchObject({
    code: 0,
    stdout: "Finished.\n",
    stderr: expect.stringContaining("has stopped. Reconnecting"),
  });
});

it("denies a call that needs approval where nobody can be asked", async () => {
  const { atn, dir } = setUp({
    agents: { boss: { ...boss, approve: ["bash"] } },
    replies: [call("bash", { command: "touch made" }), "Very well."],
  });
  expect((await atn("run", "boss", "Go")).stderr).toContain("Nobody can be asked");
  expect(existsSync(join(dir, "made"))).toBe(false);
});

it("says how to answer an approval when it is attached to a daemon, and goes on once that is done", async () => {
  const { atn, serve, text, json, dir } = setUp({
    agents: { boss: { ...boss, approve: ["bash"] } },
    replies: [call("bash", { command: "touch made # \u202e" }), "Very well."],
  });
  await serve();
  const run = atn("run", "boss", "Go");
  await until(() => expect(run.seen.stderr).toContain("`atn approve 1`"));
  expect(await text("approvals")).toContain("│ touch made # \\u{202e}\n");
  await json("approve", "1");
  expect((await run).code).toBe(0);
  expect(existsSync(join(dir, "made"))).toBe(true);
});

it("lets no control character or secret through, in any command", async () => {
  const hostile = "\x1b]0;title\x07\x1b[2J\r\x9b\u202e";
  const key = "sk-dummy-0123456789";
  const { atn, env, dir } = setUp({
    agents: { boss: { ...boss, name: hostile, description: `${hostile} ${key}` } },
    replies: [
      call("read_file", { path: "evil" }),
      call(hostile, {}),
      call("post_message", { target: "user", content: hostile }),
      `${hostile} ${key}`,
    ],
  });
  env.ANTHROPIC_API_KEY = key;
  put(join(dir, "evil"), `${hostile} ${key}`);
  const commands = [["run", "boss", "Go"], ["agents"], ["show", "boss"], ["history", "boss"], ["output", "boss"]];
  commands.push(["transcript", "boss"], ["logs"], ["inbox"], ["output", "boss", "--json"], [hostile]);
  for (const args of commands) {
    const { stdout, stderr } = await atn(...args);
    expect(stdout + stderr, args[0]).toContain("title");
    expect(stdout + stderr, args[0]).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]|sk-dummy/u);
  }
});

it("ends quietly when its reader has gone", async () => {
  const run = setUp({ agents: { job: script("seq 1000") } }).atn("run", "job");
  run.child.stdout?.destroy();
  const { code, stderr } = await run;
  expect(code).toBe(0);
  expect(stderr).not.toMatch(/EPIPE|atn:/);
});

it("answers each piped line of a chat in turn, and takes its commands", async () => {
  const { piped } = setUp({ agents: { boss }, replies: ["First.", "Second."] });
  const { code, stdout } = await piped("Hello\r\n\nAgain\n/reset\nAnew\n/exit\nUnheard\n", "chat", "boss");
  expect([code, stdout]).toEqual([0, "First.\nSecond.\nFirst.\n"]);
  const results = JSON.parse((await piped("One\nTwo", "chat", "boss", "--json")).stdout);
  expect(results.map(({ execution_id }) => execution_id)).toEqual(["boss@4", "boss@5"]);
});

it("leaves another agent's work unfinished, and not failed, when run is typed without the key for it", async () => {
  const { atn, json } = setUp({ agents: { keyless: { provider: "anthropic" }, job: script("true") } });
  await json("send", "keyless", "Go");
  expect(await atn("run", "job")).toMatchObject({ code: 2, stderr: expect.stringMatching(/ANTHROPIC.*interrupt/) });
  expect(await json("history", "keyless")).toMatchObject([{ status: "queued" }]);
  await json("interrupt", "keyless");
  expect(await json("run", "job")).toMatchObject({ status: "completed" });
});

it("runs the last good definition of a broken file, and says so, only while a daemon does too", async () => {
  const { atn, home, serve } = setUp({ agents: { job: script("echo good") } });
  const { daemon } = await serve();
  for (const id of ["job", "torn"]) put(join(home, `agents/${id}.yaml`), "aprove: [bash]\n");
  const told = expect.stringMatching(/job\.yaml:1.*\n.*last good/);
  expect(await atn("run", "job")).toMatchObject({ code: 0, stdout: "good\n", stderr: told });
  expect(await atn("run", "torn")).toMatchObject({ code: 2, stderr: expect.stringMatching(/^atn: agents.torn/) });
  await daemon.kill("SIGTERM");
  expect(await atn("run", "job")).toMatchObject({ code: 2 });
});

it("ends as a killed run, and not as a mistake, when its agent is removed meanwhile", async () => {
  const { atn, json, begun } = setUp(slow);
  const run = atn("run", "boss", "Go", "--json");
  await begun();
  await json("remove", "boss");
  const { code, stdout } = await run;
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { agent: "boss", status: "killed" }]);
});
