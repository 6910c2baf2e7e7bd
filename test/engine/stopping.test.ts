import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import {
  child,
  count,
  delegator,
  fail,
  gate,
  inOrder,
  never,
  range,
  thinker,
  tool,
  use,
  world,
} from "../support/world.ts";

const boss = thinker("boss");
const chain = ({ arg, turn }) =>
  arg === "3" ? never() : turn === 0 ? use(child(`level:${Number(arg) + 1}`)) : "waiting";

async function busyChain(more = {}) {
  const w = await world({ agents: { boss: thinker("level:1", more) }, roles: { level: chain } });
  const started = await w.start("boss");
  await w.until(() => w.model.last("level", 3));
  for (const id of ["boss", "boss.1"]) await w.until(async () => (await w.statuses())[id] === "waiting");
  return { w, started };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0) && !(existsSync("/proc") && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")));
  } catch {
    return false;
  }
}

describe("stopping", () => {
  it("kills a subtree with its model calls, and wakes nobody inside it", async () => {
    const { w, started } = await busyChain();
    const calls = w.model.requests.length;
    await w.call("kill_agent", { agent_id: "boss" });
    expect(await w.result(started)).toMatchObject({ status: "killed", error: "Killed by the owner." });
    await w.idle();
    expect(await w.statuses()).toEqual({ boss: "stopped", "boss.1": "stopped", "boss.1.1": "stopped" });
    expect([w.model.requests.length, w.model.last("level", 3).signal.aborted]).toEqual([calls, true]);
  });

  it("leaves a persistent agent active when it is interrupted, and its one-shots stopped", async () => {
    const { w } = await busyChain();
    await w.call("interrupt_agent", { agent_id: "boss" });
    expect(await w.statuses()).toEqual({ boss: "active", "boss.1": "stopped", "boss.1.1": "stopped" });
  });

  it("ends a killed agent's shell, and what that started", async () => {
    const w = await world({
      agents: { boss },
      roles: { boss: use(tool("bash", { command: "sleep 600 & echo $! > pid; wait" })) },
    });
    await w.start("boss");
    const pid = Number(await w.until(() => w.read("pid")));
    await w.call("kill_agent", { agent_id: "boss" });
    await w.idle();
    await w.until(() => !isAlive(pid));
    expect(await w.log("tool.completed")).toEqual([]);
  });

  it("drops a spawn that was on its way when the kill came", async () => {
    const reply = gate();
    const w = await world({ agents: { boss }, roles: { boss: () => reply } });
    await w.start("boss");
    await w.until(() => w.model.last("boss"));
    const killed = w.call("kill_agent", { agent_id: "boss" });
    reply.open(use(child("leaf")));
    await killed;
    await w.idle();
    expect(await w.statuses()).toEqual({ boss: "stopped" });
  });

  it("ends a pipeline once that kills the agent whose tool it is", async () => {
    const step = { type: "cognitive", config: { prompt: "Go.", system: "[[step]]", tools: ["atn_core"] } };
    const w = await world({
      agents: {
        top: { expose_as_tool: true, steps: [step] },
        caller: thinker("caller", { parent_id: "top", tools: ["pipeline_top"] }),
      },
      roles: {
        caller: use(tool("pipeline_top")),
        step: use(tool("kill_agent", { agent_id: "caller" }), tool("create_agent", { prompt: "Slip through." })),
      },
    });
    await w.run("caller");
    await w.idle();
    expect(await w.statuses()).toEqual({ top: "active", caller: "stopped" });
  });

  it("does not let a finishing run turn a deactivated agent back on", async () => {
    const reply = gate();
    const w = await world({ agents: { boss }, roles: { boss: () => reply } });
    const started = await w.start("boss");
    await w.until(() => w.model.last("boss"));
    await w.call("deactivate_agent", { agent_id: "boss" });
    reply.open("finished");
    expect((await w.result(started)).output.text).toBe("finished");
    await w.restart();
    expect(await w.statuses()).toEqual({ boss: "stopped" });
    await expect(w.start("boss")).rejects.toThrow(/boss is stopped/);
  });

  it("keeps a stopped agent's messages, and reads them by priority once it is activated", async () => {
    const w = await world({ agents: { boss }, roles: { boss: "ok" } });
    expect((await w.send("boss", "PLUM", { priority: "low" })).delivery).toBe("waits");
    await w.call("kill_agent", { agent_id: "boss" });
    await w.send("boss", "PEAR", { priority: "normal" });
    expect((await w.send("boss", "APPLE", { priority: "urgent" })).delivery).toBe("kept");
    await w.call("activate_agent", { agent_id: "boss" });
    await w.idle();
    expect(w.model.requests.map(({ heard }) => heard.match(/APPLE|PEAR|PLUM/g))).toEqual([["APPLE", "PEAR", "PLUM"]]);
  });

  it("takes a failed parent's children with it, and does not start it anew for them", async () => {
    const w = await world({
      agents: { boss },
      roles: {
        boss: inOrder(use(child("leaf")), () => w.until(() => w.model.last("leaf")).then(() => fail(404))),
        leaf: never,
      },
    });
    await w.run("boss");
    await w.idle();
    expect(await w.statuses()).toEqual({ boss: "error", "boss.1": "stopped" });
    expect(await w.history("boss")).toHaveLength(1);
  });

  it("lets an agent manage only what is beneath it, and remove only its own children", async () => {
    const on = (name, agent_id) => tool(name, { agent_id });
    const rebel = use(
      on("kill_agent", "boss"),
      on("remove_agent", "boss.1"),
      on("kill_agent", "other"),
      on("await_agent", "other"),
      on("get_agent", "other"),
    );
    const w = await world({
      agents: { boss: thinker("boss", { tools: ["atn_full"] }), other: thinker("other") },
      roles: {
        boss: delegator([child("rebel", { tools: ["atn_full"] })], ["gave up"]),
        rebel: inOrder(rebel, "gave up"),
      },
    });
    await w.run("boss");
    expect(
      w.model
        .last("rebel")
        .messages.filter(({ role }) => role === "tool")
        .map(({ isError }) => isError),
    ).toEqual([true, true, true, true, false]);
  });

  it("removes a subtree with its files, but a protected agent only by force", async () => {
    const { w } = await busyChain({ protected: true });
    await expect(w.call("remove_agent", { agent_id: "boss" })).rejects.toThrow(/protected/);
    expect((await w.statuses()).boss).toBe("waiting");
    await w.call("remove_agent", { agent_id: "boss", force: true });
    expect([await w.statuses(), existsSync(join(w.home, "agents", "boss"))]).toEqual([{}, false]);
  });

  it("never gives a removed child's id to another", async () => {
    const w = await world({
      agents: { boss },
      roles: {
        boss: ({ messages }) => (/Begin\.\n<\/message>$/.test(messages.at(-1).text) ? use(child("leaf")) : "ok"),
        leaf: "ok",
      },
    });
    await w.run("boss");
    await w.call("remove_agent", { agent_id: "boss.1" });
    await w.run("boss");
    expect(Object.keys(await w.statuses())).toEqual(["boss", "boss.2"]);
  });
});

