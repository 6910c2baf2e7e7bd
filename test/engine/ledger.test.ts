import { expect, it } from "vitest";
import { thinker, world } from "../support/world.ts";

it("adds spend from another home to the owner's, and refuses any that is negative", async () => {
  const boss = { text: "Done.", usage: { input: 500_000, output: 0 } };
  const w = await world({ agents: { boss: thinker("boss") }, roles: { boss } });
  await w.run("boss");
  const rows = await w.call("list_spend");
  expect(rows).toMatchObject([{ provider: "main", calls: 1, input: 500_000, usd: 0.5 }]);
  await w.call("record_spend", { rows: [...rows, { hour: rows[0].hour, provider: "other", model: "m", usd: 49.25 }] });
  expect((await w.call("get_usage")).total).toMatchObject({ calls: 2, cost_usd: 50.25 });
  expect((await w.run("boss")).error).toContain("Out of budget");
  await expect(w.call("record_spend", { rows: [{ ...rows[0], usd: -1 }] })).rejects.toThrow("usd");
});

it("refuses spend from the future, which could never be taken back", async () => {
  const w = await world();
  const rows = [{ hour: 3_600_000 * 2_500_000_000, provider: "other", model: "m", usd: 1 }];
  await expect(w.call("record_spend", { rows })).rejects.toThrow("rows[0].hour is in the future");
  expect((await w.call("get_usage")).by_day).toEqual([]);
});
