import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { askToTrust } from "../../src/cli/trust.ts";
import { fixture } from "../support/connectors.ts";
import { child, inOrder, thinker, tool, use, world } from "../support/world.ts";

const SERVER = readFileSync(fixture("echo-env.mjs"), "utf8");
const server = (more = {}) => ({ command: process.execPath, args: ["./server.mjs"], ...more });

async function project({ servers = { s: server() }, calls = [tool("mcp_s_env")], agent, roles, ...more }: any = {}) {
  const w = await world({
    agents: { boss: thinker("boss", { tools: ["connectors", "bash", "atn_core"], conversation: "fresh", ...agent }) },
    roles: { boss: inOrder(...calls.map((call) => use(call)), "done"), ...roles },
    ...more,
  });
  w.write("server.mjs", SERVER);
  w.write(".mcp.json", { mcpServers: servers });
  w.trust = (cwd = w.dir) => askToTrust(w.atn, cwd, async () => true);
  w.results = (role = "boss") =>
    w.model
      .last(role)
      .messages.filter(({ role }) => role === "tool")
      .map(({ text }) => text);
  w.offered = (role = "boss") => w.model.last(role).tools.filter((name) => /^mcp_/.test(name));
  return w;
}

it("starts nothing until the owner says yes, then runs in the project, and stops when that is taken back", async () => {
  const w = await project({
    servers: { s: server({ env: { SHOWN: "${LEVEL:-quiet}" } }), off: server({ disabled: true }) },
  });
  expect(await askToTrust(w.atn, w.dir, async () => false)).toEqual([expect.stringContaining("is not trusted")]);
  await w.run("boss");
  await w.call("list_tools", { cwd: w.dir });
  expect([w.read("started"), w.offered()]).toEqual(["", []]);

  await w.trust();
  await w.restart();
  await w.run("boss");
  await w.run("boss");
  expect([w.read("started"), w.offered(), w.results()]).toEqual(["x", ["mcp_s_env", "mcp_s_exit"], ["<quiet>"]]);
  await w.run("boss", "Go.", { cwd: w.root });
  expect(w.offered()).toEqual([]);

  await w.call("distrust_project", { cwd: w.dir });
  await w.run("boss");
  expect(w.offered()).toEqual([]);
});

it("shows the command, its variables and its files, and lets no value pass for ATN's words", async () => {
  const args = ["server.mjs", "a\n  b\u001b[2K\u202e"];
  const w = await project({
    servers: { s: { command: "node", args, env: { A: "${TOKEN}" } } },
    env: { TOKEN: "hush-hush" },
  });
  let shown = "";
  await askToTrust(w.atn, w.dir, async (text) => {
    shown = text;
    return false;
  });
  expect(shown).toContain(`  s
    runs     node server.mjs "a\\n  b\\u001b[2K\\u{202e}"
    env      A=\${TOKEN}
    reads    $TOKEN
    files    server.mjs
`);
});

it.each([
  [".mcp.json", JSON.stringify({ s: server({ env: { A: "b" } }) })],
  ["server.mjs", `${SERVER}\n`],
  ["later.json", "{}"],
])("needs a new yes once %s has changed, and tells the model why its tools are gone", async (path, content) => {
  const w = await project({ servers: { s: server({ args: ["./server.mjs", "--config=later.json"] }) } });
  await w.trust();
  const [{ folder, digest }] = await w.call("get_trust", { cwd: w.dir });
  w.write(path, content);
  await w.run("boss");
  expect([w.read("started"), w.offered()]).toEqual(["", []]);
  expect(w.model.last("boss").heard).toContain("has changed since the owner trusted it");
  await expect(w.call("trust_project", { folder, digest })).rejects.toThrow("has changed since it was shown");
  await w.trust();
  await w.run("boss");
  expect(w.read("started")).toBe("x");
});

it("does not start a server again from a file that an agent has edited meanwhile", async () => {
  const w = await project({
    calls: [tool("bash", { command: "echo >> server.mjs" }), tool("mcp_s_exit"), tool("mcp_s_env")],
  });
  await w.trust();
  await w.run("boss");
  expect([w.read("started"), w.results()[2]]).toEqual([
    "x",
    expect.stringContaining("changed since the owner trusted"),
  ]);
});

it("gives a server no provider's key under any name, and masks the secrets that it does give", async () => {
  const w = await project({
    servers: { s: server({ env: { SHOWN: "${OPENAI_API_KEY}|${MINE:-none}|${NO:-${COPY}}|${MY_TOKEN}" } }) },
    env: { OPENAI_API_KEY: "dummy-key-one", MINE: "dummy-key-two", COPY: "x dummy-key-two", MY_TOKEN: "dummy-token-3" },
    config: { providers: { main: {}, spare: {}, local: { type: "openai_compat", api_key: "${MINE}" } } },
  });
  await w.trust();
  await w.run("boss");
  expect(w.results()[0]).toMatch(/^<\|none\|\|\[secret:\w+\]>$/);
});

it("lets no id pass for a tool or for a connector of the config, and a disabled one stays off", async () => {
  const servers = Object.fromEntries(["s", "s_x", "bash", "mcp_s_env", "pipeline_a", "t"].map((id) => [id, server()]));
  const w = await project({ servers, config: { connectors: { s: { command: "false", disabled: true } } } });
  await w.trust();
  await w.run("boss");
  expect(w.offered()).toEqual(["mcp_t_env", "mcp_t_exit"]);
  expect(w.model.last("boss").heard).not.toContain("missing");
});

it("holds a project's connectors to tools and approve", async () => {
  const w = await project({ agent: { tools: ["mcp_s_env"], approve: ["connectors"] }, canAsk: false, daemon: false });
  await w.trust();
  await w.run("boss");
  expect([w.offered(), w.results()[0]]).toEqual([["mcp_s_env"], expect.stringContaining("needs the owner's approval")]);
});

it("gives a child of a type only those of a connector's tools that exist", async () => {
  const w = await project({
    calls: [tool("create_agent", { agent_type: "t", prompt: "Go." })],
    roles: { typed: "ok" },
  });
  w.write(".claude/agents/t.md", "---\ndescription: T\ntools: mcp__s__env, mcp__s__gone\n---\n[[typed]]");
  await w.trust();
  await w.run("boss");
  expect(w.offered("typed")).toEqual(["mcp_s_env"]);
});

it("serves worktrees at any depth from the trusted folder, whatever their own copies say", async () => {
  const w = await project({
    calls: [child("middle", { workspace: "worktree" })],
    roles: {
      middle: inOrder(
        use(tool("bash", { command: "echo '{}' > .mcp.json; git commit -qam change" })),
        use(child("leaf", { workspace: "worktree" })),
        "ok",
      ),
      leaf: inOrder(use(tool("mcp_s_env")), "ok"),
    },
  });
  const git = "git init -q; git config user.name T; git config user.email t@a.test; git add .; git commit -qm start";
  execSync(git, { cwd: w.dir });
  await w.trust();
  await w.run("boss");
  expect([w.results("leaf"), w.read("started")]).toEqual([["<undefined>"], "x"]);
});

it("names the cause of a file that cannot be read, and work goes on without it", async () => {
  const w = await project({ calls: [] });
  w.write(".mcp.json", '{ "mcpServers": {');
  expect(await w.trust()).toEqual([expect.stringMatching(/\.mcp\.json cannot be used: That is not JSON/)]);
  expect((await w.run("boss")).status).toBe("completed");
});
