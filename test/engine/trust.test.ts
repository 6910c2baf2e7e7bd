import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/tools/tool.ts";
import { child, fail, gate, inOrder, range, script, thinker, tool, use, world } from "../support/world.ts";

const bash = (command) => tool("bash", { command });
const errors = (request) => request.messages.filter(({ role }) => role === "tool").map(({ isError }) => isError);
const pending = (w) => w.until(async () => (await w.call("list_approvals"))[0]);

describe("the router", () => {
  it("answers a bad call with an error, and goes on to the next", async () => {
    const calls = use(
      tool("nope"),
      tool("read_file", { path: [] }),
      tool("bash", '{"command": "ech'),
      tool("get_agent", "[1]"),
      bash("echo fine"),
    );
    const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: inOrder(calls, "done") } });
    await w.run("boss");
    expect(w.model.last("boss").results).toEqual(
      [/no tool "nope"/, /path/, /not valid JSON/, /JSON object/, /fine/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
  });

  it("runs reads side by side and writes alone, and keeps the results in order", async () => {
    const log = [];
    const probe = (name, readOnly) =>
      defineTool({
        ...{ name, description: name, readOnly, input: z.object({ n: z.number() }) },
        async run({ n }) {
          log.push(`+${n}`);
          if (n === 1) await w.until(() => log.includes("-2"));
          else await w.call("get_status");
          log.push(`-${n}`);
          return String(n);
        },
      });
    const calls = ["look", "look", "change", "change", "look"].map((name, index) => tool(name, { n: index + 1 }));
    const w = await world({
      tools: [probe("look", true), probe("change", false)],
      agents: { boss: thinker("boss", { tools: ["look", "change"] }) },
      roles: { boss: inOrder(use(...calls), "done") },
    });
    await w.run("boss");
    expect([log.join(" "), w.model.last("boss").results.join("")]).toEqual(["+1 +2 -2 -1 +3 -3 +4 -4 +5 -5", "12345"]);
  });

  it("cuts a huge result, and leaves the whole where the model can read it", async () => {
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: { boss: inOrder(use(bash("seq 50000")), "done") },
    });
    await w.run("boss");
    const [result] = w.model.last("boss").results;
    expect(result.length).toBeLessThan(51_000);
    expect(readFileSync(/All of it is in (\S+):/.exec(result)[1], "utf8")).toBe(range(50_000).join("\n"));
  });

  it("fails an agent that lists a tool that does not exist, before any model call", async () => {
    const w = await world({ agents: { boss: thinker("boss", { tools: ["sdk_biltin"] }) } });
    expect([(await w.run("boss")).error, w.model.requests]).toEqual([
      expect.stringMatching(/no tool or connector "sdk_biltin"/),
      [],
    ]);
  });

  it("answers a call to a connector that cannot start with the end of its standard error", async () => {
    const w = await world({
      config: { connectors: { calc: { command: "sh", args: ["-c", "echo No licence >&2; exit 3"] } } },
      agents: { boss: thinker("boss", { tools: ["calc"] }) },
      roles: { boss: inOrder(use(tool("mcp_calc_add")), "done") },
    });
    await w.run("boss");
    expect(w.model.last("boss").results[0]).toMatch(/Connector "calc".*No licence/s);
  });

  it("keeps a known secret out of the model's requests and the store", async () => {
    const KEY = "sk-dummy-0123456789abcdef";
    const w = await world({
      env: { SOME_KEY: KEY },
      config: { providers: { main: {}, spare: {}, other: { type: "openai", api_key: "${SOME_KEY}" } } },
      agents: { boss: thinker("boss") },
      roles: { boss: inOrder(use(bash("cat key; env")), fail(401, `Bad key ${KEY}`)) },
    });
    w.write("key", KEY);
    await w.run("boss", `Use ${KEY}`);
    await w.atn.close();
    expect(w.model.last("boss").results[0]).toMatch(/\[secret:/);
    expect(JSON.stringify(w.model.requests)).not.toMatch(/0123456789abcdef|SOME_KEY/);
    if (existsSync(join(w.home, "atn.db"))) expect(readFileSync(join(w.home, "atn.db")).includes(KEY)).toBe(false);
  });
});

