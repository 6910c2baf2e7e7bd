/** What every part works with: the model, a temporary folder, and a way to run any contender in it. */
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ATN, launch, ROOT } from "./launch.js";
import { startModel } from "./model.js";
import { notes, promptOf } from "./roles.js";

export const HELLO = "thread:0";

const remove = (folder) => rmSync(folder, { recursive: true, force: true });

function bytesIn(folder) {
  const files = readdirSync(folder).filter((name) => /\.db(-wal)?$/.test(name));
  return files.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
}

/** Libraries add keys of their own, such as `strict`, around what they are given. */
const essence = (tools) =>
  tools.map(({ name, description, parameters }) => [name, description, Object.keys(parameters.properties ?? {})]);

/** With `profiles`, a folder, each run leaves a CPU profile there. */
export async function openLab(profiles) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "atn-bench-")));
  const [user, cache, workspace] = ["user", "cache", "workspace"].map((name) => join(root, name));
  const toolsFile = join(root, "tools.json");
  for (const folder of [user, workspace]) mkdirSync(folder);
  for (const { path, text } of notes) writeFileSync(join(workspace, path), text);
  const model = await startModel();
  let tools;

  /** An empty folder for a contender's store. */
  function place() {
    const store = mkdtempSync(join(root, "store-"));
    return { user, cache, workspace, store, [Symbol.dispose]: () => remove(store) };
  }

  /** Makes a place ATN's home, with an agent, `boss`, that plays the role. JSON is YAML. */
  function furnish({ store }, role, { max_concurrent = 64, database, undo, ids = ["boss"] } = {}) {
    const wire = { type: "openai_compat", base_url: model.url, api_key: "not-a-real-key", default_model: "scripted" };
    const config = {
      defaults: { provider: "bench" },
      providers: { bench: { ...wire, max_concurrent, context_window: 10_000_000, prices: { input: 1, output: 2 } } },
      limits: { agents_per_run: 200_000 },
      // A cluster checks the owner's budget across its trees, so there it has one.
      budgets: { usd: database ? { limit: 1e6, period: "daily" } : 0 },
      sandbox: false,
      database,
      undo,
    };
    const boss = {
      system_prompt: promptOf(role),
      tools: ["sdk_builtin", "atn_core"],
      max_turns: 100_000,
      conversation: "fresh",
    };
    mkdirSync(join(store, "agents"), { recursive: true });
    writeFileSync(join(store, "config.yaml"), JSON.stringify(config));
    for (const id of ids) writeFileSync(join(store, "agents", `${id}.yaml`), JSON.stringify(boss));
  }

  /** Node's flags for leaving a profile of that name, if profiles are wanted. */
  const profiling = (name) =>
    profiles ? ["--cpu-prof", `--cpu-prof-dir=${profiles}`, `--cpu-prof-name=${name}.cpuprofile`] : [];

  /** One process of one contender plays a role to its end. */
  async function runIn(where, name, role, settings) {
    const isAtn = name === "atn";
    if (isAtn) furnish(where, role, settings);
    const args = isAtn
      ? [ATN, "run", "boss", "Begin.", "--json"]
      : [join(ROOT, "bench", "contenders", `${name}.js`), model.url, promptOf(role), where.store, toolsFile];
    const flags = profiling(`${name}-${role.replaceAll(":", "-")}`);
    await using child = launch([...flags, ...args], where);
    const answer = ({ stdout }) => (isAtn ? JSON.parse(stdout).output.text : stdout.trim());
    const played = await model.play(role, () => child.ended.then(answer));
    tools ??= played.tools;
    if (!isDeepStrictEqual(essence(played.tools), essence(tools))) throw new Error("its tools are not ATN's");
    const { stdout: _, ...used } = await child.ended;
    return { ...played, ...used, disk_bytes: bytesIn(where.store) };
  }

  async function run(name, role) {
    using where = place();
    return await runIn(where, name, role);
  }

  return {
    ...{ root, model, place, furnish, profiling, run, runIn },
    /** Learns ATN's tools, for the others to offer, and warms the file and compile caches. */
    async warm(names) {
      await run("atn", HELLO);
      writeFileSync(toolsFile, JSON.stringify(tools));
      for (const name of names) await run(name, "fan:2:2");
    },
    [Symbol.dispose]() {
      model[Symbol.dispose]();
      remove(root);
    },
  };
}
