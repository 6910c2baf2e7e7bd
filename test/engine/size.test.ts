import { statSync } from "node:fs";
import { describe, expect, inject, it } from "vitest";
import { killAgent, removeAgent } from "../../src/operations/supervision.ts";
import * as agents from "../../src/store/agents.ts";
import { createStore } from "../../src/store/store.ts";
import { define } from "../../src/supervisor/define.ts";
import { manualClock } from "../support/clock.ts";
import { never, range, script, thinker, world } from "../support/world.ts";

const MIB = 1024 * 1024;
const quietly = { priority: "normal" };

describe("large messages", () => {
  it("keep their place among the calls that a program makes without waiting", async () => {
    const w = await world({ agents: { job: thinker("job") }, roles: { job: never } });
    const [large, small, run, { interrupted }] = await Promise.all([
      w.send("job", "x".repeat(MIB), quietly),
      w.send("job", "Small.", quietly),
      w.start("job"),
      w.call("interrupt_agent", { agent_id: "job" }),
    ]);
    expect([large.message_id, small.message_id, interrupted]).toEqual([1, 2, [run.execution_id]]);
  });

  it("are read by a pipeline a batch at a time, whole, and none is marked as read unseen", async () => {
    const w = await world({ agents: { job: { steps: [script('tr -d x < "$ATN_INBOX_TEXT" | tr -d "\\n"')] } } });
    for (const n of range(3)) await w.send("job", `${"x".repeat(12 * MIB)}(${n})`, quietly);
    const feedSize = async () => JSON.stringify(await w.call("get_feed", { agent_id: "job" })).length;
    expect(await feedSize()).toBeLessThan(100_000);
    expect([(await w.run("job", "")).output.stdout, (await w.call("get_agent", { agent_id: "job" })).unread]).toEqual([
      "(1)(2)",
      1,
    ]);
    expect((await w.run("job", "")).output.stdout).toBe("(3)");
    expect(await feedSize()).toBeLessThan(100_000);
    const page = await w.call("get_transcript", { agent_id: "job", after: 0 });
    expect(page.flatMap(({ message }) => message?.content.slice(12 * MIB) || [])).toEqual(["(1)", "(2)"]);
  });

  it("keep their data and the pipeline's prompt in the transcript, and are cut in the feed", async () => {
    const w = await world({ agents: { job: { prompt: "Count.", steps: [script("true")] } } });
    const data = { log: "x".repeat(MIB) };
    await w.call("trigger_run", { agent_id: "job", data });
    await w.idle();
    const [{ message }] = await w.call("get_transcript", { agent_id: "job", after: 0 });
    expect(message).toMatchObject({ content: "Count.", data });
    const [shown] = (await w.call("get_feed", { agent_id: "job" })).entries;
    expect(shown.message.data).toBe(`${JSON.stringify(data).slice(0, 20_000)}\n[Cut from ${MIB + 10} characters.]`);
  });
});

// Each post counts the inbox, so filling one is slow on PostgreSQL. The rule is the same.
describe.skipIf(inject("postgres"))("on one machine", () => {
  it("a full inbox refuses more, alerts the owner once, and is drained by the owner's run", async () => {
    const w = await world({ agents: { job: { steps: [script("true")] } } });
    for (const _ of range(11)) await w.send("job", "x".repeat(24 * MIB), quietly);
    await expect(w.send("job", "More.", quietly)).rejects.toThrow(/inbox of job is full/);
    expect((await w.call("get_inbox")).map(({ content }) => content)).toEqual([
      expect.stringMatching(/job is full.*atn run job/),
    ]);
    await w.run("job", "");
    await w.send("job", "More.", quietly);

    await w.call("remove_agent", { agent_id: "job" });
    await w.restart();
    expect(statSync(`${w.home}/atn.db`).size).toBeLessThan(MIB);
  });
});

