import { expect, it, vi } from "vitest";
import { manualClock } from "../../test/support/clock.ts";
import { timeout } from "./clock.ts";

it.each([0, 7, 1500, 60_000])("fires a timeout of %i ms once, on time", async (ms) => {
  const clock = manualClock();
  const start = clock.now();
  const fired = [];
  timeout(clock, ms, () => fired.push(clock.now() - start));
  await clock.advance(100_000);
  expect(fired).toEqual([ms]);
});

it("counts an hour's pause as one second of a timeout, which can still be cancelled", async () => {
  const clock = manualClock();
  const [kept, cancelled] = [vi.fn(), vi.fn()];
  timeout(clock, 60_000, kept);
  const cancel = timeout(clock, 60_000, cancelled);
  clock.skip(3_600_000);
  await clock.advance(58_999);
  expect(kept).not.toHaveBeenCalled();
  cancel();
  await clock.advance(1);
  expect([kept.mock.calls.length, cancelled.mock.calls.length]).toEqual([1, 0]);
});
