import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseConfig } from "../src/definitions/config.ts";
import { resultOf } from "../src/runtime/client.ts";
import { openRuntime } from "../src/runtime/runtime.ts";
import { localDispatcher } from "../src/store/dispatcher.ts";
import { openSqlite } from "../src/store/sqlite.ts";
import { scriptedModel } from "../src/testing/index.ts";
import { manualClock } from "./support/clock.ts";
import { gate, put, tempFolder } from "./support/world.ts";

/** An agent in mid-call. `reply.open` lets its model answer. */
async function midCall() {
  const [home, clock, asked, reply, fault] = [tempFolder(), manualClock(), gate(), gate(), gate()];
  const path = join(home, "atn.db");
  const database = await openSqlite(path, { busyMs: 1 });
  const model = scriptedModel(() => asked.open() ?? reply);
  const atn = await openRuntime({
    ...{ home, clock, env: {}, agents: [{ id: "boss", tools: [] }], models: { model } },
    settings: parseConfig({ providers: { model: {} } }, {}),
    backend: { database, dispatcher: localDispatcher() },
  });
  onTestFinished(atn.close);
  await atn.host({ daemon: true, canAsk: () => true, onFault: fault.open });
  const started = await atn.call("start_run", { agent_id: "boss", message: "Begin." });
  await asked;
  const send = (content) => atn.call("send_message", { agent_id: "boss", content });
  const finish = () => clock.advance(5000).then(() => resultOf(atn, started));
  return { atn, path, database, model, reply, fault, send, finish };
}

describe("a fault of the machine", () => {
  it("a locked database acknowledges nothing, and the reply in hand is stored once it is free", async () => {
    const { atn, path, model, reply, fault, send, finish } = await midCall();
    const other = new DatabaseSync(path);
    other.exec("begin immediate");
    await expect(send("REFUSED")).rejects.toThrow(/Cannot use the database .* locked/);
    await expect(atn.checkHealth()).rejects.toThrow(/locked/);
    reply.open("ANSWER");
    expect((await fault).code).toBe("unavailable");
    other.close();
    await atn.checkHealth();
    expect([(await finish()).output.text, model.requests.length]).toEqual(["ANSWER", 1]);
  });

  it("a full disk acknowledges nothing, and work goes on when there is room", async () => {
    const { database, model, reply, fault, send, finish } = await midCall();
    const limit = (pages) => database.transact((tx) => tx.all(`pragma max_page_count = ${pages}`));
    await limit(1);
    await expect(send("REFUSED ".repeat(5000))).rejects.toThrow(/full.*Free some space/);
    reply.open("ANSWER ".repeat(2000));
    await fault;
    await limit(1_000_000);
    expect((await finish()).status).toBe("completed");
    expect(model.requests.at(-1).heard).not.toMatch(/REFUSED/);
  });

  it("a database from a newer ATN, or a file that is none, is refused untouched", async () => {
    const [newer, junk] = ["newer.db", "junk.db"].map((name) => join(tempFolder(), name));
    const db = new DatabaseSync(newer);
    db.exec("create table migrations (version integer); insert into migrations values (999)");
    db.close();
    put(junk, "Not a database. ".repeat(100));
    const before = [newer, junk].map((path) => readFileSync(path));
    await expect(openSqlite(newer)).rejects.toThrow(/from a newer ATN.*Upgrade/);
    await expect(openSqlite(junk)).rejects.toThrow(/not a database.*atn restore PATH/);
    expect([newer, junk].map((path) => readFileSync(path))).toEqual(before);
  });
});
