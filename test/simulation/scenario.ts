/** One seeded life of a fleet: random trees, messages, kills, provider faults, crashes and budgets. */
import { z } from "zod";
import { sleep } from "../../src/system/clock.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { manualClock, seeded } from "../support/clock.ts";
import { fail, malformed, never, range, tool, use } from "../support/script.ts";
import { machine } from "./machine.ts";
import { brokenPromises } from "./promises.ts";

const DAY = 86_400_000;

function dice(seed) {
  const random = seeded(seed);
  const below = (n) => Math.floor(random() * n);
  return { below, chance: (odds) => random() < odds, pick: (list) => list[below(list.length)] };
}

/** What the world outside saw, to hold the store's account against. */
function outside() {
  return { billed: { rich: 0, poor: 0 }, payments: [], malformed: [], acknowledged: [], calls: 0 };
}

function nextReply({ below, chance, pick }, { turn, heard, results, tools }, seen) {
  const serial = seen.calls;
  const id = /Your id is ([\w.]+), and your parent is ([\w.]+)\./.exec(heard);
  if (!tools.length || !id || serial > 150 || chance(0.15 + turn * 0.1)) return { text: `RESULT-${serial}` };
  const children = [...results.join().matchAll(/\{"agent_id":"([\w.]+)"\}/g)].map(([, child]) => child);
  const spawn = (more = {}) => tool("create_agent", { prompt: "Do your part.", ...more });
  const moves = [
    () => spawn(),
    () => spawn(),
    () =>
      spawn(
        pick([
          { timeout: 1 + below(20) },
          { restart: { max: 1 } },
          { tools: ["pay", "atn_core"] },
          { budgets: { tokens: 9000 } },
        ]),
      ),
    () => spawn({ steps: range(2).map(() => ({ type: "cognitive", config: { prompt: "Step {prev}" } })) }),
    (n) => tool("pay", { token: `${serial}-${n}` }),
    () => tool("look", { size: below(3000) }),
    (n) =>
      tool("post_message", { target: id[2], content: `(AGENT-${serial}-${n})`, priority: pick(["normal", "high"]) }),
    ...(children.length
      ? [
          () => tool("await_agent", { agent_id: pick(children), timeout: pick([undefined, 2]) }),
          (n) => tool("post_message", { target: pick(children), content: `(AGENT-${serial}-${n})` }),
          () => tool(chance(0.3) ? "kill_agent" : "get_agent", { agent_id: pick(children) }),
        ]
      : []),
  ];
  return use(...range(1 + below(3)).map((n) => pick(moves)(n)));
}

function modelFor(tree, roll, clock, seen, faultOdds) {
  async function play(request) {
    seen.calls++;
    const fault = malformed(request);
    if (fault) seen.malformed.push(fault);
    if (roll.chance(faultOdds))
      return roll.pick([fail(529), fail(500), fail(429, "Slow down", 3), fail(400), fail(404), never()]);

    const reply = nextReply(roll, request, seen);
    const input = Math.ceil(JSON.stringify([request.system, request.messages]).length / 4) + 60 * request.tools.length;
    const output = Math.min(request.maxTokens, 200 + roll.below(1500));
    // A provider bills for what it has written by the time that it is hung up on.
    const [began, duration] = [clock.now(), output * (3 + roll.below(5))];
    await sleep(clock, duration, request.signal).catch(() => {});
    seen.billed[tree] += input + Math.floor((output * Math.min(duration, clock.now() - began)) / duration);
    return { ...reply, usage: { input, output } };
  }
  return scriptedModel(play, { record: false });
}

function toolsFor(roll, clock, seen) {
  const pay = defineTool({
    ...{ name: "pay", description: "Not safe to repeat.", input: z.object({ token: z.string() }) },
    async run({ token }, { agentId, signal }) {
      seen.payments.push({ token, agentId });
      await sleep(clock, roll.below(500), signal);
      return `paid ${token}`;
    },
  });
  const look = defineTool({
    ...{ name: "look", description: "Only reads.", input: z.object({ size: z.number() }), readOnly: true },
    // A longer result would be written to a file, and real time would then have a say in the order of events.
    run: ({ size }, { signal, maxChars }) =>
      sleep(clock, roll.below(500), signal).then(() => "text ".repeat(size).slice(0, maxChars)),
  });
  return [pay, look];
}

/** Resolves to the promises that were broken, and an account of what happened. */
export async function simulate(seed) {
  const roll = dice(seed);
  const clock = manualClock("2030-01-07T00:00:00Z", seed);
  const seen = outside();
  const limits = {
    rich: roll.pick([0, 60_000, 200_000]),
    poor: roll.pick([0, 15_000, 40_000]),
    user: roll.pick([0, 0, 100_000]),
  };
  const daily = (limit) => ({ tokens: { limit, period: "daily" } });
  const faultOdds = roll.pick([0, 0.05, 0.25]);
  const crashOdds = roll.pick([0, 0.01, 0.05]);
  const traits = {
    context_window: roll.pick([12_000, 200_000]),
    max_concurrent: roll.pick([1, 3, 16]),
    silence_timeout: 30,
  };
  const names = ["rich1", "rich2", "poor1", "poor2"];
  const agent = (id, tools) => ({
    id,
    tools,
    provider: [`${id}1`, `${id}2`],
    max_tokens: 2000,
    budgets: daily(limits[id]),
  });

  const m = await machine({
    clock,
    config: {
      providers: Object.fromEntries(names.map((name) => [name, traits])),
      budgets: daily(limits.user),
      limits: { agents_per_run: 15 },
    },
    models: Object.fromEntries(names.map((name) => [name, modelFor(name.slice(0, -1), roll, clock, seen, faultOdds)])),
    agents: [agent("rich", ["pay", "look", "atn_core"]), agent("poor", ["look", "atn_core"])],
    tools: toolsFor(roll, clock, seen),
    crashesAt: () => roll.chance(crashOdds),
  });

  async function send(n, agent_id) {
    const [content, priority] = [`(OWNER-${n})`, n < 0 ? "high" : roll.pick(["low", "high", "urgent"])];
    await m.call("send_message", { agent_id, content, priority }, content);
    seen.acknowledged.push(content);
  }

  try {
    await send(-1, "rich");
    await send(-2, "poor");
    for (const n of range(roll.below(8))) {
      await clock.advance(roll.below(15_000), m.settle);
      const { id: agent_id } = roll.pick(await m.rows("select id from agents order by seq"));
      const act = roll.pick(["send", "send", "send", "kill_agent", "interrupt_agent", "activate_agent", "restart"]);
      await (act === "send" ? send(n, agent_id) : act === "restart" ? m.restart() : m.call(act, { agent_id }));
    }
    const end = clock.now() + DAY / 2;
    while ((await m.hasOpenWork()) && clock.step(end));
    await m.settle();

    const [{ agents }] = await m.rows("select count(*) as agents from agents");
    const log = await m.rows("select type, agent_id, at from events order by id");
    return { broken: await brokenPromises(m, seen, limits), log, agents, calls: seen.calls, crashes: m.crashes };
  } finally {
    await m.close();
  }
}
