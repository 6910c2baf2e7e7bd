import { expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { fail, never, thinker, world } from "../support/world.ts";

/** Agents `a` and `b`, on a model that takes as many seconds as its reply says. */
async function pair(roles, config = {}) {
  const clock = manualClock();
  const took = (seconds) => () => new Promise((resolve) => clock.after(seconds * 1000, () => resolve("Done.")));
  const w = await world({ clock, config, agents: { a: thinker("a"), b: thinker("b") }, roles: roles(took) });
  /** Its spans of a second or more, as in "slot 3". */
  async function spans(id) {
    const { now, executions } = await w.call("get_timeline", { execution_id: id });
    const [{ spans, ended_at }] = executions;
    return spans.flatMap(({ state, reason, from }, index) => {
      const seconds = Math.floor((Date.parse(spans[index + 1]?.from ?? ended_at ?? now) - Date.parse(from)) / 1000);
      return seconds ? [`${reason ?? state} ${seconds}`] : [];
    });
  }
  async function startBoth() {
    await w.start("a");
    await w.until(() => w.model.last("a"));
    const second = await w.start("b");
    await w.until(async () => (await w.log("execution.started")).length === 2);
    return second;
  }
  return { w, clock, spans, startBoth };
}

const ONE_SLOT = { providers: { main: { max_concurrent: 1, prices: { input: 3, output: 15 } } } };

it("shows a wait for a slot while it lasts, during the call that follows, and afterwards", async () => {
  const { w, spans, startBoth } = await pair((took) => ({ a: took(8), b: took(3) }), ONE_SLOT);
  const second = await startBoth();
  await w.advance(5000);
  expect([await spans("a@1"), await spans("b@1")]).toEqual([["running 5"], ["model 5"]]);
  await w.advance(3000);
  await w.advance(2000);
  expect(await spans("b@1")).toEqual(["model 8", "running 2"]);
  await w.advance(1000);
  await w.result(second);
  expect(await spans("b@1")).toEqual(["slot 8", "running 3"]);
  expect((await w.log("model.completed")).map(({ data }) => data.delay)).toEqual([
    undefined,
    { reason: "slot", ms: 8000 },
  ]);
});

it("shows a wait for room in a budget", async () => {
  const config = { budgets: { tokens: { limit: 12_000, period: "daily" } } };
  const { w, spans, startBoth } = await pair((took) => ({ a: took(8), b: took(3) }), config);
  const second = await startBoth();
  await w.advance(8000);
  await w.advance(3000);
  await w.result(second);
  expect(await spans("b@1")).toEqual(["budget 8", "running 3"]);
});

it("shows the pause that a provider asked for", async () => {
  let calls = 0;
  const { w, spans } = await pair((took) => ({ a: () => (calls++ ? took(2)() : fail(429, "No.", 7)) }));
  const started = await w.start("a");
  await w.advance(7250);
  await w.advance(2000);
  await w.result(started);
  expect(await spans("a@1")).toEqual(["provider 7", "running 2"]);
});

it("tells an execution that was killed in a call from one that never had a slot", async () => {
  const { w, spans, startBoth } = await pair(() => ({ a: never, b: never }), ONE_SLOT);
  await startBoth();
  await w.advance(5000);
  for (const agent_id of ["b", "a"]) await w.call("kill_agent", { agent_id });
  expect([await spans("a@1"), await spans("b@1")]).toEqual([["running 5"], ["model 5"]]);
});

it("does not count the time after a crash as running", async () => {
  let calls = 0;
  const { w, clock, spans } = await pair((took) => ({ a: () => (calls++ ? took(2) : never)() }));
  const started = await w.start("a");
  await w.until(() => calls);
  w.backend.cut();
  clock.skip(60_000);
  await w.crash();
  await w.advance(2000);
  await w.result(started);
  expect(await spans("a@1")).toEqual(["host 60", "running 2"]);
});

it("records no time below zero when the clock is put back during a call", async () => {
  const { w, clock, startBoth } = await pair((took) => ({ a: took(3), b: never }), ONE_SLOT);
  const second = await startBoth();
  clock.jump(-3_600_000);
  await w.advance(3000);
  clock.jump(-3_600_000);
  await w.call("kill_agent", { agent_id: "b" });
  await w.result(second);
  const ends = (await w.log()).filter(({ data }) => "duration_ms" in data);
  expect(ends.map(({ type, data }) => [type, data.duration_ms, data.call_ms])).toEqual([
    ["model.completed", 0, undefined],
    ["execution.completed", 0, undefined],
    ["execution.killed", 0, 0],
  ]);
});
