import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call, gated, put, ROOT, script, setUp, until } from "./support.ts";

it("tells of wrong usage in one line with status 2, as JSON too", async () => {
  const { atn } = setUp();
  expect(await atn("agnts")).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^.*mean agents.*\n$/),
  });
  for (const args of [["run"], ["serve", "--port", "high"], ["approve", "x"], ["kill", "nobody"], ["logs", "nobody"]]) {
    const { code, stdout } = await atn(...args, "--json");
    expect([code, Object.keys(JSON.parse(stdout))], args[0]).toEqual([2, ["error", "code"]]);
  }
});

it("shows the error in an agent's file, in the status and with the agent", async () => {
  const { home, text } = setUp({ agents: { job: script("true") } });
  const { file } = JSON.parse(await text("show", "job", "--json"));
  put(file, "name: Job\naprove: [bash]\n");
  const error = `${file.slice(home.length + 1)}:2: unknown key "aprove"`;
  expect(await text("status")).toContain(error);
  const shown = await text("show", "job");
  expect([shown.includes(error), shown.includes("Last good definition")]).toEqual([true, true]);
});

it("switches agents off and on, and removes a protected one only by force", async () => {
  const { atn, json, text } = setUp({ agents: { vault: { ...script("true"), protected: true } } });
  expect(await text("kill", "vault")).toBe("Stopped vault.\n");
  expect(await text("agents")).toMatch(/vault +■ stopped/);
  expect(await text("send", "vault", "Hello")).toContain("once it is activated");
  await json("activate", "vault");
  expect((await json("interrupt", "vault")).interrupted).toEqual(["vault@1"]);
  expect(await text("deactivate", "vault")).toBe("vault is off.\n");
  expect((await atn("output", "vault")).code).toBe(1);
  expect((await atn("remove", "vault")).code).toBe(1);
  await json("remove", "vault", "--force");
  expect(await json("agents")).toEqual([]);
});

it("pages through more agents, entries and events than one call gives, and prunes them all", async () => {
  const calls = Array.from({ length: 1050 }, () => ({ name: "create_agent", input: { prompt: "Leaf." } }));
  const { json } = setUp({
    agents: { boss: { tools: ["atn_core"], max_turns: 2000 } },
    replies: [
      {
        when: "Begin.",
        replies: [{ calls: calls.slice(0, 350) }, { calls: calls.slice(350, 700) }, { calls: calls.slice(700) }, "ok"],
      },
      { replies: ["ok"] },
    ],
    config: {
      limits: { agents_per_run: 2000 },
      providers: { play: { type: "scripted", file: "replies.yaml", context_window: 1e7 } },
    },
  });
  await json("run", "boss", "Begin.");
  expect(new Set((await json("agents")).map(({ id }) => id)).size).toBe(1051);
  expect((await json("transcript", "boss", "1")).filter(({ kind }) => kind === "result")).toHaveLength(1050);
  const events = await json("logs");
  expect(events.map(({ id }) => id)).toEqual(events.map((_, index) => index + 1));
  expect(events.length).toBe((await json("status")).last_event_id);
  expect((await json("prune", "--older-than", "1ms")).agents).toBe(1050);
}, 180_000);

it("shows spend by agent, model and day, against each budget", async () => {
  const { json, text, setClockToNoon } = setUp({
    agents: { boss: { budgets: { usd: { limit: 2, period: "daily" } } } },
    replies: [{ text: "Done.", usage: { input: 1000, output: 100 } }],
    config: { providers: { play: { type: "scripted", file: "replies.yaml", prices: { input: 10, output: 10 } } } },
  });
  setClockToNoon();
  await json("run", "boss", "Go");
  const report = await text("usage");
  for (const row of ["boss", "play:scripted", "\\d{4}-\\d\\d-\\d\\d"]) {
    expect(report).toMatch(new RegExp(`^${row} +1 +1\\.0k +100 +\\$0\\.0110$`, "m"));
  }
  expect(report).toMatch(/^boss +daily .* \$0\.0110 +of \$2\.00$/m);
  expect(report).toMatch(/^everything +daily .* of \$50\.00$/m);
});

it("shows unread messages until they are cleared", async () => {
  const { json, text } = setUp({
    agents: { boss: { tools: ["atn_core"] } },
    replies: [call("post_message", { target: "user", content: "The disk is full" }), "Told."],
  });
  await json("run", "boss", "Go");
  expect(await text("inbox")).toContain("  The disk is full");
  expect(await json("inbox", "--clear")).toHaveLength(1);
  expect(await json("inbox")).toEqual([]);
  expect(await text("inbox", "--cleared")).toContain("The disk is full");
});