describe("runaways", () => {
  it("restarts a failing agent with back-off, a bounded number of times, before its parent is told", async () => {
    const clock = manualClock();
    const times = [];
    const w = await world({
      clock,
      agents: { boss },
      roles: {
        boss: delegator([child("leaf", { restart: { max: 3 } })], ["BROKEN"]),
        leaf: () => times.push(clock.now()) && fail(404, "BROKEN"),
      },
    });
    const started = await w.start("boss");
    await w.advance(20_000);
    await w.result(started);
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    expect(gaps.map((gap, index) => gap >= 500 * 2 ** index && gap <= 1000 * 2 ** index)).toEqual([true, true, true]);
    expect([count(w.model.last("boss").heard, "BROKEN"), (await w.history("boss.1")).length]).toEqual([1, 1]);
  });

  it("times out a child that hangs, and tells its parent", async () => {
    const w = await world({
      clock: manualClock(),
      agents: { boss },
      roles: { boss: delegator([child("leaf", { timeout: "30s" })], ["Timed out"]), leaf: never },
    });
    const started = await w.start("boss");
    await w.advance(30_000);
    expect((await w.result(started)).output.text).toBe("done");
  });

  it("stops a fan-out at agents_per_run, alerts the owner once, and counts afresh in the next run", async () => {
    const breeder = ({ messages }) =>
      /(Begin|part)\.\n<\/message>$/.test(messages.at(-1).text) ? use(...range(3).map(() => child("breeder"))) : "done";
    const w = await world({
      agents: { boss: thinker("breeder") },
      roles: { breeder },
      config: { limits: { agents_per_run: 10 } },
    });
    await w.run("boss");
    expect(Object.keys(await w.statuses())).toHaveLength(11);
    expect((await w.call("get_inbox")).map(({ content }) => content)).toEqual([
      expect.stringContaining("agents_per_run"),
    ]);
    await w.run("boss");
    expect(Object.keys(await w.statuses())).toHaveLength(21);
  });

  it("stops a chain at the limit on depth", async () => {
    const w = await world({
      agents: { boss },
      roles: { boss: inOrder(use(child("boss")), "done") },
      config: { limits: { depth: 3 } },
    });
    await w.run("boss");
    expect(Object.keys(await w.statuses())).toEqual(["boss", "boss.1", "boss.1.1"]);
  });

  it("stops two agents that thank each other for ever", async () => {
    const player = ({ messages, arg, turn }) =>
      messages.at(-1).role === "user"
        ? use(tool("post_message", { target: arg, content: `thanks ${turn}`, priority: "high" }))
        : "sent";
    const w = await world({
      agents: { ping: thinker("player:pong"), pong: thinker("player:ping") },
      roles: { player },
      config: { limits: { hops: 6 } },
    });
    await w.run("ping");
    await w.idle();
    expect((await w.log("message.posted")).filter(({ data }) => data.preview.startsWith("thanks"))).toHaveLength(6);
    expect(JSON.stringify(await w.call("get_inbox"))).toMatch(/limits\.hops/);
  });

  it("tells a model that repeats a call to no effect, and ends it at max_turns", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { max_turns: 5 }) },
      roles: { boss: use(tool("read_file", { path: "missing" })) },
    });
    expect((await w.run("boss")).error).toMatch(/5 model calls in a row \(max_turns\)/);
    expect(w.model.requests.map(({ heard }) => count(heard, "repeating yourself"))).toEqual([0, 0, 0, 1, 1]);
  });
});
