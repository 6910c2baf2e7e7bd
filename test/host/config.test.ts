import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createAtn } from "../../src/index.ts";
import { resultOf } from "../../src/runtime/client.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { gate, put, script, tempFolder } from "../support/world.ts";
import { homeWith, until } from "./support.ts";

const playing = (file) => ({ type: "scripted", file, prices: { input: 1, output: 1 } });
const BASE = { sandbox: false, defaults: { provider: "play" }, providers: { play: playing("old.yaml") } };
const run = async (session, agent_id = "boss") =>
  resultOf(session, await session.call("start_run", { agent_id, message: "Go.", fresh: true }));

function configured(config = {}) {
  const h = homeWith({ boss: { tools: [] } });
  h.write("old.yaml", ["OLD"]);
  h.write("new.yaml", ["NEW"]);
  const configure = (more) => h.write("config.yaml", { ...BASE, ...more });
  configure(config);
  return { ...h, configure };
}

describe("a change to the config", () => {
  it("reaches the host before the work of a command that attaches", async () => {
    const h = configured({ budgets: { tokens: { limit: 1, period: "daily" } } });
    expect((await run(await h.open("daemon"))).error).toMatch(/budget/);
    h.configure({ providers: { play: playing("new.yaml") } });
    expect((await run(await h.open("work"))).output.text).toBe("NEW");
  });

  it.each(["daemon", "work"])("is noticed by a %s host, with no command", async (mode) => {
    const h = configured();
    const host = await h.open(mode);
    await run(host);
    h.configure({ providers: { play: playing("new.yaml") } });
    await until(() => h.notices.some((text) => text.includes("Now in force: providers")));
    expect((await run(host)).output.text).toBe("NEW");
  });

  it("lets an agent file load that was waiting for its provider", async () => {
    const h = configured();
    h.define("late", { provider: "added", tools: [] });
    const host = await h.open("work");
    h.configure({ providers: { ...BASE.providers, added: playing("new.yaml") } });
    expect((await host.call("reload", {})).problems).toEqual([]);
    expect((await run(host, "late")).output.text).toBe("NEW");
  });

  it("that is broken leaves the last good one in force, and is told", async () => {
    const h = configured();
    const host = await h.open("daemon");
    h.write("config.yaml", "providers: {}\nbudgets: { tokns: 5 }");
    await until(() => h.notices.some((text) => /^config.yaml:2: .*last good config stays/.test(text)));
    expect((await run(host)).output.text).toBe("OLD");
  });

  it("names the settings that need a restart, for as long as they differ", async () => {
    const h = configured();
    const host = await h.open("work");
    h.configure({ sandbox: true, limits: { depth: 3 } });
    expect((await host.call("reload", {})).problems).toMatchObject([
      { message: expect.stringMatching(/^sandbox: .*restarted/) },
    ]);
    h.configure({});
    expect((await host.call("reload", {})).problems).toEqual([]);
  });

  it("masks a new key, and hides its variables from agents' commands", async () => {
    const h = configured();
    Object.assign(h.env, { FIRST: "a-dummy-value-1234", SECOND: "http://127.0.0.1:1/v1" });
    h.write("old.yaml", [{ calls: [{ name: "bash", input: { command: 'echo "[$FIRST$SECOND]"' } }] }, "Done."]);
    h.define("boss", { tools: ["bash"] });
    h.define("job", { steps: [script("echo $FIRST")] });
    const host = await h.open("work");
    const added = { type: "openai_compat", api_key: "${FIRST}", base_url: "${SECOND}" };
    h.configure({ providers: { ...BASE.providers, added } });
    await host.call("reload", {});
    expect((await run(host, "job")).output.stdout).toMatch(/^\[secret:\w+\]$/);
    await run(host);
    expect(JSON.stringify(await host.call("get_transcript", { agent_id: "boss" }))).toMatch(/"\[\](\\n)?"/);
  });

  it("lets a call in flight finish, and gives way to a program's own settings", async () => {
    const [home, asked, reply] = [tempFolder(), gate(), gate()];
    const atn = await createAtn({
      ...{ home, env: {}, agents: [{ id: "boss", tools: [] }] },
      providers: { own: scriptedModel(() => asked.open() ?? reply) },
      config: { defaults: { provider: "own" }, budgets: { tokens: { limit: 900_000, period: "daily" } } },
    });
    onTestFinished(atn.close);
    const first = atn.run("boss", "Go.");
    await asked;
    put(join(home, "old.yaml"), ["OLD"]);
    put(join(home, "old.yaml"), ["OLD"]);
    put(join(home, "config.yaml"), { ...BASE, sandbox: true, budgets: { tokens: 1 } });
    await atn.reload();
    reply.open("OWN");
    expect([(await first).output.text, (await atn.run("boss", "Again.")).output.text]).toEqual(["OWN", "OWN"]);
    expect((await atn.listModels()).providers.map(({ provider }) => provider)).toEqual(["own", "play"]);
  });
});

describe("unfinished work that lacks its key", () => {
  it.each(["daemon", "work"])("keeps a %s from hosting, and is not failed", async (mode) => {
    const h = configured({ providers: { ...BASE.providers, keyed: { ...playing("new.yaml"), api_key: "${KEY}" } } });
    const store = await h.open("store");
    // The agent's own provider needs no key. Only this execution's does.
    const started = await store.call("start_run", { agent_id: "boss", message: "Go.", model: "keyed:scripted" });
    await store.close();
    await expect(h.open(mode)).rejects.toThrow(/boss has unfinished work.*KEY.*atn interrupt boss/);
    Object.assign(h.env, { KEY: "a-dummy-key" });
    expect((await resultOf(await h.open(mode), started)).output.text).toBe("NEW");
  });
});
