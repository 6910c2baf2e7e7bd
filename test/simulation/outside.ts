/** The world outside ATN: dice, time, tools and a stand-in for the shell. It notes all that is done to it. */
import { relative } from "node:path";
import { z } from "zod";
import type { Sandbox } from "../../src/sandbox/workspace.ts";
import { sleep } from "../../src/system/clock.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { manualClock, seeded } from "../support/clock.ts";
import { working } from "./machine.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

function dice(seed) {
  const random = seeded(seed);
  const below = (n) => Math.floor(random() * n);
  return { below, chance: (odds) => random() < odds, pick: (list) => list[below(list.length)] };
}

export function outside(seed) {
  const clock = manualClock("2030-01-07T00:00:00Z", seed);
  let origin = clock.now();
  let ticks = 0;
  const world = {
    roll: dice(seed),
    clock,
    /** Goes up whenever ATN has come to rest. Things that happen in one moment have no order that can be relied on. */
    moment: 0,
    /** Puts all that the world sees in one order. */
    tick: () => ++ticks,
    /** The time that has really passed, whatever the clock says. */
    elapsed: () => clock.now() - origin,
    jump(ms) {
      clock.jump(ms);
      origin += ms;
      world.jumps.push({ ms, elapsed: world.elapsed() });
    },
    jumps: [],
    /** What the script `version` prints. It never goes back. */
    version: 1,
    /** Set to kill ATN before its next commit. */
    isCrashDue: false,
    /** Every run of a tool or script. A script counts as `bash`, and has a `step`. */
    uses: [],
    /** Every call of a model that was billed. */
    bills: [],
    /** What was wrong with requests to models. */
    malformed: [],
    /** The deliveries in each request to a model. */
    shown: [],
    /** Every request to a model, with the words in it. */
    requests: [],
  };
  return world;
}

/** Notes a use, and takes some time over it. The side effect has happened even if it is then cut off. */
async function perform(world, use, signal) {
  signal.throwIfAborted();
  world.uses.push({ ...use, moment: world.moment, at: world.tick() });
  if (use.tool !== "look" && world.roll.chance(use.token === "deploy" ? 0.3 : 0.1)) world.isCrashDue = true;
  await sleep(world.clock, world.roll.below(500), signal);
}

export function toolsIn(world, home) {
  const given = ({ agentId, executionId, workspace, context }: any) => ({
    agentId,
    executionId,
    root: relative(home, workspace.root),
    context,
  });
  const pay = defineTool({
    name: "pay",
    description: "Not safe to repeat.",
    input: z.object({ token: z.string() }),
    async run({ token }, call) {
      await perform(world, { tool: "pay", token, ...given(call) }, call.signal);
      return `paid ${token}`;
    },
  });
  const look = defineTool({
    name: "look",
    description: "Only reads.",
    input: z.object({ size: z.number() }),
    readOnly: true,
    async run({ size }, call) {
      await perform(world, { tool: "look", ...given(call) }, call.signal);
      // A longer result would be written to a file with a random name.
      return "text ".repeat(size).slice(0, call.maxChars);
    },
  });
  return [pay, look];
}

/** Starts no process. `version` prints the world's version, `quiet …` prints nothing, and any other command itself. */
export function sandboxIn(world, home): Sandbox {
  async function run({ command, stdin = "", env = {} as any, signal }, root?) {
    const executionId = working.getStore();
    const agentId = executionId.replace(/@\d+$/, "");
    const fails = world.roll.chance(0.2);
    const stdout = command === "version" ? `v${world.version}` : command.startsWith("quiet") ? "" : command;
    const use = { tool: "bash", token: command, agentId, executionId, root, step: env.STEP_INDEX };
    await perform(world, { ...use, stdin: stdin.trim(), fails }, signal);
    return { stdout, stderr: "", exitCode: fails ? 1 : 0, timedOut: false, cut: false, blockedHosts: [] };
  }
  const refuse = () => Promise.reject(new Error("The simulation has no files and no network."));
  return {
    confinement: async () => "on",
    open: ({ root }) => ({
      root,
      scratch: async () => home,
      readable: refuse,
      writable: refuse,
      fetch: refuse,
      commandsWrite: async () => "in_root",
      run: (command) => run(command, relative(home, root)),
    }),
    runUnconfined: (command) => run(command),
    recover: async () => [],
    hasScratch: () => false,
    async dropScratch() {},
    async forget() {},
    async close() {},
  };
}
