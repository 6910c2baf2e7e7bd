import { expect, inject, it } from "vitest";
import { seeded } from "../support/clock.ts";
import { fail, range, world } from "../support/world.ts";

const SEEDS = Number(process.env.ATN_WORKFLOW_SEEDS ?? (inject("postgres") ? 1 : 3));

/**
 * Each child is told all that the script has seen so far: its times, random numbers, and results in their order. So a
 * script that came back from a crash in any other state would return a record that differs from what they were told.
 */
const PREAMBLE = `
  const [seen, told] = [[], {}];
  const note = (what) => (seen.push([what, Date.now(), Math.random()].join(" ")), what);
  async function ask(name, role = "echo", more) {
    note("ask " + name);
    log(name);
    told[name] = "Seen: " + seen.join(", ") + ".";
    return note(await agent(told[name], { system_prompt: "[[" + role + ":" + name + "]]", ...more }));
  }`;

/** An expression whose value does not depend on the order in which its children end. */
function expression(random, depth, name) {
  const inner = (suffix) => expression(random, depth - 1, `${name} + "${suffix}"`);
  const leaves = [
    () => `ask(${name})`,
    () => `ask(${name}, "bad").catch(() => note("failed"))`,
    () => `agent("No.", { tools: ["bash"] }).catch(() => note("refused"))`,
    () => `sleep("2ms").then(() => note("slept"))`,
    () => `agent("Go.", { steps: [{ type: "code", config: { source: "await sleep(0); return 7" } }] }).then(note)`,
  ];
  const branches = [
    () => `Promise.all([${inner("a")}, ${inner("b")}])`,
    () => `(async () => [await ${inner("c")}, await ${inner("d")}])()`,
    () =>
      `map([1, 2], (n${depth}) => ${expression(random, depth - 1, `${name} + n${depth}`)}, { concurrency: ${random() < 0.5 ? 1 : 2} })`,
    () => `((both) => Promise.race(both).then(note).then(() => Promise.all(both)))([ask(${name}), ${inner("e")}])`,
  ];
  const choices = depth ? branches : leaves;
  return choices[Math.floor(random() * choices.length)]();
}

/** Runs a script with a crash before its `nth` commit, if it gets that far. */
async function crashing(source, nth) {
  const w = await world({
    agents: { flow: { tools: ["atn_core"], steps: [{ type: "code", config: { source } }] } },
    roles: { echo: ({ arg }) => `<${arg}>`, bad: fail(404) },
  });
  const started = await w.start("flow");
  const first = w.backend.commits;
  let isDead = false;
  w.backend.onCommit = (number) => {
    isDead ||= number - first === nth;
    if (isDead) w.backend.cut();
  };
  await w.until(async () => isDead || (await w.history("flow"))[0].ended_at);
  w.backend.onCommit = () => {};
  const hasCrashed = isDead;
  if (hasCrashed) await w.crash();

  const { output, error } = await w.result(started);
  expect(error).toBeFalsy();
  const { result, told } = output.value;
  for (const { arg, heard } of w.model.requests) expect(heard).toContain(told[arg]);
  const logged = (await w.log("script.logged")).map(({ data }) => data.text);
  expect(logged).toEqual(Object.keys(told));
  const statuses = Object.values(await w.statuses()).sort();
  expect(await w.log("execution.started")).toHaveLength(statuses.length);
  await w.atn.close();
  return { hasCrashed, ending: { result, statuses, logged: logged.sort() } };
}

it.each(range(SEEDS))(
  "ends random script %i as it does without a crash, whichever commit is cut off",
  { timeout: 600_000 },
  async (seed) => {
    const source = `${PREAMBLE}\nreturn { result: await ${expression(seeded(seed), 2, '"x"')}, told };`;
    const { ending } = await crashing(source, 0);
    let nth = 0;
    for (let hasCrashed = true; hasCrashed; ) {
      const crashed = await crashing(source, ++nth);
      expect(crashed.ending, `at commit ${nth} of ${source}`).toEqual(ending);
      hasCrashed = crashed.hasCrashed;
    }
    expect(nth).toBeGreaterThan(5);
  },
);
