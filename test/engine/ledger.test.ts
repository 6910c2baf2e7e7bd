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
