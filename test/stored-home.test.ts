import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parseConfig } from "../src/definitions/config.ts";
import { createAtn } from "../src/index.ts";
import { sqliteBackend } from "../src/runtime/backend.ts";
import { resultOf } from "../src/runtime/client.ts";
import { openRuntime } from "../src/runtime/runtime.ts";
import { format1 } from "../src/store/migrations/1.ts";
import { postgresBackend } from "../src/store/postgres/backend.ts";
import { scriptedModel } from "../src/testing/index.ts";
import { manualClock } from "./support/clock.ts";
import { newDatabase, startPostgres } from "./support/postgres.ts";
import { postgresPrograms } from "./support/programs.ts";
import { requires } from "./support/requires.ts";
import { count, roleModel, tempFolder } from "./support/world.ts";

const HOMES = join(import.meta.dirname, "fixtures/homes");

const VERSIONS = readdirSync(HOMES).filter((name) => /^\d/.test(name));

async function openCopy(version, options = {}) {
  const home = tempFolder();
  cpSync(join(HOMES, version), home, { recursive: true });
  const atn = await createAtn({ home, env: { PATH: process.env.PATH }, onApproval() {}, ...options });
  onTestFinished(atn.close);
  async function approve(agentId) {
    const approval = (await atn.listApprovals()).find(({ agent }) => agent === agentId);
    await atn.approve({ approval_id: approval.id });
  }
  return { atn, home, approve };
}

describe.each(VERSIONS.filter((version) => version !== "0.1.0"))("a home that version %s stored", (version) => {
  it("gives a model a fork's history, with its attachments, and the notes", async () => {
    const model = scriptedModel(["Read."]);
    const { atn } = await openCopy(version, { providers: { play: model } });
    await atn.run("writer", "Go on.", { conversation: "writer#2" });
    await atn.run("writer", "Go on.", { conversation: "post" });
    await atn.run("writer", "Go on.", { conversation: "another" });

    const heard = model.requests.map(({ heard, media }) => [
      media.map(({ name }) => name),
      heard.match(/herons|Draft it|short answers|logo is teal/g).sort(),
    ]);
    expect(heard.map(([media, words]) => [media, [...new Set(words)]])).toEqual([
      [["logo.png"], ["Draft it", "herons", "logo is teal", "short answers"]],
      [["logo.png"], ["herons", "logo is teal", "short answers"]],
      [[], ["logo is teal", "short answers"]],
    ]);
  });

  it("finishes a waiting workflow, and runs no finished child again", async () => {
    const { atn, approve } = await openCopy(version);
    await approve("survey.2");
    const { output } = await atn.getResult({ execution_id: "survey@1" });
    expect(output).toMatchObject({ value: ["Quick is done.", "The worker is done."] });
    expect((await atn.getUsage({ agent_id: "survey" })).total.calls).toBe(3);
  });
});

describe("a home that was stored", () => {
  it.each(VERSIONS)("by version %s opens whole, in another place, and its work is finished", async (version) => {
    const { atn, home, approve } = await openCopy(version);

    const agents = (await atn.listAgents()).filter(({ id }) => /^(clock|lead)/.test(id));
    expect(agents.map(({ id, status }) => `${id} ${status}`)).toEqual([
      "clock stopped",
      "lead waiting",
      "lead.1 completed",
      "lead.2 waiting",
      "lead.2.1 waiting",
    ]);
    expect((await atn.getOutput({ agent_id: "lead" })).data.text).toBe("Hello. 日本語");
    expect((await atn.getUsage({ agent_id: "lead" })).total).toMatchObject({
      calls: 6,
      cost_usd: expect.toSatisfy((usd) => usd > 0),
    });
    expect(JSON.stringify(await atn.getInbox())).toMatch(/tick/);

    await approve("lead.2.1");
    expect((await atn.getResult({ execution_id: "lead@2" })).output.text).toBe("All done.");
    expect(readFileSync(join(home, "workspaces/lead/effects"), "utf8")).toBe("approved\n");
    const transcript = JSON.stringify(await atn.getTranscript({ agent_id: "lead" }));
    expect(["Say hello.", "Quick is done.", "The middle is done."].map((text) => count(transcript, text))).toEqual([
      1, 1, 1,
    ]);

    await atn.activateAgent({ agent_id: "clock" });
    // Its script prints what it did before, so it stops early, with no output.
    expect(await atn.awaitAgent({ agent_id: "clock" })).toMatchObject({
      execution_id: "clock@2",
      status: "completed",
      result: "",
    });
  });
});

const TABLES = "select name from sqlite_schema where type = 'table' and name <> 'sqlite_sequence'";

/** Copies the home of format 1, and has its rows name the folders under `root` in place of those that it was made in. */
function copyFormat1(root) {
  cpSync(join(HOMES, "format-1"), join(root, "home"), { recursive: true });
  const store = new DatabaseSync(join(root, "home/atn.db"));
  const columns = `select tables.name as owner, columns.name from (${TABLES}) as tables,
    pragma_table_info(tables.name) as columns where lower(columns.type) = 'text'`;
  for (const { owner, name } of store.prepare(columns).all())
    store.prepare(`update ${owner} set ${name} = replace(${name}, '/tmp/format-1', ?)`).run(root);
  store.close();
}

