import { isDuration } from "../../core/duration.ts";
import { AtnError, messageOf } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import { formatProblem } from "../../definitions/problem.ts";
import { evaluate, type Progress } from "../../eval/evaluate.ts";
import { resultsOf, type Score, totalsOf } from "../../eval/results.ts";
import { chooseTasks, readSuite, SHIPPED_SUITE } from "../../eval/suite.ts";
import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { dollars, mark, span, spent, tokens } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";
import { bold, dim, type Text } from "../terminal/text.ts";

interface Options {
  model?: string[];
  agent?: string[];
  task?: string[];
  repeat?: string;
  timeout?: string;
  keep?: boolean;
}

type Ended = Extract<Progress, { type: "ended" }>;

export default async function evaluateSuite(cli: Cli, path: string | undefined, options: Options): Promise<number> {
  const { out, home, env, signal } = cli;
  const { timeout } = options;
  if (timeout !== undefined && !isDuration(timeout)) {
    throw new AtnError("invalid", `--timeout must be an interval such as 90s or 30m, and "${timeout}" is not.`);
  }
  const suite = readSuite(path ?? SHIPPED_SUITE);
  for (const warning of suite.warnings) out.say(dim(formatProblem(warning)));
  const evaluation = evaluate({
    suite,
    tasks: chooseTasks(suite, options.task ?? []),
    agents: options.agent ?? [],
    models: options.model ?? [],
    repeat: wholeNumber("--repeat", options.repeat) ?? 1,
    timeout,
    keep: Boolean(options.keep),
    home,
    env,
    // What was spent is recorded after Ctrl-C too.
    openOwner: () => cli.open({ seed: false, signal: undefined }),
    signal,
  });

  const runs: Ended[] = [];
  try {
    for await (const progress of evaluation) {
      out.say(...progressLines(progress));
      if (progress.type === "ended") runs.push(progress);
    }
  } catch (error) {
    if (runs.length) print(cli, runs, messageOf(error));
    throw error;
  }
  print(cli, runs);
  return runs.some(({ outcome }) => outcome.failure) ? 1 : 0;
}

function progressLines(progress: Progress): Text[] {
  const { task, agent, model } = progress.plan;
  const title = [task.name, agent, model].filter(Boolean).join(" · ");
  if (progress.type === "skipped") return [dim(`${title}: skipped, as it lacks ${progress.lacks.join(", ")}`)];
  if (progress.type === "started") return [[dim(`[${progress.number}/${progress.of}] `), title]];
  const { outcome, kept } = progress;
  const cost = [span(outcome.seconds * 1000), spent(outcome)].filter(Boolean).join(" · ");
  return [
    ["  ", mark(outcome.failure ? "failed" : "completed"), outcome.failure ? " failed " : " passed ", dim(cost)],
    outcome.failure && `    ${glimpse(outcome.failure, 300)}`,
    kept && dim(`    Transcript: ${transcriptCommand(kept.home, agent)}`),
    kept && dim(`    Files: ${kept.work}`),
  ].filter(Boolean);
}

function transcriptCommand(home: string, agent: string): string {
  return `ATN_HOME=${home} atn transcript ${agent}`;
}

/** `stopped` says why the evaluation did not reach its end. */
function print({ out }: Cli, runs: Ended[], stopped?: string): void {
  const results = resultsOf(runs);
  const totals = totalsOf(runs);
  const kept = runs.flatMap(({ plan: { task, agent, model }, outcome, kept }) =>
    kept
      ? {
          task: task.name,
          agent,
          model: model ?? outcome.models.join(", "),
          failure: outcome.failure ?? null,
          home: kept.home,
          folder: kept.work,
          transcript: transcriptCommand(kept.home, agent),
        }
      : [],
  );
  const rows: ({ task: Text } & Score)[] = [...results];
  if (results.length > totals.length) rows.push(...totals.map((total) => ({ task: bold("total"), ...total })));
  const lines = table(
    rows,
    [
      { head: "TASK", cell: (row) => row.task },
      { head: "AGENT", cell: (row) => row.agent },
      { head: "MODEL", cell: (row) => row.model, flexible: true },
      { head: "PASSED", cell: (row) => `${row.passed}/${row.runs}`, right: true },
      { head: "TOKENS", cell: (row) => tokens(row.total_tokens), right: true },
      { head: "COST", cell: (row) => dollars(row.cost_usd), right: true },
      { head: "TIME", cell: (row) => span(row.seconds * 1000), right: true },
    ],
    out.width,
  );
  out.say("");
  out.print({ results, totals, kept, stopped }, [...lines, stopped && "The evaluation stopped early."]);
}
