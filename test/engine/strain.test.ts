import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { child, fail, gate, inOrder, never, range, thinker, tool, use, world } from "../support/world.ts";

const both = thinker("boss", { provider: ["main", "spare"] });
const providers = (w) => w.model.requests.map(({ provider }) => provider);

async function strained(options) {
  const clock = manualClock();
  const began = clock.now();
  const times = [];
  const timed = Object.entries(options.roles).map(([role, play]: any) => [
    role,
    (request) =>
      times.push({ role, at: clock.now() - began }) &&
      (typeof play === "function" ? play(request, clock.now() - began) : play),
  ]);
  return Object.assign(
    await world({ agents: { boss: thinker("boss") }, ...options, clock, roles: Object.fromEntries(timed) }),
    { times },
  );
}

describe("providers under strain", () => {
  it("rides out minutes of outage on the last provider", async () => {
    const w = await strained({ roles: { boss: (_, at) => (at < 240_000 ? fail(529, "Overloaded") : "ok") } });
    const started = await w.start("boss");
    await w.advance(280_000);
    expect((await w.result(started)).output.text).toBe("ok");
    expect(w.times.length).toBeLessThan(25);
  });

  it("gives up in the end, and says what happened", async () => {
    const w = await strained({ roles: { boss: fail(503, "Down") } });
    const started = await w.start("boss");
    await w.advance(400_000);
    expect((await w.result(started)).error).toMatch(/main.*Down.*\(\d+ attempts\)/);
  });

  it("does not let siblings retry in step", async () => {
    const w = await strained({
      roles: {
        boss: inOrder(use(...range(5).map(() => child("leaf"))), "waiting"),
        leaf: (_, at) => (at ? "ok" : fail(529)),
      },
    });
    await w.start("boss");
    await w.advance(1000);
    expect(new Set(w.times.filter(({ role, at }) => role === "leaf" && at).map(({ at }) => at)).size).toBe(5);
  });

  it("falls back after three attempts, in mid-conversation, and returns when the first has recovered", async () => {
    const boss = ({ provider, turn }, at) => {
      if (provider === "main" && turn > 0 && at < 20_000) return fail(529);
      return turn === 0 ? use(tool("get_snapshot")) : "ok";
    };
    const w = await strained({ agents: { boss: both }, roles: { boss } });
    await w.start("boss");
    await w.advance(15_000);
    await w.run("boss");
    await w.advance(60_000);
    await w.run("boss");
    expect(providers(w)).toEqual(["main", "main", "main", "main", "spare", "spare", "main"]);
  });

  it.each([
    ["goes straight to the next provider with a refused key", 401, ["main", "spare"]],
    ["neither retries an unknown model nor passes it on", 404, ["main"]],
    ["repairs a bad request, and does not pass it on", 400, ["main", "main", "main"]],
  ])("%s", async (_, status, expected) => {
    const w = await world({
      agents: { boss: both },
      roles: { boss: ({ provider }) => (provider === "main" ? fail(status) : "ok") },
    });
    await w.run("boss");
    expect(providers(w)).toEqual(expected);
  });

  it("pauses every agent on a provider for Retry-After, and says why", async () => {
    const w = await strained({
      agents: { boss: thinker("boss"), other: thinker("other") },
      roles: { boss: (_, at) => (at ? "ok" : fail(429, "Slow down", 20)), other: "ok" },
    });
    const events = w.atn.events()[Symbol.asyncIterator]();
    const paused = (async () => {
      for (;;) {
        const { value } = await events.next();
        if (value.type === "model.paused" && value.agent_id === "other") return value.data.reason;
      }
    })();
    await w.start("boss");
    await w.quiet();
    await w.start("other");
    await w.advance(21_000);
    expect(w.times.slice(1).map(({ at }) => at >= 20_000)).toEqual([true, true]);
    expect(await paused).toBe("main asked for a pause");
  });

  it("does not wait out a long pause while another provider is free", async () => {
    const w = await strained({
      agents: { boss: both },
      roles: { boss: ({ provider }) => (provider === "main" ? fail(429, "Slow down", 600) : "ok") },
    });
    await w.start("boss");
    await w.advance(1000);
    expect(providers(w)).toEqual(["main", "spare"]);
  });

  it.each([
    ["is down too", fail(503)],
    ["asks for a long pause", fail(429, "Slow down", 3000)],
  ])("goes back to the first provider within a call, when the next %s", async (_, trouble) => {
    const boss = ({ provider }, at) => (provider === "spare" ? trouble : at < 20_000 ? fail(529) : "ok");
    const w = await strained({ agents: { boss: both }, roles: { boss } });
    await w.start("boss");
    await w.advance(100_000);
    expect((await w.history("boss"))[0].status).toBe("completed");
  });

  it("gives way within 15 seconds to a provider that keeps asking for short pauses", async () => {
    const boss = ({ provider }) => (provider === "main" ? fail(503, "Busy", 9) : "ok");
    const w = await strained({ agents: { boss: both }, roles: { boss } });
    await w.start("boss");
    await w.advance(15_000);
    expect(providers(w)).toEqual(["main", "main", "spare"]);
  });

  it("does not read another batch of messages for each attempt", async () => {
    const w = await strained({ provider: { context_window: 16_000 }, roles: { boss: fail(529) } });
    for (const _ of range(30)) await w.send("boss", "word ".repeat(400), { priority: "normal" });
    await w.start("boss");
    await w.advance(10_000);
    expect(w.model.last("boss").heard).toBe(w.model.requests[0].heard);
  });

  it("asks again when a call has been silent for too long", async () => {
    const w = await strained({
      roles: { boss: (_, at) => (at ? "ok" : never()) },
      provider: { silence_timeout: "90s" },
    });
    const started = await w.start("boss");
    await w.advance(89_000);
    expect(w.times).toHaveLength(1);
    await w.advance(2000);
    expect((await w.result(started)).output.text).toBe("ok");
    expect((await w.log("model.retried"))[0].data.error).toMatch(/sent nothing for 90 s/);
  });

  it("keeps within max_concurrent, and does not let a large tree hold up a small one", async () => {
    const [first, rest] = [gate(), gate()];
    const w = await world({
      agents: { boss: thinker("boss"), small: thinker("small") },
      roles: {
        boss: inOrder(use(...range(12).map(() => child("leaf"))), "waiting"),
        leaf: () => (w.model.of("leaf").length <= 2 ? first : rest),
        small: () => rest,
      },
      provider: { max_concurrent: 2 },
    });
    const inLine = new Set();
    const allInLine = (async () => {
      for await (const { type, agent_id } of w.atn.events()) {
        if (type === "model.paused" && inLine.add(agent_id).has("small")) return;
      }
    })();
    await w.start("boss");
    await w.until(() => w.model.of("leaf").length === 2 && inLine.size >= 10);
    await w.start("small");
    await allInLine;
    expect(w.model.of("leaf")).toHaveLength(2);

    // Two slots come free, and whoever takes them keeps them.
    first.open("ok");
    await w.until(() => w.model.of("leaf").length + w.model.of("small").length === 4);
    expect(w.model.of("small")).toHaveLength(1);
    rest.open("ok");
    await w.idle();
  });
});
