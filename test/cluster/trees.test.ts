/** Trees run side by side under locks of their own. These lives cross between them, on three nodes at once. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import pg from "pg";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { parseConfig } from "../../src/definitions/config.ts";
import { openRuntime } from "../../src/runtime/runtime.ts";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { seeded } from "../support/clock.ts";
import { newDatabase, prepareTemplate, startPostgres } from "../support/postgres.ts";
import { postgresPrograms } from "../support/programs.ts";
import { requires } from "../support/requires.ts";
import { child, count, range, roleModel, tempFolder, thinker, tool, use } from "../support/world.ts";

const TOPS = ["a", "b", "c", "d", "e"];
const until = (test) => vi.waitUntil(test, { timeout: 100_000, interval: 50 });

requires("PostgreSQL", Boolean(postgresPrograms()))("trees on three nodes", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    await prepareTemplate(postgres.url);
  });
  afterAll(() => postgres.stop());

  async function cluster(agents, roles, config = {}) {
    const { url } = await newDatabase(postgres.url);
    const model = roleModel(roles);
    const faults = [];
    const providers = { main: { prices: { input: 1, output: 1 } } };
    const settings = parseConfig({ database: url, providers, sandbox: false, ...config }, {});
    const nodes = [];
    for (const name of ["x", "y", "z"]) {
      const home = join(tempFolder(), name);
      mkdirSync(home);
      const atn = await openRuntime({ home, env: {}, settings, agents, models: { main: model.as(name) } });
      onTestFinished(atn.close);
      await atn.host({ daemon: true, canAsk: () => true, onFault: (error) => faults.push(error) });
      nodes.push(atn);
    }
    const call = (name, input = {}) => nodes[0].call(name, input);
    const events = [];
    const stream = nodes[2].events({ after: 0 });
    void (async () => {
      for await (const event of stream) if (event.id) events.push(event);
    })();

    /** Waits for the end, and checks what holds for every life. */
    async function ended() {
      await until(async () => !(await call("get_status")).open.length);
      const stored = [];
      do stored.push(...(await call("list_events", { after: stored.at(-1)?.id ?? 0, limit: 1000 })));
      while (stored.at(-1).id < (await call("get_status")).last_event_id);
      await until(() => events.at(-1)?.id >= stored.at(-1).id);
      // A reader that followed along has missed none, so none was committed behind it.
      expect(events.slice(0, stored.length).map(({ id }) => id)).toEqual(stored.map(({ id }) => id));
      expect([...faults, ...model.faults]).toEqual([]);
      return stored;
    }
    return { url, nodes, model, call, ended };
  }

  it.each([1, 2, 3])("keep their promises through kills, messages and shared pipelines, with seed %i", async (seed) => {
    const random = seeded(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    let serial = 0;
    const moves = [
      () => child("leaf"),
      () => child("leaf", { tools: ["pipeline_shared"] }),
      () => tool("post_message", { target: pick(TOPS), content: `(MAIL-${++serial})`, priority: "high" }),
      () => tool("post_message", { target: "user", content: "News." }),
      () => tool("pipeline_shared"),
    ];
    let turnsLeft = 60;
    const top = () =>
      turnsLeft > 0 && random() < 0.7 && turnsLeft-- ? use(...range(3).map(() => pick(moves)())) : "done";
    const leaf = ({ turn, tools }) => (!turn && tools.length === 1 ? use(tool("pipeline_shared")) : "RESULT");
    const step = { type: "cognitive", config: { prompt: "Work.", system: "[[step]]" } };
    const agents = [
      ...TOPS.map((id) => ({ id, ...thinker("top", { tools: ["atn_core", "pipeline_shared"] }) })),
      { id: "shared", expose_as_tool: true, concurrency: 2, steps: [step] },
    ];
    const c = await cluster(agents, { top, leaf, step: "ok" }, { limits: { hops: 100 } });

    const acknowledged = [];
    for (let n = 1; turnsLeft > 0; n++) {
      const before = c.model.requests.length;
      const sending = range(3).map(async (part) => {
        await pick(c.nodes).call("send_message", { agent_id: pick(TOPS), content: `(OWNER-${n}-${part})` });
        acknowledged.push(`(OWNER-${n}-${part})`);
      });
      await Promise.all(sending);
      await until(async () => c.model.requests.length > before + 10 || !(await c.call("get_status")).open.length);
      const agent_id = pick([...TOPS, "shared"]);
      await pick(c.nodes).call("kill_agent", { agent_id });
      await pick(c.nodes).call("activate_agent", { agent_id });
    }
    await Promise.all(TOPS.map((agent_id) => c.call("send_message", { agent_id, content: "Last call." })));
    const events = await c.ended();

    const heard = [];
    for (const agent_id of TOPS) {
      const entries = await c.call("get_transcript", { agent_id, limit: 1000 });
      heard.push(...entries.flatMap(({ message }) => message ?? []));
    }
    const text = heard.map(({ content }) => content).join();
    const mail = events.flatMap(
      ({ type, data }) => (type === "message.posted" && /\(MAIL-\d+\)/.exec(data.preview)) || [],
    );
    expect(mail.length).toBeGreaterThan(3);
    expect([...acknowledged, ...mail].filter((each) => count(text, each) !== 1)).toEqual([]);

    const of = (pattern) => events.filter(({ type }) => pattern.test(type));
    const endings = of(/^execution\.(completed|failed|killed)$/).map(({ execution_id }) => execution_id);
    expect(new Set(endings).size).toBe(endings.length);
    expect(of(/^execution\.started$/).filter(({ execution_id }) => !endings.includes(execution_id))).toEqual([]);
    expect(of(/^execution\.failed$/)).toEqual([]);
    const children = of(/^execution\.completed$/).filter(({ agent_id }) => agent_id.includes("."));
    const told = heard
      .filter(({ data }) => data?.type === "child_completed" && data.child_id !== "shared")
      .map(({ source }) => source);
    expect(told.sort()).toEqual(children.map(({ agent_id }) => agent_id).sort());
  });

  it("read a turn's agent, execution and inbox in one round trip", async () => {
    const c = await cluster([{ id: "a", ...thinker("top") }], { top: "done" });
    const latest = new Map();
    const turns = [];
    const { query } = pg.Client.prototype;
    const spy = vi.spyOn(pg.Client.prototype, "query").mockImplementation(function (statement, ...rest) {
      const result = query.call(this, statement, ...rest);
      const { text = "" } = statement;
      if (text.startsWith("begin")) latest.set(this, { tables: [], wasAnswered: false });
      const open = latest.get(this);
      if (!open) return result;
      if (!open.wasAnswered) open.tables.push(...(/(?<=^select \* from )\w+/.exec(text) ?? []));
      if (text.startsWith("delete from reservations")) turns.push(open.tables);
      return result.finally(() => (open.wasAnswered = true));
    });
    onTestFinished(() => spy.mockRestore());
    await c.call("send_message", { agent_id: "a", content: "Begin." });
    await c.ended();
    expect(turns).toEqual([["agents", "executions", "messages"]]);
  });

  it("see what was committed while they waited for a lock, whatever isolation the server defaults to", async () => {
    const { url } = await newDatabase(postgres.url);
    const other = new pg.Client(url);
    await other.connect();
    onTestFinished(() => other.end());
    await other.query(`alter database ${other.database} set default_transaction_isolation = 'repeatable read'`);
    const database = await openPostgres(url);
    onTestFinished(database.close);
    await other.query(
      "begin; select pg_advisory_xact_lock(1, hashtext('a')); insert into atn.counters values ('n', 1)",
    );
    const reading = database.transact((tx) => tx.all("select value from counters where name = 'n'"), "a");
    await until(async () => (await other.query("select 1 from pg_locks where not granted")).rowCount);
    await other.query("commit");
    expect(await reading).toEqual([{ value: 1 }]);
  });

  it("read a message that comes while an answer waits to be passed to another tree", async () => {
    async function top({ heard }) {
      if (heard.includes("LATE")) return "heard it";
      // A session that shares the fleet's lock keeps out whatever must run alone, and all that queues behind that.
      await other.query("select pg_advisory_lock_shared(hashtext('atn'))");
      isLocked = true;
      return "first answer";
    }
    let isLocked = false;
    const agents = [
      { id: "a", ...thinker("top") },
      { id: "phone", ...thinker("phone", { notify_parent: false }) },
    ];
    const c = await cluster(agents, { top, phone: "ok" }, { owner: { forward_to: "phone" } });
    const other = new pg.Client(c.url);
    await other.connect();
    await c.call("send_message", { agent_id: "a", content: "Go." });
    await until(() => isLocked);
    await until(
      async () => (await other.query("select 1 from pg_locks where locktype = 'advisory' and not granted")).rowCount,
    );
    await other.query(`insert into atn.messages (agent_id, source, kind, type, priority, execution_id, quiet, is_read, created_at,
      provenance, content, data) values ('a', 'user', 'post', 'work', 'normal', 'a@1', 0, 0, 0, '{"origin":"owner","hops":0}', '"LATE"', 'null')`);
    await other.end();
    await c.ended();
    expect((await c.call("get_output", { agent_id: "a" })).data.text).toBe("heard it");
  });

  it("never have more in flight than the owner's budget has room for", async () => {
    const [CAP, LIMIT] = [10_000, 165_000];
    let [billed, flying, most] = [0, 0, 0];
    async function top({ maxTokens }) {
      flying += maxTokens;
      most = Math.max(most, billed + flying);
      for (const _ of range(20)) await nextTick();
      flying -= maxTokens;
      billed += maxTokens;
      return { ...use(tool("get_snapshot")), usage: { input: 1, output: maxTokens } };
    }
    const agents = range(12).map((n) => ({
      id: `top${n}`,
      ...thinker("top", { tools: ["get_snapshot"], max_tokens: CAP }),
    }));
    const c = await cluster(agents, { top }, { budgets: { tokens: { limit: LIMIT, period: "monthly" } } });
    await Promise.all(agents.map(({ id }, n) => c.nodes[n % 3].call("send_message", { agent_id: id, content: "Go." })));
    const events = await c.ended();
    expect([most <= LIMIT, billed > LIMIT - CAP]).toEqual([true, true]);
    expect(events.filter(({ type }) => type === "budget.exceeded")).toHaveLength(12);
  });
});