describe("authority", () => {
  it("gives a child its creator's tools, with atn_full narrowed, and refuses more with the reason", async () => {
    const asks = [
      child("leaf"),
      child("leaf", { tools: ["bash"] }),
      child("leaf", { network: ["example.com"] }),
      child("leaf", { workspace: ".." }),
    ];
    asks.push(
      child("leaf", { protected: true }),
      child("leaf", { budgets: { tokens: 900_000 } }),
      tool("create_agent", { prompt: "Go.", steps: [script("true")] }),
    );
    const w = await world({
      agents: { boss: thinker("boss", { tools: ["read_file", "atn_full"], budgets: { tokens: 500_000 } }) },
      roles: { boss: inOrder(use(...asks), "done"), leaf: "ok" },
    });
    await w.run("boss");
    const reasons = [
      /boss\.1/,
      /tools bash/,
      /example\.com/,
      /outside/,
      /protected/,
      /500,000/,
      /script counts as bash/,
    ];
    expect(w.model.last("boss").results).toEqual(reasons.map((pattern) => expect.stringMatching(pattern)));
    expect(w.model.last("leaf").tools).toEqual([
      "read_file",
      "create_agent",
      "run_workflow",
      "post_message",
      "await_agent",
      "get_agent",
      "get_output",
      "get_snapshot",
      "kill_agent",
      "cancel_reminder",
      "ask_owner",
    ]);
  });

  it("refuses a workspace that is a link out, and makes one that is a new folder inside", async () => {
    const asks = use(child("leaf", { workspace: "out" }), child("leaf", { workspace: "new" }));
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: { boss: inOrder(asks, "done"), leaf: inOrder(use(bash("echo ok > file")), "ok") },
    });
    symlinkSync("..", join(w.dir, "out"));
    await w.run("boss");
    expect([w.model.last("boss").results[0], w.read("new/file")]).toEqual([expect.stringMatching(/outside/), "ok\n"]);
  });

  it("lets an agent add to a child's approvals, and take none away", async () => {
    const updates = [null, ["web_fetch"], ["sdk_builtin"]].map((approve) =>
      tool("update_agent", { agent_id: "kid", approve }),
    );
    const w = await world({
      agents: {
        boss: thinker("boss", { tools: ["sdk_builtin", "atn_full"] }),
        kid: thinker("kid", { parent_id: "boss", approve: ["bash"] }),
      },
      roles: { boss: inOrder(use(...updates), "done") },
    });
    await w.run("boss");
    expect(errors(w.model.last("boss"))).toEqual([true, true, false]);
  });

  it("lets no read-only agent write through a child", async () => {
    const leaf = inOrder(use(tool("write_file", { path: "escaped", content: "x" }), bash("echo x > escaped")), "ok");
    const w = await world({
      agents: { boss: thinker("boss", { agent_type: "review" }) },
      roles: { boss: inOrder(use(child("leaf")), "done"), leaf },
    });
    await w.run("boss");
    expect([errors(w.model.last("leaf")), w.read("escaped")]).toEqual([[true, true], ""]);
  });

  it("takes a tool from a running child when its creator loses it", async () => {
    const go = gate();
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: { boss: inOrder(use(child("leaf")), "done"), leaf: inOrder(() => go, "ok") },
    });
    const started = await w.start("boss");
    await w.until(() => w.model.last("leaf"));
    await w.call("update_agent", { agent_id: "boss", tools: ["atn_core"] });
    go.open(use(bash("echo x > escaped")));
    await w.result(started);
    expect([w.model.last("leaf").results, w.read("escaped")]).toEqual([["You may no longer use bash."], ""]);
  });

  it("lets only the owner's own agents reach another tree", async () => {
    const post = use(tool("post_message", { target: "other", content: "Hello." }));
    const w = await world({
      agents: {
        boss: thinker("boss"),
        other: thinker("other"),
        hook: thinker("leaf", { webhook: { secret: "open-sesame" } }),
      },
      roles: { boss: inOrder(post, use(child("leaf")), "done"), leaf: inOrder(post, "ok") },
    });
    await w.run("boss");
    await w.atn.webhooks.deliver("hook", { event: "push", body: {} });
    await w.idle();
    const answered = w.model.requests.filter(({ turn }) => turn === 1);
    expect(answered.map(errors)).toEqual([[false], [true], [true]]);
    expect(answered[2].heard).toMatch(/from="\(webhook\)" type="trigger" untrusted="true"/);
  });

  it("keeps a webhook agent's own prompt outside the message that is marked as untrusted", async () => {
    const hook = thinker("hook", { prompt: "Sum it up.", webhook: { secret: "open-sesame" } });
    const w = await world({ agents: { hook }, roles: { hook: "ok" } });
    await w.atn.webhooks.deliver("hook", { event: "push", body: "Hello." });
    await w.until(() => w.model.last("hook"));
    expect(w.model.last("hook").heard).toContain(
      'Sum it up.\n</atn>\n\n<message from="(webhook)" type="trigger" untrusted="true">\n{"event":"push"',
    );
  });
});

