import { beforeAll, describe, expect, it } from "vitest";
import { range } from "../support/script.ts";
import { simulate } from "./scenario.ts";

const SEEDS = 100;

describe("a simulated fleet", () => {
  const lives = new Map();
  async function lifeOf(seed) {
    if (!lives.has(seed)) lives.set(seed, await simulate(seed));
    return lives.get(seed);
  }

  // The first run loads modules, which takes real time and so would make its order of events its own.
  beforeAll(() => simulate(0));

  it.each([0, 25, 50, 75])("keeps every promise for the 25 seeds after %i", async (first) => {
    const broken = [];
    for (const n of range(25))
      broken.push(...(await lifeOf(first + n)).broken.map((each) => `seed ${first + n}: ${each}`));
    expect(broken).toEqual([]);
  });

  it.each([
    ["a delivery comes while the clock is a year behind, and again after it is corrected", 444],
    ["the clock is put back between a pipeline's restart and its approval", 872],
    ["a message waits in a fork while its agent's pool runs", 1626],
    ["the clock is put back during a model call that is then cut off", 7459],
  ])("keeps every promise when %s", async (_, seed) => {
    expect((await simulate(seed)).broken).toEqual([]);
  });

  it("comes to every situation that a promise is about", async () => {
    const reached = [];
    for (const seed of range(SEEDS)) reached.push((await lifeOf(seed)).reached);
    expect(Object.keys(reached[0]).filter((situation) => !reached.some((life) => life[situation]))).toEqual([]);
  });

  it("lives the same life again from the same seed", async () => {
    for (const seed of range(20)) expect(await simulate(seed)).toEqual(await lifeOf(seed));
  });
});
