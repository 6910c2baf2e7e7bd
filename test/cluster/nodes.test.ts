import { cpSync, existsSync, mkdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { parseConfig } from "../../src/definitions/config.ts";
import { resultOf } from "../../src/runtime/client.ts";
import { importHome } from "../../src/runtime/import-home.ts";
import { openRuntime } from "../../src/runtime/runtime.ts";
import { manualClock } from "../support/clock.ts";
import { newDatabase, prepareTemplate, startPostgres } from "../support/postgres.ts";
import { postgresPrograms } from "../support/programs.ts";
import { requires } from "../support/requires.ts";
import {
  child,
  count,
  delegator,
  fail,
  gate,
  inOrder,
  never,
  put,
  range,
  roleModel,
  script,
  tempFolder,
  thinker,
  tool,
  use,
  world,
} from "../support/world.ts";

const until = (test) => vi.waitUntil(test, { timeout: 60_000, interval: 20 });

requires("PostgreSQL", Boolean(postgresPrograms()))("a cluster", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    await prepareTemplate(postgres.url);
  });
  afterAll(() => postgres.stop());

  /** Nodes in this process, each with a home of its own. A request's `provider` is the name of the node that made it. */
  async function cluster({ agents = {}, roles = {}, template = undefined, clock = undefined }: any = {}) {
    const root = tempFolder();
    const { url } = await newDatabase(postgres.url, template);
    const model = roleModel(roles);
    const settings = parseConfig({ database: url, providers: { main: {} }, sandbox: false }, {});

    async function node(name, { host = true, files = agents } = {}) {
      const home = join(root, name);
      mkdirSync(home, { recursive: true });
      const define = (id, definition) => put(join(home, "agents", id, "agent.yaml"), definition);
      for (const [id, definition] of Object.entries(files)) define(id, definition);
      const atn = await openRuntime({
        home,
        env: { PATH: process.env.PATH },
        settings,
        clock,
        models: { main: model.as(name) },
      });
      onTestFinished(atn.close);
      if (host) await atn.host({ daemon: true, canAsk: () => true, onFault: console.error });
      const start = (agent_id) => atn.call("start_run", { agent_id, message: "Begin." });
      return { ...atn, define, start, run: async (id) => resultOf(atn, await start(id)) } as any;
    }
    return { root, model, node, settings };
  }

  it("is migrated once by nodes that start together, and lists those that serve", async () => {
    const { node } = await cluster({ template: "template1", agents: { boss: thinker("boss") } });
    const [a, b] = await Promise.all([node("a"), node("b"), node("c"), node("command", { host: false })]);
    await b.close();
    expect((await a.call("list_nodes", {})).nodes.map(({ name }) => name.at(-1)).sort()).toEqual(["a", "c"]);
    expect((await a.call("list_events", {})).map(({ type }) => type)).toEqual(["agent.created"]);
  });

  it("is not migrated while a node of an older ATN is connected", async () => {
    const { node, settings } = await cluster({ template: "template1" });
    const older = new pg.Client({ connectionString: settings.config.database, application_name: "atn" });
    await older.connect();
    await expect(node("a")).rejects.toThrow(/Stop every node first/);
    await older.end();
  });

  it("spreads a tree over its nodes, and streams every event, live ones too, from any of them", async () => {
    const go = gate();
    const results = range(12).map((n) => `(RESULT-${n})`);
    const roles = {
      boss: delegator(
        range(12).map((n) => child(`leaf:${n}`)),
        results,
      ),
      leaf: ({ arg }) => go.then(() => `(RESULT-${arg})`),
    };
    const { node, model } = await cluster({ agents: { boss: thinker("boss") }, roles });
    const [a, , watcher] = await Promise.all([node("a"), node("b"), node("watcher", { host: false })]);
    const seen = [];
    const watching = (async () => {
      for await (const event of watcher.events({ after: 0 }))
        if (seen.push(event) && event.type === "execution.completed" && event.agent_id === "boss") return;
    })();
    const running = a.run("boss");
    await until(() => model.of("leaf").length === 12);
    go.open();
    expect((await running).output.text).toBe("done");
    await watching;
    expect(new Set(model.of("leaf").map(({ provider }) => provider))).toEqual(new Set(["a", "b"]));
    const stored = seen.filter(({ id }) => id !== null);
    expect(stored).toEqual(await a.call("list_events", { after: 0, limit: stored.length }));
    expect(seen.filter(({ type, data }) => type === "model.delta" && results.includes(data.text))).toHaveLength(12);
    const ofLeaf = seen.filter(({ agent_id, type }) => agent_id === "boss.1" && /^model\.(delta|completed)/.test(type));
    expect(ofLeaf.at(-1).type).toBe("model.completed");
  });

  it("kills a call on one node from another", async () => {
    const { node, model } = await cluster({ agents: { boss: thinker("boss") }, roles: { boss: never } });
    const [, b] = [await node("a"), await node("b", { host: false })];
    await b.start("boss");
    await until(() => model.last("boss"));
    await b.call("kill_agent", { agent_id: "boss" });
    expect(await until(() => model.last("boss").signal.aborted)).toBe(true);
  });

  it("hands work over when a node is stopped, and does not count that as a crash", async () => {
    const { node } = await cluster({
      agents: { boss: thinker("boss") },
      roles: { boss: ({ provider }) => (provider === "a" ? (began.open() ?? never()) : "ok") },
    });
    const began = gate();
    const a = await node("a");
    const started = await a.start("boss");
    await began;
    const b = await node("b");
    await a.close();
    expect((await resultOf(b, started)).output.text).toBe("ok");
    expect((await b.call("list_events", {})).find(({ type }) => type === "execution.recovered").data).toEqual({
      after: "stop",
    });
  });

  it("fires a schedule once", async () => {
    const clock = manualClock();
    const { node } = await cluster({ clock, agents: { job: { schedule: "1m", steps: [script("true")] } } });
    const [a] = await Promise.all(["a", "b", "c"].map((name) => node(name)));
    const fired = async () =>
      (await a.call("list_events", {})).filter(({ type }) => type === "schedule.triggered").length;
    for (const n of range(3)) {
      await clock.advance(60_000);
      await until(
        async () => (await a.call("get_history", { agent_id: "job" })).filter(({ ended_at }) => ended_at).length >= n,
      );
    }
    expect(await fired()).toBe(3);
  });

  it("shares a provider's pause", async () => {
    const { node, model } = await cluster({
      agents: { boss: thinker("boss") },
      roles: { boss: fail(429, "Slow down", 600) },
    });
    const [a, b] = [await node("a"), await node("b", { host: false })];
    const paused = (async () => {
      let times = 0;
      for await (const { type } of b.events()) {
        if (type !== "model.paused") continue;
        if (++times === 2) return;
        await a.close();
        await b.host({ daemon: true, canAsk: () => true, onFault: console.error });
      }
    })();
    await a.start("boss");
    await paused;
    expect(model.requests).toHaveLength(1);
  });

  it("takes the file that changed last, and is not set back by a node with an old copy or with none", async () => {
    const { node, root } = await cluster({ agents: { boss: thinker("boss", { description: "first" }) } });
    const [a, b] = [await node("a", { host: false }), await node("b", { host: false })];
    const described = async (from) =>
      from
        .call("reload", {})
        .then(() => from.call("get_agent", { agent_id: "boss" }))
        .then(({ description, status }) => `${description} ${status}`);
    a.define("boss", thinker("boss", { description: "second" }));
    expect([await described(a), await described(b)]).toEqual(["second active", "second active"]);

    cpSync(join(root, "b", "agents"), join(root, "late", "agents"), { recursive: true });
    utimesSync(join(root, "late", "agents", "boss", "agent.yaml"), 1000, 1000);
    for (const name of ["late", "bare"])
      expect(await described(await node(name, { host: false, files: {} }))).toBe("second active");

    b.define("boss", thinker("boss", { description: "third" }));
    expect([await described(b), await described(a)]).toEqual(["third active", "third active"]);
    rmSync(join(root, "b", "agents"), { recursive: true });
    expect(await described(b)).toBe("third registered");
  });

  it("changes an agent from a node with none of its files, and a node with an old copy undoes nothing", async () => {
    const { root, node } = await cluster();
    put(join(root, "a", "agents", "boss", "system.md"), "From the file.");
    const a = await node("a", { host: false, files: { boss: { system_prompt: "system.md" }, plain: {} } });
    const b = await node("b", { host: false, files: {} });
    for (const agent_id of ["boss", "plain"]) {
      await b.call("update_agent", { agent_id, name: "From b" });
      await a.call("update_agent", { agent_id, description: "From a" });
      await b.call("reload", {});
      expect(await b.call("get_agent", { agent_id })).toMatchObject({
        name: "From b",
        description: "From a",
        file_errors: [],
      });
    }
  });

  it("runs an agent on a node that has none of its files, but not its scripts", async () => {
    const { node, root, model } = await cluster({ roles: { boss: "ok" } });
    put(join(root, "a", "agents", "boss", "system.md"), "[[boss]] From the file.");
    await node("a", { host: false, files: { boss: { system_prompt: "system.md" }, job: { steps: [script("ls")] } } });
    const b = await node("b");
    expect([(await b.run("boss")).status, model.last("boss").system]).toEqual([
      "completed",
      expect.stringContaining("From the file."),
    ]);
    expect((await b.run("job")).error).toMatch(/every node needs that folder/);
  });

  it("keeps an agent out of a workspace that is not the one that it has worked in", async () => {
    const boss = inOrder(use(tool("bash", { command: "echo x >> log" })), ({ results }) => results[0]);
    const { node, root } = await cluster({
      agents: { boss: thinker("boss", { conversation: "fresh" }) },
      roles: { boss },
    });
    const a = await node("a");
    await a.run("boss");
    await a.close();
    const b = await node("b");
    expect((await b.run("boss")).output.text).toMatch(/Nodes must share it/);
    expect(existsSync(join(root, "b", "workspaces", "boss", "log"))).toBe(false);
    await b.call("forget_folder", { path: "workspaces/boss" });
    expect((await b.run("boss")).output.text).toBe("[No output]");
  });

  it("takes over a SQLite home whole, with a waiting tree and a pending approval", async () => {
    const roles = {
      boss: delegator([child("leaf")], ["RESULT"]),
      leaf: inOrder(use(tool("bash", { command: "true" })), "RESULT"),
    };
    const w = await world({ agents: { boss: thinker("boss", { approve: ["bash"] }) }, roles });
    const started = await w.start("boss", "Begin. \0 日本語");
    await w.idle();
    const views = (from) =>
      Promise.all(
        [
          ["list_agents"],
          ["list_events"],
          ["list_approvals"],
          ["get_usage"],
          ["get_transcript", { agent_id: "boss" }],
        ].map(([name, input = {}]) => from.call(name, input)),
      );
    const before = await views(w);
    await w.atn.close();

    const { node, root, settings, model } = await cluster({ roles });
    cpSync(w.home, join(root, "a"), { recursive: true });
    await importHome(join(root, "a"), settings.config);
    const a = await node("a");
    expect(await views(a)).toEqual(before);
    await a.call("approve", { approval_id: before[2][0].id });
    expect([(await resultOf(a, started)).output.text, count(model.last("boss").heard, "RESULT")]).toEqual(["done", 1]);
    await a.close();
    await expect(importHome(w.home, settings.config)).rejects.toThrow(/already run work/);
  });
});
