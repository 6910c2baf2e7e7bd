/** Adding runs up. */
import type { RunOutcome, RunPlan } from "./run.ts";

export interface Score {
  agent: string;
  model: string;
  passed: number;
  runs: number;
  cost_usd: number;
  total_tokens: number;
  seconds: number;
}

export interface Finished {
  plan: RunPlan;
  outcome: RunOutcome;
}

/** A row for each task, agent and model, in the order in which they ran. */
export function resultsOf(runs: Finished[]): ({ task: string } & Score)[] {
  return [...Map.groupBy(runs, ({ plan }) => plan)].map(([plan, own]) => ({
    task: plan.task.name,
    ...score(plan, own),
  }));
}

/** A row for each agent and model, over all tasks. */
export function totalsOf(runs: Finished[]): Score[] {
  const groups = Map.groupBy(runs, ({ plan }) => JSON.stringify([plan.agent, plan.model]));
  return [...groups.values()].flatMap((own) => (own[0] ? [score(own[0].plan, own)] : []));
}

function score({ agent, model }: RunPlan, runs: Finished[]): Score {
  const outcomes = runs.map(({ outcome }) => outcome);
  const sum = (key: "cost_usd" | "total_tokens" | "seconds") => outcomes.reduce((total, each) => total + each[key], 0);
  return {
    agent,
    model: model ?? [...new Set(outcomes.flatMap(({ models }) => models))].join(", "),
    passed: outcomes.filter(({ failure }) => failure === undefined).length,
    runs: outcomes.length,
    cost_usd: Number(sum("cost_usd").toFixed(9)),
    total_tokens: sum("total_tokens"),
    seconds: Number(sum("seconds").toFixed(3)),
  };
}
