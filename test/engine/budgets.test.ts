import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { child, count, inOrder, never, range, thinker, tool, use, world } from "../support/world.ts";

const busywork = ({ turn }, more = {}) => ({ ...use(tool("read_file", { path: `missing-${turn}` })), ...more });
const spent = async (w, agent_id?) => (await w.call("get_usage", { agent_id })).total;
const ONE_PER_TOKEN = { prices: { input: 1_000_000, output: 1_000_000 } };

describe("budgets", () => {
  it("holds twenty parallel children to their parent's budget, and lets them use most of it", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { budgets: { tokens: 300_000 } }) },
      roles: {
        boss: inOrder(use(...range(20).map(() => child("spender"))), "waiting"),
        spender: (r) => busywork(r, { usage: { output: 3000 } }),
      },
    });
    expect((await w.run("boss")).error).toMatch(/Out of budget: boss's budget of 300,000 tokens per execution/);
    await w.idle();
    const { total_tokens } = await spent(w);
    expect([total_tokens <= 300_000, total_tokens > 240_000]).toEqual([true, true]);
  });

  it("shrinks the output cap to what is left", async () => {
    const w = await world({
      agents: { boss: thinker("boss", { tools: [], budgets: { tokens: 2000 } }) },
      roles: { boss: "ok" },
    });
    await w.run("boss");
    expect(w.model.last("boss").maxTokens).toBeLessThan(1700);
  });

  it("makes a call that only lacks room because of others wait for them, in order", async () => {
    let [inFlight, most] = [0, 0];
    // Siblings read their surroundings side by side, so they may reach the line in any order.
    const inLine = new Set();
    const leaf = async () => {
      most = Math.max(most, ++inFlight);
      await w.until(() => w.model.of("leaf").length >= 2 && inLine.size >= 3);
      await w.quiet();
      inFlight--;
      return "RESULT";
    };
    const w = await world({
      agents: { boss: thinker("boss", { max_tokens: 1000, budgets: { tokens: 200_000 } }) },
      roles: {
        boss: inOrder(use(...range(5).map((n) => child(`leaf:${n}`, { max_tokens: 70_000 }))), "waiting"),
        leaf,
      },
    });
    void (async () => {
      for await (const { type, agent_id } of w.atn.events()) {
        if (type === "model.paused" && agent_id !== "boss" && inLine.add(agent_id).size === 3) return;
      }
    })();
    await w.run("boss");
    const called = w.model.of("leaf").map(({ arg }) => `boss.${arg}`);
    expect([most, called.slice(2)]).toEqual([2, [...inLine]]);
    expect(Object.values(await w.statuses())).not.toContain("error");
  });

  it("keeps a budget for a period across executions and restarts, and opens it again with the next period", async () => {
    const clock = manualClock();
    const w = await world({
      clock,
      agents: {
        boss: thinker("boss", {
          tools: [],
          max_tokens: 100,
          budgets: { tokens: { limit: 1500, period: "daily" } },
          conversation: "fresh",
        }),
      },
      roles: { boss: { text: "ok", usage: { input: 400, output: 100 } } },
    });
    const statuses = async (n) => {
      const all = [];
      for (const _ of range(n)) all.push((await w.run("boss")).status);
      return all;
    };
    expect(await statuses(2)).toEqual(["completed", "completed"]);
    await w.restart();
    expect(await statuses(2)).toContain("failed");
    clock.skip(86_400_000);
    expect(await statuses(1)).toEqual(["completed"]);
  });

  it("holds everything to the owner's budget, which is $50 a day unless set", async () => {
    const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: "ok" }, provider: ONE_PER_TOKEN });
    expect((await w.run("boss")).error).toMatch(/the owner's daily budget of \$50\.00/);
    expect([w.model.requests, (await w.log("budget.exceeded")).length]).toEqual([[], 1]);
  });

  it("counts a provider's budget against that provider only, and does not fall back when it is spent", async () => {
    const w = await world({
      agents: {
        a: thinker("boss", { budgets: { spare: 10 } }),
        b: thinker("boss", { provider: ["main", "spare"], budgets: { main: 10 } }),
      },
      roles: { boss: "ok" },
    });
    expect([(await w.run("a")).status, (await w.run("b")).error]).toEqual([
      "completed",
      expect.stringMatching(/10 main tokens/),
    ]);
  });

  it("charges a reply without usage by estimate", async () => {
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: { boss: { text: "word ".repeat(600), usage: false } },
    });
    const { usage } = await w.run("boss");
    expect([usage.input_tokens > 1000, usage.output_tokens >= 1000, usage.cost_usd > 0]).toEqual([true, true, true]);
  });

  it("counts cached input once, at its own price", async () => {
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: { boss: { text: "ok", usage: { input: 1000, cache_read: 900, output: 10 } } },
      provider: { prices: { input: 10, output: 100, cache_read: 1 } },
    });
    const { usage } = await w.run("boss");
    expect(usage.total_tokens).toBe(1010);
    expect(usage.cost_usd).toBeCloseTo((100 * 10 + 900 + 10 * 100) / 1e6, 9);
  });

  it("tells an agent once when a budget runs low, and shows it what is left", async () => {
    const boss = (r) =>
      r.heard.includes("wrap up")
        ? r.results.at(-1).includes("left")
          ? "wrapped"
          : use(tool("get_agent", { agent_id: "boss" }))
        : busywork(r, { usage: { input: 2000, output: 6000 } });
    const w = await world({ agents: { boss: thinker("boss", { budgets: { tokens: 100_000 } }) }, roles: { boss } });
    expect((await w.run("boss")).output.text).toBe("wrapped");
    expect(count(w.model.last("boss").heard, "wrap up")).toBe(1);
    expect(JSON.parse(w.model.last("boss").results.at(-1)).budgets[0]).toMatchObject({
      limit: 100_000,
      left: expect.any(Number),
    });
  });

  it("rolls usage up the tree, and keeps it counted when a child is removed", async () => {
    const usage = { input: 100, output: 10 };
    const w = await world({
      agents: { boss: thinker("boss") },
      roles: {
        boss: inOrder(
          { ...use(child("leaf"), tool("await_agent", { agent_id: "boss.1" })), usage },
          { text: "done", usage },
        ),
        leaf: { text: "ok", usage },
      },
    });
    expect((await w.run("boss")).usage.total_tokens).toBe(330);
    await w.call("remove_agent", { agent_id: "boss.1" });
    expect(await spent(w, "boss")).toMatchObject({ total_tokens: 330, own_tokens: 220, calls: 3 });
  });

  it("does not charge a removed agent's last call to a new agent with its id", async () => {
    const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: never } });
    await w.start("boss");
    await w.until(() => w.model.last("boss"));
    await w.call("remove_agent", { agent_id: "boss" });
    await w.until(async () => (await w.call("get_usage")).total.calls);
    await w.until(() => !w.read(`${w.home}/agents/boss/agent.yaml`));
    await w.call("create_agent", { id: "boss" });
    expect((await w.call("get_usage", { agent_id: "boss" })).total.calls).toBe(0);
  });

  it("charges the whole reservation of a call that a crash cut off", async () => {
    const replies = [never(), { text: "ok", usage: { input: 100, output: 10 } }];
    const w = await world({
      agents: { boss: thinker("boss", { max_tokens: 5000 }) },
      roles: { boss: () => replies.shift() },
    });
    const started = await w.start("boss");
    await w.until(() => w.model.last("boss"));
    await w.crash();
    await w.result(started);
    expect(await spent(w)).toMatchObject({ calls: 2, output_tokens: 10, unconfirmed_tokens: 5000 });
  });

  it("holds a scheduled child to the budget of the agent that wrote it", async () => {
    const w = await world({
      clock: manualClock(),
      agents: { boss: thinker("boss", { budgets: { tokens: 30_000 }, conversation: "fresh" }) },
      roles: {
        boss: ({ heard, turn }) =>
          heard.includes("Begin.") && turn === 0 ? use(child("spender", { schedule: "1m" })) : "ok",
        spender: (r) => busywork(r, { usage: { output: 3000 } }),
      },
    });
    await w.run("boss");
    await w.advance(60_000);
    await w.idle();
    expect((await w.history("boss.1"))[0].error).toMatch(/boss's budget of 30,000/);
  });
});