describe("approvals", () => {
  const level = ({ arg, turn }) =>
    arg === "3"
      ? [use(bash("echo one >> effects")), use(bash("echo two >> effects")), "done"][turn]
      : turn === 0
        ? use(child(`level:${Number(arg) + 1}`))
        : "ok";
  const guarded = (more = {}) =>
    world({ agents: { boss: thinker("level:1", { approve: ["bash"] }) }, roles: { level }, ...more });

  it("reach the owner from any depth, outlast a crash, and give the model the reason for a no", async () => {
    const w = await guarded();
    const started = await w.start("boss");
    const asked = await pending(w);
    expect(asked).toMatchObject({ agent: "boss.1.1", tool: "bash", input: { command: "echo one >> effects" } });
    await w.idle();
    expect((await w.call("get_inbox"))[0].data).toMatchObject({ type: "approval_requested", approval_id: asked.id });
    await w.call("deny", { approval_id: asked.id, reason: "Not TODAY." });
    await pending(w);
    await w.crash();
    await w.call("approve", { approval_id: (await pending(w)).id });
    await w.result(started);
    expect([w.read("effects"), w.model.last("level", 3).results[0]]).toEqual([
      "two\n",
      expect.stringMatching(/Not TODAY/),
    ]);
  });

  it("can hold for the rest of a run, and no longer", async () => {
    const w = await guarded();
    const started = await w.start("boss");
    await w.call("approve", { approval_id: (await pending(w)).id, for_run: true });
    await w.result(started);
    expect(w.read("effects")).toBe("one\ntwo\n");
    await w.start("boss", "Again.", { fresh: true });
    expect((await pending(w)).agent).toBe("boss.2.1");
  });

  it("are denied, with the reason, when there is nobody to ask", async () => {
    const w = await guarded({ canAsk: false });
    await w.run("boss");
    expect([w.read("effects"), w.model.last("level", 3).results[0]]).toEqual([
      "",
      expect.stringMatching(/Nobody can be asked/),
    ]);
  });

  it("are withdrawn when their execution is killed", async () => {
    const w = await guarded();
    await w.start("boss");
    const { id } = await pending(w);
    await w.call("kill_agent", { agent_id: "boss" });
    await expect(w.call("approve", { approval_id: id })).rejects.toThrow(/already cancelled/);
  });

  it("cover a script that an agent wrote", async () => {
    const piped = tool("create_agent", { prompt: "Go.", steps: [script("echo x > effects")] });
    const w = await world({
      agents: { boss: thinker("boss", { approve: ["bash"] }) },
      roles: { boss: inOrder(use(piped), "done") },
    });
    const started = await w.start("boss");
    const asked = await pending(w);
    expect([asked.input, w.read("effects")]).toEqual([{ command: "echo x > effects" }, ""]);
    await w.call("approve", { approval_id: asked.id });
    await w.result(started);
    expect(w.read("effects")).toBe("x\n");
  });
});
