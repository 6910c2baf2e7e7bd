/** Runs each task of a suite for each agent and model. */
import { mkdtemp, readdir } from "node:fs/promises";
import { join } from "node:path";
import { askedBy, identify, lists } from "../core/authority.ts";
import type { Environment } from "../core/config.ts";
import { resolve, type Spec } from "../core/definition.ts";
import type { Duration } from "../core/duration.ts";
import { AtnError } from "../core/errors.ts";
import { expand } from "../core/toolsets.ts";
import type { Session } from "../host/session.ts";
import { privateFolder, removeTree } from "../sandbox/scratch.ts";
import { makeHome, readTemplate } from "./home.ts";
import { openHome, placesIn, type RunOutcome, type RunPlan, runTask, type Setting, sandboxFor } from "./run.ts";
import type { Suite, Task } from "./suite.ts";

export interface Evaluation {
  suite: Suite;
  tasks: Task[];
  /** With none, the suite's agent, and each agent's own model. */
  agents: string[];
  models: string[];
  repeat: number;
  /** In place of the suite's and each task's. */
  timeout: Duration | undefined;
  /** Keep the folders of runs that pass too. */
  keep: boolean;
  home: string;
  env: Environment;
  /** Opens the owner's home without hosting it. It must still do so once `signal` is aborted. */
  openOwner(): Promise<Session>;
  signal: AbortSignal;
}

export type Progress =
  | { type: "skipped"; plan: RunPlan; lacks: string[] }
  | { type: "started"; plan: RunPlan; number: number; of: number }
  /** `kept` has the run's home and its folder, unless they were deleted. */
  | { type: "ended"; plan: RunPlan; outcome: RunOutcome; kept: { home: string; work: string } | undefined };

/** Runs go one at a time, so that none slows another, and each sees what those before it left of the budget. */
export async function* evaluate(evaluation: Evaluation): AsyncGenerator<Progress> {
  const { suite, tasks, repeat, env, openOwner, signal } = evaluation;
  const owner = await openOwner();
  const agents = [
    ...new Set(evaluation.agents.length ? evaluation.agents : [suite.agent ?? owner.config.defaults.agent]),
  ];
  const models = evaluation.models.length ? [...new Set(evaluation.models)] : [undefined];
  const template = await readTemplate(owner, evaluation.home, env, agents).finally(() => owner.close());
  const setting: Setting = { template, suitePath: suite.path, env, openOwner, signal };
  const root = await mkdtemp(join(privateFolder(env), "eval-"));

  try {
    const tools = new Map<string, string[]>();
    for (const agent of agents) tools.set(agent, await preflight(setting, join(root, "trial"), agent, models, tasks));

    const plans: RunPlan[] = [];
    const connectors = Object.keys(template.settings.config.connectors);
    for (const task of tasks) {
      for (const agent of agents) {
        const timeout = evaluation.timeout ?? task.timeout ?? suite.timeout;
        const has = (tool: string) => lists(tools.get(agent) ?? [], identify(tool, connectors));
        const lacks = expand(task.needs ?? [], connectors).filter((tool) => !has(tool));
        if (lacks.length) yield { type: "skipped", plan: { task, agent, model: undefined, timeout }, lacks };
        else plans.push(...models.map((model) => ({ task, agent, model, timeout })));
      }
    }
    if (!plans.length)
      throw new AtnError("invalid", "Every task was skipped. Choose an --agent that has what they need.");

    let number = 0;
    for (const plan of plans) {
      for (let round = 0; round < repeat; round++) {
        signal.throwIfAborted();
        yield { type: "started", plan, number: ++number, of: plans.length * repeat };
        const folder = join(root, String(number));
        const outcome = await runTask(setting, plan, folder).catch(async (error) => {
          await removeTree(folder);
          throw error;
        });
        const isKept = evaluation.keep || outcome.failure !== undefined;
        if (!isKept) await removeTree(folder);
        yield { type: "ended", plan, outcome, kept: isKept ? placesIn(folder) : undefined };
      }
    }
  } finally {
    if (!(await readdir(root)).length) await removeTree(root);
  }
}

/** Throws what would fail every run, such as a missing key, before any has cost money. Returns the agent's tools. */
async function preflight(
  setting: Setting,
  folder: string,
  agent: string,
  models: (string | undefined)[],
  tasks: Task[],
): Promise<string[]> {
  const { home, work } = placesIn(folder);
  try {
    await makeHome(setting.template, home, agent, work);
    const runtime = await openHome(setting, home);
    try {
      for (const model of models) await runtime.call("check_agent", { agent_id: agent, model });
      if ((await sandboxFor(setting, home, runtime.secrets).confinement()) === "unavailable") {
        const advice = "`atn doctor` says what is missing; or set `sandbox: false` in the config.";
        throw new AtnError("unavailable", `No sandbox can run here, and an evaluation has nobody to ask. ${advice}`);
      }
      for (const { name, needs } of tasks.filter((task) => task.needs)) {
        // A misspelt tool would skip the task for every agent.
        const { faults } = await runtime.call("check_definition", { definition: { tools: needs } });
        if (faults[0]) throw new AtnError("invalid", `The "needs" of the task "${name}": ${faults[0].message}`);
      }
      const { definition } = await runtime.call("get_agent", { agent_id: agent });
      return askedBy(resolve(agent, definition as Spec, {}), Object.keys(runtime.config.connectors)).tools;
    } finally {
      await runtime.close();
    }
  } finally {
    await removeTree(folder);
  }
}
