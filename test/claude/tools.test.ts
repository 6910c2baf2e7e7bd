import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { serve } from "../support/machine.ts";
import { requires } from "../support/requires.ts";
import { inOrder, put, tool, use } from "../support/world.ts";
import { claude, claudeWorld, KEY, withSdk } from "./support.ts";

const bash = (command) => tool("Bash", { command });
const pending = (w) => vi.waitUntil(async () => (await w.call("list_approvals"))[0], 30_000);
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const withSandbox = requires("a sandbox", (await diagnose()).ok);
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

withSdk("the SDK's tools", () => {
  it("are shown only where the agent has ATN's own", async () => {
    const w = await claudeWorld({
      agents: { boss: claude("boss", { agent_type: "explore", tools: ["sdk_builtin", "get_agent"] }) },
      roles: { boss: inOrder(use(tool("Write", { file_path: "new", content: "x" }), tool("Agent")), "done") },
    });
    await w.run("boss");
    const { tools, messages } = w.api.last("boss");
    expect(tools.toSorted().join(" ")).toBe(
      "Glob Grep Read WebFetch WebSearch about_tools get_agent list_directory load_skill",
    );
    expect(messages.slice(-2)).toMatchObject([{ isError: true }, { isError: true }]);
    expect(w.read("new")).toBe("");
  });

  it("work on the workspace, in order, and a message attaches no file", async () => {
    const page = await serve((_, response) => response.end("PAGE"));
    const calls = use(
      tool("Write", { file_path: "a.txt", content: "one\nTwo\n" }),
      tool("Edit", { file_path: "a.txt", old_string: "one", new_string: "three" }),
      tool("Read", { file_path: "a.txt", limit: 1 }),
      tool("Glob", { pattern: "*.txt" }),
      tool("Grep", { pattern: "two", "-i": true, "-B": 1, output_mode: "content" }),
      tool("WebFetch", { url: page.url, prompt: "What is it?" }),
      tool("bash", { command: "cat a.txt" }),
      tool("Read", { file_path: "dot.png" }),
    );
    const w = await claudeWorld({ agents: { boss: claude("boss") }, roles: { boss: inOrder(calls, "done") } });
    put(join(w.root, "private"), "PRIVATE");
    writeFileSync(join(w.dir, "dot.png"), PIXEL, "base64");
    await w.run("boss", `See @${join(w.root, "private")}`);
    const { results, body } = w.api.last("boss");
    expect(results).toEqual(
      matching(/Created/, /Edited/, /^1\tthree/, /^a.txt$/, /three\n.*Two/, /^PAGE$/, /^three\nTwo$/, /attached/),
    );
    expect(JSON.stringify(body)).toContain(PIXEL);
    expect(JSON.stringify(body)).not.toContain("PRIVATE");
    expect(JSON.stringify(body)).not.toContain(w.home);
  });

  it("run no Bash that is denied, and run one that is approved after a restart", async () => {
    const w = await claudeWorld({
      agents: { boss: claude("boss", { approve: ["bash"] }) },
      roles: { boss: inOrder(use(bash("echo x >denied"), bash("echo x >>approved")), "done") },
    });
    const started = await w.start("boss");
    await w.call("deny", { approval_id: (await pending(w)).id, reason: "Not today." });
    const { id } = await pending(w);
    await w.restart();
    await w.call("approve", { approval_id: id });
    expect((await w.result(started)).output.text).toBe("done");
    expect([w.read("denied"), w.read("approved")]).toEqual(["", "x\n"]);
    expect(w.api.last("boss").results).toEqual(matching(/did not run.*Not today/, /No output/));
  });

  it("have no search if the provider's entry turns it off", async () => {
    const w = await claudeWorld({
      agents: { boss: claude("boss") },
      roles: { boss: "done" },
      entry: { web_search: false },
    });
    await w.run("boss");
    expect(w.api.last("boss").tools.filter((name) => /^web/i.test(name))).toEqual(["WebFetch"]);
  });

  it("search the web under the rules of web_fetch, and are charged for it", async () => {
    const asked = tool("WebSearch", { query: "otters" });
    const found = { text: "OTTERS-SWIM", usage: { server_tool_use: { web_search_requests: 1 } } };
    const w = await claudeWorld({
      agents: { boss: claude("boss", { approve: ["web_fetch"] }) },
      roles: {
        boss: inOrder(use(asked), "done"),
        other: ({ tools }) => (tools.includes("web_search") ? found : use(tool("WebSearch", { query: "not this" }))),
      },
      entry: { prices: { input: 0, output: 0 } },
    });
    const started = await w.start("boss");
    const approval = await pending(w);
    expect([approval.input, w.api.requests.length]).toEqual([asked.input, 1]);
    await w.call("approve", { approval_id: approval.id });
    const { usage } = (await w.result(started)).output;
    expect(w.api.last("other").heard).toMatch(/otters$/);
    expect(w.api.last("boss").results).toEqual(matching(/OTTERS-SWIM/));
    expect(usage.input_tokens).toBe(400);
    expect(usage.cost_usd).toBeGreaterThan(0.01);
  });

  withSandbox("in the sandbox", () => {
    it("are confined, and show the model no secret", async () => {
      const server = await serve();
      const calls = ({ root, home }) =>
        use(
          tool("Write", { file_path: join(root, "outside"), content: "x" }),
          tool("Bash", { command: `echo x >${root}/outside; env`, dangerouslyDisableSandbox: true }),
          tool("Read", { file_path: join(home, "claude", "boss", ".claude.json") }),
          tool("Grep", { pattern: "HIDDEN", path: root, output_mode: "content" }),
          tool("WebFetch", { url: server.url, prompt: "Read it." }),
          tool("Read", { file_path: "settings" }),
        );
      const w = await claudeWorld({
        agents: { boss: claude("boss") },
        roles: { boss: inOrder(() => calls(w), "done") },
        config: { sandbox: true },
      });
      put(join(w.home, "notes"), "HIDDEN");
      w.write("settings", KEY);
      await w.run("boss");
      const { results } = w.api.last("boss");
      expect(results).toEqual(matching(/outside the/, /PATH=/, /Cannot read/, /No matches/, /network/, /\[secret:/));
      expect(results[1]).not.toMatch(/ANTHROPIC|\[secret:/);
      expect([existsSync(join(w.root, "outside")), server.visits]).toEqual([false, []]);
    });
  });
});