/** Makes a database of format 1 on `server`, with the rows of a SQLite store. */
async function format1On(server, path) {
  const { url } = await newDatabase(server, "template0");
  const [from, to] = [new DatabaseSync(path), new pg.Client(url)];
  await to.connect();
  await to.query("create schema atn; set search_path = atn; create table migrations (version integer primary key)");
  await format1({ run: (text) => to.query(text) } as any, "bigint generated by default as identity primary key");
  for (const { name } of from.prepare(TABLES).all()) {
    const rows = JSON.stringify(from.prepare(`select * from ${name}`).all());
    await to.query(`insert into ${name} select * from json_populate_recordset(null::${name}, $1)`, [rows]);
  }
  const serials =
    "select owner.name, seq, key.name as key from sqlite_sequence as owner, pragma_table_info(owner.name) as key where pk";
  for (const { name, seq, key } of from.prepare(serials).all())
    await to.query("select setval(pg_get_serial_sequence($1, $2), $3)", [name, key, seq]);
  from.close();
  await to.end();
  return url;
}

/** The home that `make.mjs`, beside it, describes. Its open work goes on only after `host()`. */
async function upgraded(backendOf) {
  const root = tempFolder();
  const [home, shop, blog] = ["home", "shop", "blog"].map((name) => join(root, name));
  copyFormat1(root);
  for (const folder of [shop, blog]) mkdirSync(folder);
  const model = roleModel({});
  const [payments, faults] = [[], []];
  const pay: any = { name: "pay", description: "Pays.", input_schema: { type: "object" }, run: () => payments.push(1) };
  const clock = manualClock("2030-01-07T13:30:00Z");
  const providers = { main: { context_window: 2_000_000 }, small: { context_window: 12_000 } };
  const atn: any = await openRuntime({
    home,
    clock,
    env: { PATH: process.env.PATH },
    tools: [pay],
    backend: await backendOf(join(home, "atn.db")),
    settings: parseConfig({ sandbox: false, defaults: { provider: "main" }, providers }, {}),
    models: { main: model.as("main"), small: model.as("small") },
  });
  onTestFinished(async () => {
    await atn.close();
    expect([...model.faults, ...faults]).toEqual([]);
  });
  return {
    home,
    shop,
    blog,
    clock,
    model,
    payments,
    call: (name, input = {}) => atn.call(name, input),
    host: () => atn.host({ daemon: true, canAsk: () => true, onFault: (error) => faults.push(error) }),
    result: (execution_id): any => resultOf(atn, { execution_id }),
    run: async (agent_id, more): Promise<any> =>
      resultOf(atn, await atn.call("start_run", { agent_id, message: "Go on.", ...more })),
    /** The fruits that the model of a role heard of in its last request. */
    fruits: (role) =>
      model.last(role).heard.match(/plums|pears|figs|dates|limes|apricots|banana|cherries|grapes/g) ?? [],
  };
}

