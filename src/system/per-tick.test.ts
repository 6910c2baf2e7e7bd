import { setImmediate as nextTick } from "node:timers/promises";
import { expect, test } from "vitest";
import { perTick } from "./per-tick.ts";

test("those who ask the same thing share an answer, until the event loop turns", async () => {
  const shared = perTick();
  let asked = 0;
  const ask = (key) => shared(key, () => ++asked);
  expect([ask("a"), ask("b"), ask("a")]).toEqual([1, 2, 1]);
  await nextTick();
  expect([ask("a"), ask("a")]).toEqual([3, 3]);
  await nextTick();
  expect(ask("a")).toBe(4);
});
