import { symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { count, inOrder, thinker, tool, use, world } from "../support/world.ts";

const calling = (calls, agent = {}, more = {}) =>
  world({
    agents: { boss: thinker("boss", agent) },
    roles: { boss: inOrder(...calls.map((call) => use(call)), "done"), typed: "ok" },
    ...more,
  });
const resultsOf = (w) =>
  w.model
    .last("boss")
    .messages.filter(({ role }) => role === "tool")
    .map(({ text }) => text);

describe("instructions", () => {
  it("come from the home and from each folder down to the workspace, AGENTS.md before CLAUDE.md", async () => {
    const w = await calling([]);
    w.write("../AGENTS.md", "OUTSIDE");
    w.write("../home/CLAUDE.md", "HOME");
    w.write(".git/HEAD", "");
    w.write("CLAUDE.md", "\uFEFFTOP\r\n");
    w.write("a/AGENTS.md", "MIDDLE");
    w.write("a/CLAUDE.md", "SHADOWED");
    w.write("a/b/CLAUDE.md", "NEAREST");
    w.write("other/AGENTS.md", "BESIDE");
    await w.run("boss", "Go.", { cwd: `${w.dir}/a/b` });
    const heard = w.model.last("boss").heard.match(/OUTSIDE|HOME|TOP|MIDDLE|SHADOWED|NEAREST|BESIDE/g);
    expect(heard).toEqual(["HOME", "TOP", "MIDDLE", "NEAREST"]);
  });

  it("further down come once, when a file beneath them is first used", async () => {
    const calls = [
      tool("read_file", { path: "a/b/x" }),
      tool("read_file", { path: "a/b/x" }),
      tool("bash", { command: "cat c/x node_modules/d/x" }),
    ];
    const w = await calling(calls);
    for (const path of ["a/b/x", "c/x", "node_modules/d/x"]) w.write(path, "x");
    w.write("a/AGENTS.md", "RULE-A");
    w.write("c/CLAUDE.md", "RULE-C");
    w.write("node_modules/d/AGENTS.md", "RULE-D");
    await w.run("boss");
    expect(w.model.of("boss").map(({ heard }) => heard.match(/RULE-./g)?.join())).toEqual([
      undefined,
      "RULE-A",
      "RULE-A",
      "RULE-A,RULE-C",
    ]);
  });

  it("say where to read on in a long file", async () => {
    const w = await calling([]);
    w.write("AGENTS.md", `${"é".repeat(500)}\n`.repeat(40));
    await w.run("boss");
    expect(w.model.last("boss").heard).toContain("é\n[Cut at 32 KB. Read the rest with read_file, offset=33.]");
  });

  it.each([
    ["../diary.md", 0],
    [".env", 0],
    [".git/config", 0],
    ["docs/rules.md", 1],
    ["../common/AGENTS.md", 1],
  ])("that link to %s are heard %i times", async (target, times) => {
    const w = await calling([]);
    w.write(target, "THE-TEXT");
    symlinkSync(target, `${w.dir}/CLAUDE.md`);
    await w.run("boss");
    expect(count(w.model.last("boss").heard, "THE-TEXT")).toBe(times);
  });
});

describe("an agent type", () => {
  const type = (header, body = "[[typed]]") => `---\ndescription: Audits.\n${header}\n---\n${body}`;
  const create = (more = {}) => tool("create_agent", { agent_type: "auditor", prompt: "Go.", ...more });
  const toolsOf = (w) => w.model.last("typed").tools.toSorted();

  it.each(["../home/types", "../user/.claude/agents", "../user/.agents/types", ".claude/agents/sub", ".agents/types"])(
    "in %s is offered to an agent that can delegate, and gives a child its instructions",
    async (folder) => {
      const w = await calling([create({ system_prompt: "AND-MINE" })]);
      w.write(`${folder}/auditor.md`, type("tools: Read\ncolor: red"));
      await w.run("boss");
      expect(w.model.last("boss").heard).toContain("- auditor: Audits.");
      expect(w.model.last("typed").system).toContain("[[typed]]\n\nAND-MINE");
      expect(w.model.last("typed").heard).not.toContain("Audits.");
    },
  );

  it.each([
    ["tools: Read, Grep, Glob, TodoWrite, mcp__x__y", ["read_file", "search_files"]],
    ["tools: [Bash(git diff:*), Read]", ["read_file"]],
    ["tools:\n  - sdk_builtin", ["read_file", "search_files", "write_file"]],
    ["tools:\n  read: true\n  write: false", ["read_file"]],
    ["tools:Read", ["read_file"]],
    ["Tools:\u00a0Read", ["read_file"]],
    ["tools: Mystery", []],
    ["tools: []", []],
    ["tools:", ["create_agent", "read_file", "search_files", "write_file"]],
    ['tools: "*"\nhooks: {}\nnetwork: [a.test]', ["create_agent", "read_file", "search_files", "write_file"]],
  ])("with %j has only tools that its creator has", async (header, tools) => {
    const w = await calling([create()], { tools: ["create_agent", "read_file", "search_files", "write_file"] });
    w.write(".claude/agents/auditor.md", type(header));
    await w.run("boss");
    expect(toolsOf(w)).toEqual(tools);
  });

  it.each([
    ["Bash(git diff:*), Bash(git log:*), Read", ["bash"]],
    ["[Bash(git add, commit), Read(docs/**)]", ["bash", "read_file"]],
    ["Bash(echo $(date)), Read", ["bash"]],
    ["Bash(git:*), Bash, Read", undefined],
    ["Bash(*), Read", undefined],
  ])("with the tools %s must ask before it uses %j", async (tools, asked) => {
    const roles = {
      boss: inOrder(use(create()), "done"),
      typed: inOrder(use(tool("bash", { command: "echo x > ran" })), "ok"),
    };
    const w = await calling([], {}, { roles, canAsk: false });
    w.write(".claude/agents/auditor.md", type(`tools: ${tools}`));
    await w.run("boss");
    const { approve } = (await w.call("get_agent", { agent_id: "boss.1" })).definition;
    expect([toolsOf(w), approve, w.read("ran")]).toEqual([["bash", "read_file"], asked, asked ? "" : "x\n"]);
  });

  it("with WebSearch gets its creator's web_search, and no web_fetch", async () => {
    const w = await calling([create()], { tools: ["create_agent", "web_search", "web_fetch"] });
    w.write(".claude/agents/auditor.md", type("tools: WebSearch"));
    await w.run("boss");
    expect((await w.call("get_agent", { agent_id: "boss.1" })).definition.tools).toEqual(["web_search"]);
  });

  it("cannot write for a creator that cannot", async () => {
    const w = await calling([create()], { agent_type: "review" });
    w.write(".claude/agents/auditor.md", type("tools: Read, Write"));
    await w.run("boss");
    expect(toolsOf(w)).toEqual(["read_file"]);
  });

  it.each([
    ["inherit", "big"],
    ["sonnet", "big"],
    ["small", "small"],
  ])("with the model %s runs on %s, where the provider is not Anthropic", async (model, used) => {
    const w = await calling([create()], { model: "big" });
    w.write(".claude/agents/auditor.md", type(`model: ${model}`));
    await w.run("boss");
    expect((await w.call("get_agent", { agent_id: "boss.1" })).definition.model).toBe(used);
  });

  it("replaces no built-in type, and an unknown one is answered with those that exist", async () => {
    const w = await calling([create({ agent_type: "explore" }), create({ agent_type: "audit" })]);
    w.write(".claude/agents/explore.md", type("name: Explore\ntools: Write"));
    w.write(".claude/agents/auditor.md", type(""));
    await w.run("boss");
    expect(w.model.of("typed")).toEqual([]);
    expect(resultsOf(w)[1]).toMatch(/there is no "audit". These exist: general, .*orchestrator, auditor\./);
  });
});
