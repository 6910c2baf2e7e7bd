/** One seeded life of a fleet, from its first message until its last execution has ended. */
import { range } from "../support/script.ts";
import { withInstantDisk } from "./disk.ts";
import { familyOf } from "./family.ts";
import { fleetIn } from "./fleet.ts";
import { machine } from "./machine.ts";
import { oracleFor } from "./oracle.ts";
import { HOUR, MINUTE, outside, sandboxIn, toolsIn } from "./outside.ts";
import { ownerOf } from "./owner.ts";
import { brokenPromises } from "./promises.ts";
import { situationsIn } from "./reached.ts";
import { recorder } from "./record.ts";

/** Resolves to the promises that were broken, the situations that were reached, and an account of what happened. */
export const simulate = (seed) => withInstantDisk((home) => live(seed, home));

async function live(seed, home) {
  const world = outside(seed);
  const { roll, clock } = world;
  const fleet = fleetIn(world);
  const supplied = [...fleet.agents];
  const crashOdds = roll.pick([0, 0.01, 0.05]);
  const crashes = [];

  function crashesAt() {
    const isDue = world.isCrashDue || roll.chance(crashOdds);
    world.isCrashDue = false;
    if (isDue) crashes.push(world.moment);
    return isDue;
  }

  const { config, models, agents, limits } = fleet;
  const tools = toolsIn(world, home);
  const m = await machine({
    home,
    clock,
    config,
    models,
    agents,
    tools,
    sandbox: sandboxIn(world, home),
    crashesAt,
    locksTrees: seed % 2 === 1,
  });
  const { keep, recordOf } = recorder(m);
  const owner = ownerOf(m, world, fleet, home, keep);
  try {
    await owner.send("rich", "high");
    await owner.send("poor", "high");
    for (const _ of range(roll.below(16))) {
      await clock.advance(roll.below(10_000), owner.settle);
      await owner.meddle();
      await clock.advance(roll.below(3000), owner.settle);
      await owner.talk();
    }
    // Long enough for kept deliveries to be read, and for a schedule that has stalled to show.
    await m.call("activate_agent", { agent_id: "clerk" });
    await clock.advance((world.jumps.length ? 4 : 2) * MINUTE, owner.settle);
    await finish(m, clock, owner);

    const record = await recordOf(owner.notes.events);
    const oracle = oracleFor(supplied, owner.notes.updates, record.toolCalls);
    const seen = { ...world, ...owner.notes, ...record, supplied, limits, crashes, home, faults: m.faults };
    const isPooled = supplied.find(({ id }) => id === "clerk").concurrency > 1;
    const life = { ...seen, oracle, isPooled, family: familyOf(seen) };
    return {
      broken: brokenPromises(life),
      reached: situationsIn(life),
      log: life.events.map(({ at, agent_id, type }) => ({ at, agent_id, type })),
      uses: world.uses,
    };
  } finally {
    await m.close();
  }
}

/** Takes the schedules off, and lets the open work end. */
async function finish(m, clock, owner) {
  await owner.unschedule();
  const end = clock.now() + 12 * HOUR;
  do await owner.settle();
  while ((await m.hasOpenWork()) && clock.step(end));
}
