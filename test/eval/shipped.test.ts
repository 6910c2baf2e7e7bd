import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readSuite, SHIPPED_SUITE } from "../../src/eval/suite.ts";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { ROOT, setUp } from "../cli/support.ts";
import { requires } from "../support/requires.ts";
import { CHILD, SOLUTIONS } from "./solutions.ts";

const { tasks, warnings } = readSuite(SHIPPED_SUITE);
const names = tasks.map(({ name }) => name);

/** Runs the suite in a home that has no agents, and gives the tasks that passed and those that failed. */
async function evaluate(repliesTo: (name: string) => unknown[], ...args: string[]) {
  const replies = [CHILD, ...tasks.map(({ name, message }) => ({ when: message, replies: repliesTo(name) }))];
  const { atn, env, root } = setUp({ replies, config: { sandbox: true } });
  env.TMPDIR = root;
  const { stdout, stderr } = await atn("eval", "--json", ...args);
  const { results, kept } = JSON.parse(stdout);
  expect(results, stderr).toBeDefined();
  const passed = results.filter((row) => row.passed).map((row) => row.task);
  return { passed, kept, stderr };
}

it("ships the suite in the package, with a solution to each task here and a row in the docs", () => {
  expect(warnings).toEqual([]);
  expect(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).files).toContain("evals");
  expect(Object.keys(SOLUTIONS)).toEqual(names);
  for (const name of names) expect(readFileSync(join(ROOT, "docs/evaluation.md"), "utf8")).toContain(`| \`${name}\` |`);
});

requires("sandbox", (await diagnose()).ok)("the shipped suite", () => {
  it("passes every correct solution, as a tree", async () => {
    const { passed, stderr } = await evaluate((name) => SOLUTIONS[name].right);
    expect(passed, stderr).toEqual(names);
  });

  it("runs as one agent, which skips the tasks that need children", async () => {
    const chosen = ["use-skill", "split-among-children", "schedule-job"].flatMap((name) => ["--task", name]);
    const { passed, kept, stderr } = await evaluate((name) => SOLUTIONS[name].right, "--agent", "solo", ...chosen);
    expect({ passed, kept }).toEqual({ passed: ["use-skill"], kept: [] });
    expect(stderr).toContain("schedule-job · solo: skipped, as it lacks create_agent");
  });

  it.each([
    ["an untouched folder", () => ["Done."]],
    ["a near miss", (name) => SOLUTIONS[name].wrong],
  ])("fails %s, by each task's check", async (_, repliesTo) => {
    const { kept } = await evaluate(repliesTo);
    const failure = expect.stringMatching(/^The check exited with status [12]\./);
    expect(kept).toMatchObject(names.map((task) => ({ task, failure })));
  });
});