it("checks a file before it creates its agent, and replaces one only when told to", async () => {
  const { atn, json, text, dir } = setUp();
  put(join(dir, "job.yaml"), "prompt: Hello\nprovider: antropic\n");
  for (const command of ["validate", "create"]) {
    const { code, stdout, stderr } = await atn(command, "job.yaml");
    expect([code, stdout + stderr]).toEqual([2, expect.stringMatching(/job\.yaml:2: .*antropic/)]);
  }
  put(join(dir, "job.yaml"), script("echo one"));
  await json("create", "job.yaml");
  put(join(dir, "job.yaml"), script("echo two"));
  expect(await atn("create", "job.yaml")).toMatchObject({ code: 1, stderr: expect.stringContaining("--replace") });
  expect(await text("run", "job")).toBe("one\n");
  await json("create", "job.yaml", "--replace");
  expect(await text("run", "job")).toBe("two\n");
});

it("creates a pipeline from its folder, with a script that still runs", async () => {
  const { atn, text, dir } = setUp();
  put(join(dir, "job/agent.yaml"), script("./fetch.sh"));
  put(join(dir, "job/fetch.sh"), "#!/bin/sh\necho fetched\n");
  chmodSync(join(dir, "job/fetch.sh"), 0o755);
  expect(await atn("create", "job")).toMatchObject({ code: 0, stderr: expect.stringContaining("fetch.sh") });
  expect(await text("run", "job")).toBe("fetched\n");
});

it("validates the agent files even where the config is broken", async () => {
  const { atn, home } = setUp({ agents: { odd: "schedule: sometimes\nprompt: Hello\n" } });
  put(join(home, "config.yaml"), "sandbox: true\nlimits: { depth: deep }\n");
  const { code, stdout } = await atn("validate", "--json");
  expect(code).toBe(2);
  expect(JSON.parse(stdout).problems).toMatchObject([
    { path: "config.yaml", line: 2 },
    { path: "agents/odd.yaml", line: 1 },
  ]);
});

it("keeps the token out of a daemon's log, prints the link when asked, and stops cleanly", async () => {
  const { atn, serve, text } = setUp();
  const { daemon, url, token } = await serve();
  expect(await text("link")).toBe(`${url}/#token=${token}\n`);
  expect(await text("status")).toContain(`the daemon at ${url}`);
  const { code, stdout, stderr } = await daemon.kill("SIGTERM");
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain(token);
  expect((await atn("link")).code).toBe(1);
});

it("follows the log with no gap or double while hosts come and go", async () => {
  const { atn, json, serve, begun, go } = setUp({ agents: (dir) => ({ job: script(gated(dir)) }) });
  const logs = atn("logs", "-f", "--json");
  await until(() => expect(logs.seen.stdout).toContain("agent.created"));
  const { daemon } = await serve();
  await json("send", "job", "Go");
  await begun();
  await until(() => expect(logs.seen.stdout).toContain("step.started"));
  await daemon.kill("SIGKILL");
  go();
  await json("run", "job");
  await json("deactivate", "job");
  await until(() => expect(logs.seen.stdout).toContain('"status":"stopped"'));
  expect(JSON.parse((await logs.kill("SIGINT")).stdout)).toEqual(await json("logs"));
});

it("adds, lists, tries and removes connectors, and shows none of their keys", async () => {
  const { atn, piped, json, text, home } = setUp();
  const args = [join(ROOT, "test/fixtures/connectors/modern.mjs")];
  const good = { command: process.execPath, args, env: { API_KEY: "dummy-key-12345" } };
  const pasted = JSON.stringify({ mcpServers: { good, gone: { command: "/no/such/server" } } });
  expect((await piped(pasted, "connectors", "add")).code).toBe(0);
  expect(await text("connectors", "list", "--json")).not.toContain("dummy-key");
  expect(await text("tools")).toContain("mcp_good_");
  expect((await atn("connectors", "login", "good")).code).toBe(2);

  const { code, stdout } = await atn("doctor");
  expect(code).toBe(1);
  expect(stdout).toMatch(/✓ Connector +good has \d+ tool/);
  expect(stdout).toMatch(/✗ Connector .*gone/);
  await json("connectors", "remove", "gone");
  expect((await json("doctor")).ok).toBe(true);
  expect(readFileSync(join(home, "config.yaml"), "utf8")).not.toContain("gone");
});

it("has the doctor say what to set where no provider is", async () => {
  const { atn, home } = setUp();
  put(join(home, "config.yaml"), "sandbox: false\n");
  expect(await atn("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗ Model .*ANTHROPIC_API_KEY/) });
});

it("serves MCP on standard input and output until its client leaves", async () => {
  const mcp = setUp({ agents: { job: script("true") } }).atn("mcp");
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const send = (message: object) => mcp.child.stdin?.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  send({ id: 1, method: "initialize", params });
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/list" });
  await until(() => expect(mcp.seen.stdout).toContain('"inputSchema"'));
  mcp.child.stdin?.end();
  const { code, stdout } = await mcp;
  expect(code).toBe(0);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ).toEqual([1, 2]);
});
