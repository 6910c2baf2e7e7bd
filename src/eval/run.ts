/** One run of one task: a new folder and home, the agent's work, and the check. */
import { join } from "node:path";
import type { Environment } from "../core/config.ts";
import { OWNER } from "../core/definition.ts";
import { type Duration, toMs } from "../core/duration.ts";
import { AtnError } from "../core/errors.ts";
import type { Secrets } from "../core/secrets.ts";
import { outputText } from "../core/text.ts";
import { type Client, type RunResult, resultOf } from "../runtime/client.ts";
import { openRuntime, type Runtime } from "../runtime/runtime.ts";
import { createSandbox } from "../sandbox/sandbox.ts";
import { privateFolder } from "../sandbox/scratch.ts";
import type { Sandbox } from "../sandbox/workspace.ts";
import { serially } from "../system/serially.ts";
import { runCheck } from "./check.ts";
import { makeFolder } from "./folder.ts";
import { makeHome, type Template } from "./home.ts";
import { type RunRecord, readRecord } from "./record.ts";
import { type SharedSpend, shareSpend } from "./spend.ts";
import type { Task } from "./suite.ts";

/** A check has as long as its task had, but no less than this. */
const LEAST_CHECK_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What all runs of an evaluation have in common. */
export interface Setting {
  template: Template;
  suitePath: string;
  env: Environment;
  openOwner(): Promise<Client>;
  signal: AbortSignal;
}

export interface RunPlan {
  task: Task;
  agent: string;
  /** Without one, the agent's own. */
  model: string | undefined;
  timeout: Duration;
}

export interface RunOutcome {
  /** Why it did not pass, if it did not. */
  failure: string | undefined;
  /** Each `provider:model` that was called. */
  models: string[];
  cost_usd: number;
  total_tokens: number;
  seconds: number;
}

export function placesIn(folder: string): { home: string; work: string } {
  return { home: join(folder, "home"), work: join(folder, "work") };
}

/** The sandbox hides the home that it is given. Here the owner's home and the other runs must be hidden too. */
function privatePlaces({ template, env }: Setting): string[] {
  return [template.ownerHome, privateFolder(env)];
}

export function openHome(setting: Setting, home: string): Promise<Runtime> {
  const { env, template, suitePath } = setting;
  return openRuntime({ home, env, settings: template.settings, hiddenPaths: [...privatePlaces(setting), suitePath] });
}

export function sandboxFor(setting: Setting, home: string, secrets: Secrets): Sandbox {
  const { config, variables } = setting.template.settings;
  return createSandbox({
    enabled: config.sandbox,
    home,
    env: setting.env,
    secrets,
    hiddenVariables: variables,
    hiddenPaths: privatePlaces(setting),
  });
}

/** Throws if the evaluation cannot go on: it was stopped, or the owner's budget is spent. */
export async function runTask(setting: Setting, plan: RunPlan, folder: string): Promise<RunOutcome> {
  const { template, suitePath, signal } = setting;
  const { home, work } = placesIn(folder);
  await makeFolder(plan.task, suitePath, work);
  await makeHome(template, home, plan.agent, work);
  signal.throwIfAborted();

  const spend = shareSpend(setting.openOwner);
  const runtime = await openHome(setting, home);
  const sandbox = sandboxFor(setting, home, runtime.secrets);
  const { result, record, seconds } = await host(runtime, spend, plan, work, signal).finally(async () => {
    await runtime.close();
    // Calls that were cut off are charged as the engine stops, so the last count comes after it.
    const stopped = await openHome(setting, home);
    try {
      await spend.sync(stopped);
      for (const { id } of await stopped.call("list_agents", {})) await sandbox.forget(id);
    } finally {
      await stopped.close();
    }
  });
  requireBudget(record);

  let failure: string | undefined;
  if (!result) failure = `It timed out after ${toMs(plan.timeout) / 1000} s.`;
  else if (result.status !== "completed")
    failure = `The run ${result.status === "failed" ? "failed" : "was killed"}: ${result.error}`;
  else {
    failure = await runCheck(sandbox, {
      command: plan.task.check,
      work,
      suitePath,
      answer: outputText(result.output),
      record,
      path: setting.env.PATH,
      timeoutMs: Math.max(toMs(plan.timeout), LEAST_CHECK_MS),
      signal,
    });
  }

  const rows = spend.own();
  return {
    failure: runtime.secrets.mask(failure),
    models: [...new Set(rows.map(({ provider, model }) => `${provider}:${model}`))],
    cost_usd: rows.reduce((sum, { usd }) => sum + usd, 0),
    total_tokens: rows.reduce((sum, { input, output }) => sum + input + output, 0),
    seconds,
  };
}

/** Runs the agent until it answers. There is no `result` if its time ran out first. */
async function host(
  runtime: Runtime,
  spend: SharedSpend,
  { task, agent, model, timeout }: RunPlan,
  work: string,
  signal: AbortSignal,
): Promise<{ result: RunResult | undefined; record: RunRecord; seconds: number }> {
  const sync = serially(() => spend.sync(runtime));
  await sync();
  const fault = new AbortController();
  const ended = new AbortController();
  const fail = (error: unknown) => fault.abort(error);

  // After each call, so that an evaluation which is killed has charged the owner for all but its last moment.
  async function chargeOwner(): Promise<void> {
    for await (const { type } of runtime.events({ after: 0, signal: ended.signal })) {
      if (/^model\.(completed|failed|retried)$/.test(type)) sync().catch(fail);
    }
  }

  const charging = chargeOwner().catch(fail);
  try {
    // It is no daemon, so no schedule fires, and it has no port, so no webhook arrives.
    await runtime.host({ daemon: false, canAsk: () => false, onFault: fail });
    const began = performance.now();
    const started = await runtime.call("start_run", { agent_id: agent, message: task.message, model, cwd: work });
    const late = AbortSignal.timeout(Math.min(toMs(timeout), LONGEST_TIMER_MS));
    const result = await resultOf(runtime, started, AbortSignal.any([signal, fault.signal, late])).catch((error) => {
      if (error !== late.reason) throw error;
      return undefined;
    });
    const seconds = (performance.now() - began) / 1000;
    return { result, seconds, record: await readRecord(runtime, agent, started.execution_id) };
  } finally {
    ended.abort();
    await charging;
    // A home that is kept must hold no work that a later command there would take up.
    for (const { id, agent } of (await runtime.call("get_open_work", {})).open) {
      await runtime.call("interrupt_agent", { agent_id: agent, execution_id: id });
    }
    await sync();
  }
}

/** A run that the owner's budget cut short says nothing about the agent, and no later one would get further. */
function requireBudget({ events }: RunRecord): void {
  for (const { type, data } of events) {
    if (type === "budget.exceeded" && data.holder === OWNER && data.period !== "execution")
      throw new AtnError("refused", `The evaluation stopped. ${data.error}`);
  }
}
