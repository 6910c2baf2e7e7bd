import { describe, expect, it } from "vitest";
import { createSecrets } from "../../src/core/secrets.ts";
import { credentialsOf } from "../../src/tools/env-files.ts";
import { inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const [KEY, TOKEN] = ["sk-dummy-4f9c2b7e51a8d3606e", "tok_dummy_91b7c3d5e2f8a4"];
const bash = (command) => tool("bash", { command });
const read = (path) => tool("read_file", { path });
const masksIn = (text) => text.match(/\[secret:\w+\]/g) ?? [];

/** An agent that makes one call a turn. A call may be a function of the results so far. */
async function calling(calls, { agent, ...options }: any = {}) {
  const replies = calls.map(
    (call) =>
      ({ results }) =>
        use(typeof call === "function" ? call(results) : call),
  );
  const w = await world({
    agents: { boss: thinker("boss", agent) },
    roles: { boss: inOrder(...replies, "done") },
    provider: { api_key: KEY },
    ...options,
  });
  const everything = async () =>
    JSON.stringify([w.model.requests, await w.call("get_transcript", { agent_id: "boss" }), await w.log()]);
  return Object.assign(w, { everything, results: () => w.model.last("boss").results });
}

describe("a mask", () => {
  it("stands for a key in an object that turns itself into JSON, such as a URL", () => {
    const data = { at: new Date(0), url: new URL(`https://example.com/?key=${KEY}`) };
    expect(createSecrets([KEY]).mask(data)).toEqual({
      at: "1970-01-01T00:00:00.000Z",
      url: expect.stringMatching(/key=\[secret:\w+\]$/),
    });
  });

  it.each(["message", "data"])("stands for a key at the end of a large %s from the owner", async (field) => {
    const w = await world({ agents: { sink: { steps: [script("true")] } }, provider: { api_key: KEY } });
    await w.run("sink", "Go.", { [field]: `${"word ".repeat(100_000)}${KEY}` });
    const [{ whole }] = await w.backend.database.read((tx) => tx.all("select whole from large_messages"));
    expect(whole.slice(-200)).toMatch(/word \[secret:\w+\]/);
  });

  it("becomes its value again in the file that it was read from, wherever it is moved to", async () => {
    const rewrite = ([shown]) =>
      tool("write_file", {
        path: ".env",
        content: `B_TOKEN=${masksIn(shown)[1]}\nPORT=1\nA_KEY=${masksIn(shown)[0]}\n`,
      });
    const edit = ([shown]) =>
      tool("edit_file", {
        path: ".env",
        old_string: `A_KEY=${masksIn(shown)[0]}`,
        new_string: `C_KEY="${masksIn(shown)[0]}"`,
      });
    const w = await calling([read(".env"), rewrite, edit]);
    w.write(".env", `A_KEY=${KEY}\nB_TOKEN=${TOKEN}\n`);
    await w.run("boss");
    expect(w.read(".env")).toBe(`B_TOKEN=${TOKEN}\nPORT=1\nC_KEY="${KEY}"\n`);
    expect(await w.everything()).not.toMatch(/dummy/);
  });

  it.each([
    ["another file", (mask) => tool("write_file", { path: "out", content: mask })],
    ["an edit of another file", (mask) => tool("edit_file", { path: "notes", old_string: "x", new_string: mask })],
    ["a command", (mask) => bash(`echo '${mask}' > out`)],
    ["a command, without its tag", () => bash("echo '[secret]' > out")],
    ["a file, without its tag", () => tool("write_file", { path: "out", content: "[secret]" })],
    ["a command, however it is spelt", (mask) => tool("bash", `{"command": "echo '\\u005b${mask.slice(1)}' > out"}`)],
    ["a child's script", (mask) => tool("create_agent", { prompt: "Go.", steps: [script(`echo '${mask}' > out`)] })],
  ])("is refused in %s", async (_, call) => {
    const w = await calling([read("key"), ([shown]) => call(masksIn(shown)[0])]);
    w.write("key", KEY);
    w.write("notes", "x");
    await w.run("boss");
    expect([w.results()[1], w.read("out"), w.read("notes")]).toEqual([
      expect.stringMatching(/hidden from you/),
      "",
      "x",
    ]);
  });

  it("that a file really holds is written back as it is", async () => {
    const content = "[secret:abc123] and [secret]";
    const w = await calling([tool("write_file", { path: "doc", content })]);
    w.write("doc", "[secret:abc123]");
    await w.run("boss");
    expect(w.read("doc")).toBe(content);
  });
});

describe("a secret that is written out", () => {
  it("by a model runs as it was written, also after a wait for approval and a restart, and is not stored", async () => {
    const w = await calling([bash(`printf %s ${KEY} > out`)], { agent: { approve: ["bash"] } });
    const started = await w.start("boss");
    const [{ id }] = await w.until(async () => (await w.call("list_approvals")).length && w.call("list_approvals"));
    await w.restart();
    await w.call("approve", { approval_id: id });
    await w.result(started);
    expect(w.read("out")).toBe(KEY);
    expect(await w.everything()).not.toContain(KEY);
  });

  it("in the owner's script runs as it was written", async () => {
    const w = await world({
      provider: { api_key: KEY },
      agents: { job: { steps: [script(`printf %s ${KEY} | wc -c`)] } },
    });
    expect((await w.run("job")).output.stdout).toBe(String(KEY.length));
  });
});

describe("in a pipeline, a secret", () => {
  it("passes from one script to the next, and from the owner's message, as it was", async () => {
    const steps = [script(`echo ${KEY}`), script('cat - "$ATN_INBOX_TEXT" > "$ATN_WORKSPACE/out"')];
    const w = await world({ provider: { api_key: KEY }, agents: { job: { steps } } });
    await w.run("job", `Use ${KEY}`);
    expect(w.read("out")).toBe(`${KEY}\nUse ${KEY}`);
  });

  it("that a model passes on as a mask does not reach a script", async () => {
    const repeating = { type: "cognitive", config: { prompt: "{prev}", system: "[[job]]" } };
    const steps = [script(`echo ${KEY}`), repeating, script("cat")];
    const roles = { job: ({ heard }) => masksIn(heard)[0] };
    const w = await world({ provider: { api_key: KEY }, agents: { job: { steps } }, roles });
    expect((await w.run("job")).error).toMatch(/Its input holds \[secret:/);
  });

  it("from a .env where the owner's script runs is masked", async () => {
    const w = await world({ agents: { job: { steps: [script(`echo A_TOKEN=$(echo ${TOKEN}x) | tee .env`)] } } });
    expect((await w.run("job")).output.stdout).toMatch(/^A_TOKEN=\[secret:\w+\]$/);
  });
});

describe("a secret in an agent's file", () => {
  const job = { steps: [script(`echo ${KEY} > "$ATN_WORKSPACE/out"`)] };

  it("is still there after its definition was read, changed and saved", async () => {
    const w = await world({ provider: { api_key: KEY }, agents: { job, other: thinker("other") } });
    const { steps } = (await w.call("get_agent", { agent_id: "job" })).definition;
    await w.call("update_agent", { agent_id: "job", steps: [...steps, script("true")] });
    expect(w.read("../home/agents/job/agent.yaml")).toContain(KEY);
    await expect(w.call("update_agent", { agent_id: "other", prompt: steps[0].config.command })).rejects.toThrow(
      /stands for a secret that this agent's file does not hold/,
    );
  });

  it("runs as it was written, also once it is no longer a secret", async () => {
    const w = await world({ provider: { api_key: KEY }, agents: { job } });
    await w.restart({ config: { providers: { main: {} } } });
    await w.run("job");
    expect(w.read("out")).toBe(`${KEY}\n`);
  });
});

it("code that has a variable named secret is not taken for a mask", async () => {
  const content = "const [secret] = useState();\nuseEffect(load, [secret]);";
  const w = await calling([read("key"), tool("write_file", { path: "out", content })]);
  w.write("key", KEY);
  await w.run("boss");
  expect(w.read("out")).toBe(content);
});

it("letters of both cases are no ordinary word", () => {
  expect(createSecrets(["xKqPzRtWmB"]).mask("mysql -p xKqPzRtWmB")).toMatch(/-p \[secret:/);
});

it("an ordinary word is masked only where it is used as a password", () => {
  const { mask } = createSecrets(["postgres", "secret"]);
  const plain = "image: postgres:17\nPOSTGRES_USER=postgres\npostgresql://postgres@db, a secret";
  expect(mask(plain)).toBe(plain);
  const masked = mask("postgresql://postgres:postgres@db PGPASSWORD=postgres");
  expect(masked).toMatch(/^postgresql:\/\/postgres:\[secret:\w+\]@db PGPASSWORD=\[secret:\w+\]$/);
  expect(mask(masked)).toBe(masked);
});

describe("a project's credentials", () => {
  it("are told from its settings", () => {
    const settings =
      "PORT=4000\nTOKEN_TTL=3600\nAUTH_ENABLED=true\nKEY_FILE=./a.pem\nAUTH_URL=https://example.com/login\nSTRIPE_PUBLISHABLE_KEY=pk_test_1234567890\nSECRET=${OTHER}\nEMPTY_KEY=\n";
    const secrets =
      '\uFEFFexport API_KEY="k-12345678" # mine\r\nDB=postgres://app:hunter2@db/x\nODD=ghp_0123456789abcdefgh\nPRIVATE_KEY="-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----"\n';
    expect(credentialsOf(settings)).toEqual([]);
    expect(new Set(credentialsOf(secrets))).toEqual(
      new Set(["k-12345678", "hunter2", "ghp_0123456789abcdefgh", "MIIEvQIBADANBg"]),
    );
  });

  it.each([
    ["# OLD_KEY=found-4821", "found-4821"],
    ["A_KEY=found-4821\nA_KEY=other-1234", "found-4821"],
    ["PASSWORD=found#4821", "found#4821"],
    ["DB=jdbc:postgresql://db/x?user=a&password=found-4821", "found-4821"],
    ['DB="Server=db;Password=found-4821;Encrypt=true"', "found-4821"],
    ["DB=mongodb://app:found-4821@a:1,b:2/x", "found-4821"],
    ["REPO=https://found-4821-0123456789abc@example.com/a.git", "found-4821-0123456789abc"],
  ])("are found in %j", (text, secret) => expect(credentialsOf(text)).toContain(secret));

  it("are not what only has a key in its name", () => {
    expect(credentialsOf("KEYCLOAK_CLIENT=my-web-shop\nPARTITION_KEY=tenant_id_v2\nOAUTH_GRANT=a_b_c_d_e")).toEqual([]);
  });

  it("work in commands, and reach no model from any tool, also where a line is cut", async () => {
    const long = `eyJ${"dummy0123456789".repeat(60)}`;
    const w = await calling([
      bash(". api/.env.local; echo ${#API_TOKEN} $API_TOKEN"),
      bash("echo NEW_SECRET=made-$(echo ymmud | rev)-7781 > .env; cat .env"),
      tool("search_files", { pattern: "JWT", path: "api/.env.local" }),
      tool("edit_file", { path: "api/.env.local", old_string: "PORT=1", new_string: "PORT=2" }),
      read("../elsewhere/.env"),
    ]);
    w.write("api/.env.local", `API_TOKEN=${TOKEN}\nPORT=1\nJWT_SECRET=${long}\n`);
    w.write("../elsewhere/.env", "PASSWORD=other-dummy-5521\n");
    await w.run("boss");
    expect(w.results()).toEqual(
      [`^${TOKEN.length} `, "NEW_SECRET=", "JWT_SECRET=", "JWT_SECRET=", "PASSWORD="].map((start) =>
        expect.stringMatching(`${start}\\[secret`),
      ),
    );
    expect(await w.everything()).not.toMatch(/dummy/);
  });
});