function upgradeTests(backendOf) {
  it("has a conversation for each thread, in the folder that it last used", async () => {
    const { call, home, shop, blog } = await upgraded(backendOf);
    const clerks = join(home, "workspaces/clerk");
    const listed = await call("list_conversations");
    expect(
      listed.map(({ id, workspace, archived, status, title }) => [id, workspace, archived, status, title.slice(0, 20)]),
    ).toEqual([
      ["lead#1", shop, false, "waiting", "Pay the bill."],
      ["triage@2", blog, false, "idle", "Sort the grapes."],
      ["triage@1", shop, false, "idle", "Sort the cherries."],
      ["scribe#1", shop, false, "idle", "and so on and so on "],
      ["reader#1", shop, false, "idle", "Review chapter 1."],
      ["helper#2", blog, false, "idle", "Remember the figs."],
      ["helper#1", shop, true, "idle", "Remember the plums."],
      ["clerk@3", clerks, false, "idle", "File it."],
      ["clerk#1", clerks, false, "idle", "File it."],
    ]);
  });

  it("shows the model of each execution that used one", async () => {
    const { call } = await upgraded(backendOf);
    const models = async (agent_id) => (await call("get_history", { agent_id })).map(({ model }) => model);
    expect(await models("lead")).toEqual([null, expect.stringMatching(/^main:./)]);
    expect(await models("reader")).toEqual(Array(6).fill(expect.stringMatching(/^small:./)));
    expect(await models("feed")).toEqual([null]);
  });

  it("finishes its open work, in turn, and does not repeat the call that was cut off", async () => {
    const { host, result, model, payments } = await upgraded(backendOf);
    await host();
    const [first, second] = [await result("lead@1"), await result("lead@2")];
    expect([first, second]).toMatchObject(Array(2).fill({ status: "completed", conversation: "lead#1" }));
    expect([payments, model.last("payer").results]).toEqual([[], [expect.stringMatching(/ATN stopped while/)]]);
    expect(model.of("lead").map(({ heard, results }) => [heard.includes("write it down"), results.at(-1)])).toEqual(
      [false, true].map((hasHeard) => [hasHeard, expect.stringMatching(/lead\.2@1.*completed/)]),
    );
  });

  it("keeps each thread's words, and its unread messages, out of the others", async () => {
    const { host, run, fruits, shop, blog } = await upgraded(backendOf);
    await host();
    const heard = async (more) => [(await run("helper", more)).conversation, ...fruits("helper")];
    expect(await heard({ cwd: shop })).toEqual(["helper#3"]);
    expect(await heard({ conversation: "helper#1" })).toEqual(["helper#1", "plums", "pears"]);
    const [conversation, ...words] = await heard({ cwd: blog });
    expect([conversation, words.sort()]).toEqual(["helper#2", ["dates", "figs", "limes"]]);
  });

  it("forks an old thread, whole or before one of its executions", async () => {
    const { host, call, run, fruits } = await upgraded(backendOf);
    await host();
    async function heard(agent, source) {
      const fork = await call("fork_conversation", source);
      await run(agent, fork);
      return [fork.conversation, ...fruits(agent)];
    }
    expect(await heard("helper", { conversation: "helper#1" })).toEqual(["helper#3", "plums", "pears"]);
    expect(await heard("helper", { conversation: "helper#2", before: "helper@4" })).toEqual(["helper#4", "figs"]);
    expect(await heard("triage", { conversation: "triage@1" })).toEqual(["triage#1", "cherries"]);
  });

  it("reads a compacted thread from its summary, and large messages whole", async () => {
    const { host, run, model, shop } = await upgraded(backendOf);
    await host();
    await run("reader", { cwd: shop });
    expect(model.last("reader").heard.match(/notes on the chapters|chapter \d/g)).toEqual([
      "notes on the chapters",
      "chapter 5",
      "chapter 6",
    ]);
    await run("scribe", { cwd: shop });
    const { heard } = model.last("scribe");
    expect([count(heard, "and so on"), heard.match(/\w+-END/g)]).toEqual([53_000, ["FIRST-END", "SECOND-END"]]);
  });

  it("goes on with a schedule's thread, and begins a fresh agent's runs empty", async () => {
    const { host, call, clock, run, result, fruits, shop } = await upgraded(backendOf);
    clock.skip(3_600_000);
    await host();
    while ((await call("get_history", { agent_id: "clerk" })).length < 4);
    expect([(await result("clerk@4")).conversation, ...fruits("clerk")]).toEqual(["clerk#1", "apricots"]);
    expect([(await run("triage", { cwd: shop })).conversation, ...fruits("triage")]).toEqual(["triage#1"]);
  });

  it("gives a finished one-shot a follow-up in its old thread, and its parent the result", async () => {
    const { host, call, result, model, shop } = await upgraded(backendOf);
    await host();
    await result("lead@2");
    const { execution_id } = await call("send_message", { agent_id: "lead.1", content: "Once more." });
    expect(await result(execution_id)).toMatchObject({ execution_id: "lead.1@2", conversation: "lead.1#1" });
    expect(model.last("quick").messages.map(({ text }) => text)).toContain("Quick is done.");
    expect(await result("lead@3")).toMatchObject({ conversation: "lead#1" });
    for (const agent_id of ["lead", "lead.1"])
      expect(await call("get_history", { agent_id, limit: 1 })).toMatchObject([{ workspace: shop }]);
  });

  it("removes a fresh conversation, or a delivery's, with the one-shots that it created", async () => {
    const { call } = await upgraded(backendOf);
    const oneShots = async () =>
      (await call("list_agents")).map(({ id }) => id).filter((id) => /^(clerk|triage)\./.test(id));
    for (const conversation of ["triage@1", "clerk#1"]) await call("remove_conversation", { conversation });
    expect(await oneShots()).toEqual(["clerk.1", "triage.2"]);
    await call("remove_conversation", { conversation: "clerk@3" });
    expect(await oneShots()).toEqual(["triage.2"]);
  });

  it("still knows a step's output from other data, in the inbox and in a pipeline that has read it", async () => {
    const { call, host, result } = await upgraded(backendOf);
    const messages = await call("get_inbox");
    expect(messages.filter(({ is_output }) => is_output).map(({ data }) => data.stdout)).toEqual(["news"]);
    await host();
    const [approval] = await call("list_approvals");
    await call("approve", { approval_id: approval.id });
    expect((await result("relay@1")).status).toBe("completed");
    expect((await call("get_transcript", { agent_id: "relay" }))[0].message.is_output).toBe(true);
  });
}

describe("a home of format 1 on SQLite", () => upgradeTests(sqliteBackend));

requires("PostgreSQL", Boolean(postgresPrograms()))("a home of format 1 on PostgreSQL", () => {
  let server;
  beforeAll(async () => {
    server = await startPostgres();
  });
  afterAll(() => server.stop());
  upgradeTests(async (path) => postgresBackend(await format1On(server.url, path), "test"));
});
