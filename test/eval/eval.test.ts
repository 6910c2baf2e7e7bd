import { existsSync, globSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { call, gated, put, script, setUp, until } from "../cli/support.ts";
import { newDatabase, startPostgres } from "../support/postgres.ts";
import { postgresPrograms } from "../support/programs.ts";
import { requires } from "../support/requires.ts";

const task = (name, check = "true", more = {}) => ({ name, message: `Do ${name}.`, check, ...more });
const bash = (command) => call("bash", { command });
const used = (reply, input = 1000) => ({ ...reply, usage: { input, output: 0 } });
/** A thousand tokens of input cost a dollar. */
const PRICED = { providers: { play: { type: "scripted", file: "replies.yaml", prices: { input: 1000, output: 0 } } } };

function withSuite(tasks, { agents = { boss: {} }, ...setting }: any = {}) {
  const w = setUp({ agents, ...setting });
  w.env.TMPDIR = w.root;
  put(join(w.dir, "suite.yaml"), { agent: "boss", tasks });
  return {
    ...w,
    left: () => globSync("atn-*/eval-*/*", { cwd: w.root }),
    async evaluate(...args) {
      const { code, stdout, stderr } = await w.atn("eval", "suite.yaml", "--json", ...args);
      return { code, stderr, ...JSON.parse(stdout) };
    },
  };
}

describe("an evaluation", () => {
  it("runs each task in a new folder, for each agent and model in the order given, and adds up its runs", async () => {
    const tasks = [
      task("b", 'test "$(cat n)" = 21x && grep -q Done', { files: { n: "21" } }),
      task("a", "test -e none"),
    ];
    const replies = [used(bash("printf x >> n")), used({ text: "Done." })];
    const w = withSuite(tasks, { replies, config: PRICED });
    const { code, results, totals } = await w.evaluate("-m", "y", "-m", "x", "--repeat", "2");
    const row = { agent: "boss", runs: 2, cost_usd: 4, total_tokens: 4000, seconds: expect.any(Number) };
    expect(results).toEqual([
      { task: "b", model: "y", passed: 2, ...row },
      { task: "b", model: "x", passed: 2, ...row },
      { task: "a", model: "y", passed: 0, ...row },
      { task: "a", model: "x", passed: 0, ...row },
    ]);
    expect(totals[0]).toMatchObject({ model: "y", passed: 2, runs: 4, cost_usd: 8 });
    expect([code, w.left().length, readdirSync(w.dir)]).toEqual([1, 4, ["suite.yaml"]]);
    expect((await w.json("usage")).total).toMatchObject({ cost_usd: 16, calls: 16 });
  });

  it("prints a table, and a command that shows a failed run's transcript", async () => {
    const w = withSuite([task("good"), task("bad", "echo wrong sum; exit 3")], { replies: ["It is 41."] });
    const { stdout, stderr } = await w.atn("eval", "suite.yaml");
    expect(stdout).toMatch(
      /^TASK +AGENT +MODEL +PASSED.*\ngood +boss +play:scripted +1\/1.*\nbad .* 0\/1.*\ntotal .* 1\/2/,
    );
    expect(stderr).toContain("The check exited with status 3. wrong sum");
    const [, home, command] = /ATN_HOME=(\S+) atn (.*)/.exec(stderr)!;
    w.env.ATN_HOME = home;
    expect(await w.text(...command.split(" "))).toMatch(/Do bad\..*It is 41\./s);
  });

  it("copies a folder, and writes files over the copy but never through a link", async () => {
    const files = { link: "new", "bin/go": "#!/bin/sh\ncat kept link" };
    const w = withSuite([task("copy", 'test "$(bin/go)" = oldnew && test ! -e suite.yaml', { folder: ".", files })]);
    put(join(w.dir, "kept"), "old");
    symlinkSync(join(w.dir, "kept"), join(w.dir, "link"));
    expect(await w.evaluate()).toMatchObject({ code: 0 });
    expect([readFileSync(join(w.dir, "kept"), "utf8"), w.left()]).toEqual(["old", []]);
  });

  it("uses the owner's agents and skills, and leaves their home and workspaces as they were", async () => {
    const replies = [
      call("load_skill", { name: "tidy" }),
      call("create_agent", { id: "nightly", schedule: "1s", ...script("true") }),
      call("post_message", { agent_id: "user", content: "Hello." }),
      bash("touch made"),
      "Done.",
    ];
    const w = withSuite([task("a", "test -e made")], {
      replies: [{ when: "From a file.", replies }],
      config: { owner: { forward_to: "relay" } },
      agents: (dir) => ({
        relay: { schedule: "1s", webhook: { secret: "s".repeat(20) }, ...script(`touch ${dir}/fired`) },
      }),
    });
    const boss = { system_prompt: "system.md", tools: ["sdk_builtin", "atn_core"], workspace: w.dir, active: false };
    put(join(w.root, "linked/agent.yaml"), boss);
    put(join(w.root, "linked/system.md"), "From a file.");
    symlinkSync(join(w.root, "linked"), join(w.home, "agents/boss"));
    put(join(w.home, "skills/tidy/SKILL.md"), "---\ndescription: Tidies.\n---\nSweep first.");

    const { code, kept } = await w.evaluate("--keep");
    expect([code, readdirSync(w.dir)]).toEqual([0, ["suite.yaml"]]);
    expect((await w.json("agents")).map(({ id }) => id)).toEqual(["boss", "relay"]);
    expect([await w.json("inbox"), await w.json("history", "boss")]).toEqual([[], []]);
    expect(JSON.parse(readFileSync(join(w.root, "linked/agent.yaml"), "utf8"))).toEqual(boss);
    w.env.ATN_HOME = kept[0].home;
    expect(await w.text("transcript", "boss")).toContain("Sweep first.");
    expect((await w.json("status")).next_runs).toMatchObject([{ agent: "nightly" }]);
    expect(await w.json("history", "relay")).toEqual([]);
    expect(readFileSync(join(kept[0].home, "agents/relay.yaml"), "utf8")).not.toContain("webhook");
  });

  it("leaves out an agent that another agent wrote", async () => {
    const w = withSuite([task("a", '! grep -q "planted" "$ATN_RUN"')], {
      agents: { boss: { tools: ["sdk_builtin", "atn_core"] } },
      replies: [
        {
          when: "Plant",
          replies: [call("create_agent", { id: "planted", schedule: "1d", ...script("true") }), "Done."],
        },
        { replies: ["Done."] },
      ],
    });
    await w.json("run", "boss", "Plant");
    expect(existsSync(join(w.home, "agents/planted"))).toBe(true);
    expect(await w.evaluate()).toMatchObject({ code: 0 });
    expect((await w.evaluate("--agent", "planted")).error).toContain("since boss wrote it");
  });

  it("fails a run that passes its timeout, or whose agent fails, without a check, and goes on", async () => {
    const w = withSuite([task("slow", "true", { timeout: "300ms" }), task("broken"), task("quick")], {
      replies: (dir) => [
        { when: "slow", replies: [bash(gated(dir))] },
        { when: "broken", replies: [{ error: { status: 401, message: "Bad key." } }] },
        { replies: ["Done."] },
      ],
    });
    const { results, kept } = await w.evaluate();
    expect(results.map(({ passed }) => passed)).toEqual([0, 0, 1]);
    expect(kept.map(({ failure }) => failure)).toEqual([
      "It timed out after 0.3 s.",
      expect.stringContaining("Bad key"),
    ]);
    w.env.ATN_HOME = kept[0].home;
    expect((await w.json("status")).open).toEqual([]);
  });

  it("prints what it has on Ctrl-C, and deletes the run that was cut off", async () => {
    const w = withSuite([task("quick"), task("slow")], {
      replies: (dir) => [{ when: "slow", replies: [used(bash(gated(dir)))] }, { replies: [used({ text: "Done." })] }],
    });
    const running = w.atn("eval", "suite.yaml", "--json");
    await w.begun();
    const { code, stdout } = await running.kill("SIGINT");
    expect(JSON.parse(stdout)).toMatchObject({ results: [{ task: "quick", passed: 1 }], stopped: "Interrupted." });
    expect([code, w.left(), (await w.json("usage")).total.total_tokens]).toEqual([130, [], 2000]);
  });
});

describe("the owner's budget", () => {
  it.each([
    ["the default", {}, "daily budget of $50.00"],
    ["one in tokens", { tokens: { limit: 50_000, period: "monthly" } }, "monthly budget of 50,000 tokens"],
  ])("holds across runs, with what was spent before: %s", async (_, budgets, name) => {
    const w = withSuite([task("a")], { replies: [used({ text: "Done." }, 16_600)], config: { ...PRICED, budgets } });
    w.setClockToNoon();
    await w.json("run", "boss", "Hello");
    const { code, results, stopped } = await w.evaluate("--repeat", "5");
    expect([code, results[0].passed, results[0].runs]).toEqual([1, 2, 2]);
    expect(stopped).toContain(`the owner's ${name}`);
    expect((await w.atn("run", "boss", "Hello")).stderr).toContain("Out of budget");
  });

  it("is charged through a running daemon, even by an evaluation that is killed", async () => {
    const w = withSuite([task("a")], { replies: (dir) => [used(bash(gated(dir)))], config: PRICED });
    await w.serve();
    const running = w.atn("eval", "suite.yaml");
    await until(async () => expect((await w.json("usage")).total.cost_usd).toBe(1));
    await running.kill("SIGKILL");
    w.go();
    expect((await w.json("usage")).total.cost_usd).toBe(1);
  });
});

requires("sandbox", (await diagnose()).ok)("confinement", () => {
  it("keeps a check and an agent from the owner's home, from other runs and from writing outside", async () => {
    const look = (root) => `cat ${root}/home/private ${root}/atn-*/eval-*/1/work/first; touch ${root}/work/escaped`;
    const w = withSuite([], {
      config: { sandbox: true },
      replies: (dir) => [bash(`{ ${look(join(dir, ".."))}; cat ${dir}/suite.yaml; } > seen`), "Done."],
    });
    put(join(w.home, "private"), "The owner's.");
    const check = `test -e seen && test ! -s seen && test -z "$(${look(w.root)})" && test -s "$ATN_SUITE_DIR/suite.yaml"`;
    const tasks = [task("a", "false", { files: { first: "The first run's." } }), task("b", check)];
    put(join(w.dir, "suite.yaml"), { agent: "boss", tasks });
    const { results, stderr } = await w.evaluate();
    expect(
      results.map(({ passed }) => passed),
      stderr,
    ).toEqual([0, 1]);
    expect(readdirSync(w.dir)).toEqual(["suite.yaml"]);
  });
});

requires("PostgreSQL", Boolean(postgresPrograms()))("a home on PostgreSQL", () => {
  it("is charged for an evaluation, and holds nothing else of it", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    const { url: database } = await newDatabase(postgres.url, "template1");
    const w = withSuite([task("a")], { replies: [used({ text: "Done." })], config: { ...PRICED, database } });
    expect(await w.evaluate("--repeat", "2")).toMatchObject({ results: [{ passed: 2, cost_usd: 2 }] });
    expect([(await w.json("usage")).total.cost_usd, await w.json("history", "boss")]).toEqual([2, []]);
  });
});

describe("bad input", () => {
  it.each([
    [["--task", "dobule"], 'no task "dobule". Did you mean "double"?'],
    [["--agent", "bos"], 'no agent "bos". Did you mean "boss"?'],
    [["--agent", "broken"], "agents/broken.yaml:1:"],
    [["--repeat", "0"], "--repeat must be a whole number"],
    [["--timeout", "soon"], "--timeout must be an interval"],
    [["--model", "x", "--model", "anthropic:sonnet"], "ANTHROPIC_API_KEY"],
    [["--task", "typo"], 'the task "typo": There is no tool or connector "create_agnet"'],
  ])("stops %j before any run", async (args, message) => {
    const tasks = [task("double"), task("typo", "true", { needs: ["create_agnet"] })];
    const w = withSuite(tasks, { agents: { boss: {}, broken: { tols: [] } } });
    expect(await w.evaluate(...args)).toMatchObject({ error: expect.stringContaining(message) });
    expect([w.left(), (await w.json("usage")).total.calls]).toEqual([[], 0]);
  });
});
