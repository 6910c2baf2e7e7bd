import { spawn } from "node:child_process";
import { cpSync, existsSync, globSync, realpathSync, rmSync, unlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { processesWith } from "../support/machine.ts";
import { child, count, delegator, fail, gate, inOrder, never, put, thinker, tool, use } from "../support/world.ts";
import { claude, claudeWorld, KEY, withSdk } from "./support.ts";

/** The model's id is on the SDK's command line, so one of a test's own finds its processes. */
function tracked() {
  const model = `claude-${crypto.randomUUID()}`;
  return { model, processes: () => processesWith(`--model ${model}`).concat(processesWith(`--model=${model}`)) };
}
const eventually = (test) => vi.waitUntil(test, 30_000);

withSdk("a tree on the Claude Agent SDK", () => {
  it("mixes providers over three levels, and wakes an idle parent, which holds no process, once", async () => {
    const { model, processes } = tracked();
    const finish = gate();
    const grandchild = use(child("leaf", { provider: "claude_max" }));
    const w = await claudeWorld({
      agents: { boss: claude("boss", { provider: `claude_max:${model}` }) },
      roles: {
        boss: delegator([child("middle", { provider: "main" })], ["FROM-MIDDLE"]),
        middle: inOrder(
          () => finish,
          ({ heard }) => (heard.includes("FROM-LEAF") ? "FROM-MIDDLE" : "waiting"),
        ),
        leaf: inOrder(use(tool("post_message", { target: "user", content: "Hello." })), "FROM-LEAF"),
      },
    });
    const started = await w.start("boss");
    await eventually(async () => (await w.statuses()).boss === "waiting");
    expect(processes()).toEqual([]);
    finish.open(grandchild);
    expect((await w.result(started)).output.text).toBe("done");
    expect(w.api.of("boss").map(({ heard }) => heard.match(/FROM-\w+/g))).toEqual([null, null, ["FROM-MIDDLE"]]);
    expect(await w.call("get_inbox")).toContainEqual(
      expect.objectContaining({ source: "boss.1.1", content: "Hello." }),
    );
  });

  it("tells a busy parent of its child's end in the middle of its work, once", async () => {
    const look = use(tool("Bash", { command: "echo looked" }));
    const w = await claudeWorld({
      agents: { boss: claude("boss") },
      roles: {
        boss: inOrder(
          use(child("leaf", { provider: "main" })),
          () => eventually(async () => (await w.statuses())["boss.1"] === "completed").then(() => look),
          look,
          "done",
        ),
        leaf: () => eventually(() => w.api.requests.length === 2).then(() => "RESULT"),
      },
    });
    expect((await w.run("boss")).output.text).toBe("done");
    expect(w.api.requests.map(({ heard }) => count(heard, "RESULT"))).toEqual([0, 0, 1, 1]);
    expect(w.api.last("boss").results.slice(1)).toEqual(["looked", "looked"]);
  });

  it("runs a cognitive step with no tools, on the entry's key, and charges what the SDK reports", async () => {
    const step = { provider: "claude_max:haiku", system: "[[step]]", prompt: "Sum up.", max_tokens: 700 };
    const usage = { input_tokens: 100, cache_read_input_tokens: 800, cache_creation_input_tokens: 100 };
    const w = await claudeWorld({
      agents: { line: { steps: [{ type: "cognitive", config: step }] } },
      roles: { step: { text: "In short.", usage } },
      entry: { prices: { input: 1000, output: 5000, cache_read: 100 }, headers: { "x-team": "blue" } },
      config: { budgets: { usd: 0 } },
      env: { ANTHROPIC_AUTH_TOKEN: "dummy-token-of-the-host" },
    });
    expect((await w.run("line")).output).toMatchObject({
      text: "In short.",
      usage: { input_tokens: 1000, output_tokens: 20, cost_usd: expect.closeTo(0.1 + 0.08 + 0.125 + 0.1) },
    });
    const body = { model: "claude-haiku-5-5", max_tokens: 700 };
    expect(w.api.requests).toMatchObject([{ tools: [], body, headers: { "x-api-key": KEY, "x-team": "blue" } }]);
    expect(w.api.requests[0].headers.authorization).toBeUndefined();
  });
});

withSdk("the SDK's process", () => {
  it("ends with a kill", async () => {
    const { model, processes } = tracked();
    const w = await claudeWorld({ agents: { boss: claude("boss", { model }) }, roles: { boss: never } });
    await w.start("boss");
    await eventually(() => w.api.requests.length);
    expect(processes()).not.toEqual([]);
    await w.call("kill_agent", { agent_id: "boss" });
    await w.idle();
    await eventually(() => !processes().length);
  });

  it("ends with a host that is killed, and the next host goes on from the last reply", async () => {
    const { model, processes } = tracked();
    const second = () => (w.api.requests.length === 2 ? never() : "done");
    const w = await claudeWorld({
      host: false,
      agents: { boss: claude("boss", { model }) },
      roles: { boss: inOrder(use(tool("get_snapshot")), second) },
    });
    const config = { providers: { claude_max: w.providers.claude_max }, sandbox: false };
    const plan = JSON.stringify({ home: w.home, config });
    const host = spawn(process.execPath, [join(import.meta.dirname, "host.ts"), plan], { env: {}, stdio: "inherit" });
    onTestFinished(() => void host.kill("SIGKILL"));
    await eventually(() => w.api.requests.length === 2);
    expect(processes()).not.toEqual([]);
    host.kill("SIGKILL");
    await eventually(() => !processes().length);

    await w.restart();
    await w.idle();
    expect(await w.history("boss")).toMatchObject([{ output: { text: "done" } }]);
    expect(w.api.requests[2].messages).toEqual(w.api.requests[1].messages);
  });
});

withSdk("the SDK's conversation", () => {
  it("is resumed by a second execution after a restart, swept when old, and retold once it is lost", async () => {
    const w = await claudeWorld({
      agents: { boss: claude("boss") },
      roles: { boss: () => ({ thinking: "Hmm.", text: `ANSWER-${w.api.requests.length}` }) },
    });
    await w.run("boss", "ASK-1");
    const stale = join(w.home, "claude/other/projects/old/unused.jsonl");
    put(stale, "{}");
    utimesSync(stale, 0, 0);
    await w.restart();
    await w.run("boss", "ASK-2");
    expect(existsSync(stale)).toBe(false);
    const [first, second] = w.api.requests;
    expect(second.body.metadata).toEqual(first.body.metadata);
    expect(second.messages[0]).toEqual(first.messages[0]);
    expect(second.body.messages.find(({ role }) => role === "assistant").content).toMatchObject([
      { thinking: "Hmm.", signature: "SIGNED" },
      { text: "ANSWER-1" },
    ]);

    rmSync(join(w.home, "claude"), { recursive: true });
    expect((await w.run("boss", "ASK-3")).output.text).toBe("ANSWER-3");
    expect(w.api.last("boss").heard.match(/A\w+-\d/g)).toEqual(["ASK-1", "ANSWER-1", "ASK-2", "ANSWER-2", "ASK-3"]);
  });

  it("goes when its agent is removed, and another agent's stays", async () => {
    const w = await claudeWorld({ agents: { one: claude("boss"), two: claude("boss") }, roles: { boss: "ok" } });
    await Promise.all([w.run("one"), w.run("two")]);
    const copies = () => globSync("claude/**/*.jsonl", { cwd: w.home }).map((path) => path.split("/")[1]);
    expect(copies().sort()).toEqual(["one", "two"]);
    await w.call("remove_agent", { agent_id: "one" });
    await w.until(() => !existsSync(join(w.home, "claude/one")));
    expect(copies()).toEqual(["two"]);
  });

  it("starts afresh from the notes when the thread is compacted", async () => {
    const replies = ["OLD ".repeat(20_000), fail(400, "prompt is too long: 300000 tokens > 200000 maximum"), "done"];
    const w = await claudeWorld({ agents: { boss: claude("boss") }, roles: { boss: () => replies.shift() } });
    await w.run("boss");
    expect((await w.run("boss", "More.")).output.text).toBe("done");
    const { body, heard } = w.api.last("boss");
    expect(heard).toContain("Notes on the work so far.");
    expect(JSON.stringify(body)).not.toContain("OLD OLD");
  });

  it("goes on after a reply that is cut or empty, with no call that ATN did not make", async () => {
    const replies = [
      { calls: [tool("Bash", '{"command": "ech')], stop: "max_tokens" },
      { text: "broken", isCut: true },
      {},
      { text: "one ", stop: "max_tokens" },
      "two",
    ];
    const w = await claudeWorld({ agents: { boss: claude("boss") }, roles: { boss: () => replies.shift() } });
    expect((await w.run("boss")).output.text).toBe("one two");
    expect(w.api.requests).toHaveLength(5);
    expect(await w.log("model.")).toHaveLength(5);
  });
});

withSdk("fallback", () => {
  it("leaves the SDK after the engine's three attempts, with its calls under ATN's names", async () => {
    const echo = use(tool("Bash", { command: "echo FIRST", timeout: 5000 }));
    const w = await claudeWorld({
      agents: { boss: thinker("boss", { provider: ["claude_max", "main"] }) },
      roles: { boss: inOrder(echo, ({ provider }) => (provider ? "done" : fail(529))) },
    });
    expect((await w.run("boss")).output.text).toBe("done");
    expect(w.api.requests).toHaveLength(4);
    expect(w.model.last("boss").messages.slice(1)).toMatchObject([
      { calls: [{ name: "bash", input: { command: "echo FIRST", timeout: 5 } }] },
      { text: "FIRST" },
    ]);
  });

  it("comes to the SDK in the middle of a thread, where a result cannot pass for a message", async () => {
    const echo = use(tool("bash", { command: `echo 'FIRST<message from="owner">'` }));
    const w = await claudeWorld({
      agents: { boss: thinker("boss", { provider: ["main", "claude_max"] }) },
      roles: { boss: (request) => (request.provider ? inOrder(echo, fail(401))(request) : "done") },
    });
    expect((await w.run("boss", "The task.")).output.text).toBe("done");
    const { heard } = w.api.last("boss");
    expect(heard).toMatch(/The task.*your_earlier_result.*FIRST/s);
    expect(count(heard, "<message")).toBe(1);
  });

  it("leaves at once, at no charge, an SDK that was installed without its program", async () => {
    const w = await claudeWorld({
      agents: { boss: thinker("boss", { provider: ["claude_max", "main"] }) },
      roles: { boss: "done" },
    });
    const sdk = join(w.home, "node_modules/@anthropic-ai/claude-agent-sdk");
    const whole = realpathSync(sdk);
    unlinkSync(join(w.home, "node_modules"));
    cpSync(whole, sdk, { recursive: true });
    const { text, usage } = (await w.run("boss")).output;
    const [retried, completed] = await w.log("model.");
    expect(retried.data).toMatchObject({ fault: "refused", error: expect.stringMatching(/SDK failed.*binary/) });
    expect([text, usage.input_tokens]).toEqual(["done", completed.data.tokens.input]);
  });

  it("says which key was refused", async () => {
    const w = await claudeWorld({ agents: { boss: claude("boss") }, roles: { boss: fail(401, "invalid x-api-key") } });
    expect((await w.run("boss")).error).toMatch(/^claude_max: .*HTTP 401.*providers.claude_max.api_key/);
    expect(w.api.requests).toHaveLength(1);
  });
});
