import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { child, count, delegator, fail, gate, never, thinker, tool, use, world } from "../support/world.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const job = (schedule, more = {}) => thinker("job", { tools: [], conversation: "fresh", schedule, ...more });
const startTimes = async (w, id = "job") =>
  (await w.history(id)).map(({ created_at }) => created_at.slice(5, 16)).reverse();
const ticking = (start, options) => world({ clock: manualClock(start), roles: { job: "ok" }, ...options });

describe("a schedule", () => {
  it("first fires one interval after loading, and keeps its beat across a restart", async () => {
    const w = await ticking("2030-01-07T12:00Z", { agents: { job: job("5m") } });
    await w.advance(7 * MINUTE);
    await w.restart();
    await w.advance(9 * MINUTE);
    expect(await startTimes(w)).toEqual(["01-07T12:05", "01-07T12:10", "01-07T12:15"]);
  });

  it.each([
    ["go forward", "2030-03-30T12:00Z", "03-31", "04-01T00:30"],
    ["go back", "2030-10-26T12:00Z", "10-27", "10-28T01:30"],
  ])("fires once in the night when the clocks %s", async (_, start, night, next) => {
    const w = await ticking(start, { agents: { job: job({ cron: "30 2 * * *", timezone: "Europe/Berlin" }) } });
    await w.advance(40 * HOUR);
    expect(await startTimes(w)).toEqual([expect.stringContaining(night), next]);
  });

  it("makes one run of those that were missed", async () => {
    const clock = manualClock();
    const w = await world({ clock, agents: { job: job("5m") }, roles: { job: "ok" } });
    await w.atn.close();
    clock.skip(24 * HOUR);
    await w.open();
    await w.advance(6 * MINUTE);
    expect(await startTimes(w)).toEqual(["01-08T12:00", "01-08T12:05"]);
  });

  it("does not pile runs up behind a slow one", async () => {
    const go = gate();
    const w = await ticking(undefined, {
      agents: { job: job("1m") },
      roles: { job: () => go },
      provider: { silence_timeout: "1h" },
    });
    await w.advance(10 * MINUTE + 1);
    go.open("ok");
    await w.idle();
    expect(await w.history("job")).toHaveLength(1);
  });

  it("goes on after a failure, and tells the parent only of changes", async () => {
    const replies = [fail(404, "BROKEN"), fail(404, "BROKEN"), "same", "same", "new"];
    const w = await ticking(undefined, { agents: { job: job("1m") }, roles: { job: () => replies.shift() } });
    await w.advance(5 * MINUTE);
    await w.idle();
    expect((await w.call("get_inbox")).map(({ data }) => data.result_preview ?? data.type).reverse()).toEqual([
      "child_error",
      "child_recovered",
      "new",
    ]);
    expect(await w.call("get_inbox", { cleared: true })).toMatchObject([{ data: { result_preview: "same" } }]);
  });

  it("is fired only by a daemon, and not while its agent is off", async () => {
    const w = await ticking(undefined, { agents: { job: job("1m") }, daemon: false });
    await w.advance(5 * MINUTE);
    await w.call("deactivate_agent", { agent_id: "job" });
    await w.restart({ daemon: true });
    await w.advance(5 * MINUTE);
    await w.call("activate_agent", { agent_id: "job" });
    await w.advance(MINUTE);
    expect(await startTimes(w)).toEqual(["01-07T12:11"]);
  });

  it("ends with the first success under self_deactivate, and the parent is told", async () => {
    const w = await ticking(undefined, {
      agents: { job: job("1m", { heartbeat: { on_complete: "self_deactivate" } }) },
    });
    await w.advance(4 * MINUTE);
    expect([await w.statuses(), (await w.history("job")).length, (await w.call("get_inbox")).length]).toEqual([
      { job: "stopped" },
      1,
      1,
    ]);
  });
});

describe("a heartbeat", () => {
  it("calls no model while its agent is idle, and leaves only its newest with the parent", async () => {
    const w = await ticking(undefined, {
      agents: { boss: thinker("boss"), watch: thinker("job", { parent_id: "boss", heartbeat: "5m" }) },
      roles: { boss: "ok" },
    });
    await w.advance(8 * HOUR);
    expect([w.model.requests, (await w.log("heartbeat.sent")).length]).toEqual([[], 96]);
    await w.run("boss");
    expect(count(w.model.last("boss").heard, 'type="heartbeat"')).toBe(1);
  });

  async function checkIns(wake, leaf, hours, more = {}) {
    const clock = manualClock();
    const began = clock.now();
    const minutes = [];
    const boss = (request) => {
      if (/check-in/.test(request.messages.at(-1).text)) minutes.push((clock.now() - began) / MINUTE - 2);
      return delegator([child("leaf", { max_turns: 500 })], ["RESULT"])(request);
    };
    const w = await world({
      clock,
      agents: { boss: thinker("boss", { heartbeat: { interval: "5m", wake }, ...more }) },
      roles: { boss, leaf: (request) => leaf(clock, request) },
      provider: { silence_timeout: "1d" },
    });
    await w.advance(2 * MINUTE);
    await w.start("boss");
    await w.advance(hours * HOUR);
    return minutes;
  }

  it("has a waiting parent check in before its prompt cache expires, and ever more rarely on a silent child", async () => {
    expect(await checkIns("busy", never, 2)).toEqual([4, 20, 84]);
    expect(await checkIns("never", never, 1)).toEqual([]);
  });

  it("has it check in at each interval on a child that is at work", async () => {
    const slow = (clock, { turn }) =>
      new Promise((done) => clock.after(3 * MINUTE, () => done(use(tool("get_agent", { agent_id: `x${turn}` })))));
    expect(await checkIns("busy", slow, 0.25)).toEqual([4, 8, 12]);
  });

  it.each(["busy", "always"])("with wake: %s calls no model while the only child waits for the owner", async (wake) => {
    expect(await checkIns(wake, () => use(tool("get_snapshot")), 1, { approve: ["get_snapshot"] })).toEqual([]);
  });

  it("with wake: always starts an idle agent at each tick", async () => {
    const w = await ticking(undefined, {
      agents: { job: job(undefined, { heartbeat: { interval: "5m", wake: "always" } }) },
    });
    await w.advance(11 * MINUTE);
    expect(await startTimes(w)).toEqual(["01-07T12:05", "01-07T12:10"]);
  });
});