describe("a large tree", () => {
  async function crowd(options) {
    const w = await world({
      agents: { boss: thinker("boss"), other: thinker("boss") },
      roles: { boss: "ok", other: "ok" },
      ...options,
    });
    await Promise.all(
      range(300).map(() =>
        w.call("create_agent", { parent_id: "boss", prompt: "Go.", tools: [], notify_parent: false }),
      ),
    );
    await w.idle();
    return w;
  }

  it("is removed in several transactions, and is gone when the call returns", async () => {
    const w = await crowd({});
    const removing = w.call("remove_agent", { agent_id: "boss" });
    expect(Object.keys(await w.statuses()).length).toBeGreaterThan(1);
    expect([(await removing).removed, await w.statuses()]).toEqual([301, { other: "active" }]);
  });

  it("is removed to the end by the next host, if the first is killed on the way", async () => {
    const w = await crowd({ clock: manualClock() });
    w.call("remove_agent", { agent_id: "boss" }).catch(() => {});
    await w.until(async () => (await w.statuses()).boss === "stopped");
    await w.crash();
    await w.advance(5000);
    expect(await w.statuses()).toEqual({ other: "active" });
  });

  describe("of finished one-shots", () => {
    const stopped = async (w) => (await w.call("get_status", {})).agents.stopped ?? 0;

    const clock = manualClock();
    const storeOf = (w) => createStore(w.backend, { clock, config: { limits: { depth: 2 } } } as any);

    async function finished(count = 5500) {
      const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: "ok" }, clock });
      await storeOf(w).transact(async (tx) => {
        for (const n of range(count)) {
          await define(tx, `boss.${n}`, "boss", { prompt: "Go." }, { one_shot: true });
          await agents.update(tx, `boss.${n}`, { idle: "completed", status: "completed" });
        }
      });
      return w;
    }

    it("is all stopped when a kill returns", async () => {
      const w = await finished();
      expect([(await w.call("kill_agent", { agent_id: "boss" })).stopped, await stopped(w)]).toEqual([5501, 5501]);
    });

    async function halfKilled() {
      const w = await finished();
      await storeOf(w).transact((tx) => killAgent.run(tx, { id: "user" }, { agent_id: "boss" }));
      expect(await stopped(w)).toBe(1);
      return w;
    }

    it.each(["boss", "boss.5000"])("is all stopped but for %s, which is activated on the way", async (agent_id) => {
      const w = await halfKilled();
      await w.call("activate_agent", { agent_id });
      await w.advance(5000);
      expect([(await w.call("get_agent", { agent_id })).status, await stopped(w)]).toEqual(["active", 5500]);
    });

    it("keeps a message for one that the kill has not reached yet", async () => {
      const w = await halfKilled();
      expect(await w.call("send_message", { agent_id: "boss.5000", content: "More." })).toMatchObject({
        delivery: "kept",
      });
    });

    it("is removed to the end, though it is activated on the way", async () => {
      const w = await finished(300);
      await storeOf(w).transact((tx) => removeAgent.run(tx, { id: "user" }, { agent_id: "boss", force: false }));
      await w.call("activate_agent", { agent_id: "boss" });
      await w.advance(5000);
      expect(await w.statuses()).toEqual({});
    });

    it("is stopped to the end by the next host, if the first is killed on the way", async () => {
      const w = await halfKilled();
      await w.crash();
      await w.advance(5000);
      expect(await stopped(w)).toBe(5501);
    });
  });
});

it("an agent with a schedule begins each run with a short thread, and prune takes what was summarised", async () => {
  const clock = manualClock();
  const w = await world({
    clock,
    agents: { job: thinker("job", { schedule: "300d" }) },
    roles: { job: "word ".repeat(1500) },
  });
  for (const n of range(30)) await w.run("job", `Run ${n}.`);
  expect(Math.max(...(await w.log("model.completed")).map(({ data }) => data.tokens.input))).toBeLessThan(20_000);
  const seen = w.model.last("job").messages;
  clock.skip(1000);
  expect((await w.call("prune", { older_than: "1ms" })).executions).toBeGreaterThan(15);
  await w.restart();
  await w.run("job");
  expect(w.model.last("job").messages.slice(0, seen.length)).toEqual(seen);
});
