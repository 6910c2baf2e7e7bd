/** The owner's config and agents, which differ from seed to seed. */
import { script } from "../support/script.ts";
import { modelIn } from "./model.ts";

/** Each has providers of its own, so that a bill says whose it is. */
const TREES = ["rich", "poor", "clerk"];

export const RICH_TOOLS = ["pay", "look", "bash", "pipeline_deploy", "atn_full"];

export function fleetIn(world) {
  const { pick } = world.roll;
  const limits = {
    rich: pick([0, 60_000, 200_000]),
    poor: pick([0, 15_000, 40_000]),
    clerk: pick([0, 5000]),
    user: pick([0, 0, 100_000]),
  };
  const daily = (holder) => ({ tokens: { limit: limits[holder], period: "daily" } });
  const faultOdds = pick([0, 0.05, 0.25]);
  const traits = {
    context_window: pick([12_000, 200_000]),
    max_concurrent: pick([1, 3, 16]),
    silence_timeout: 30,
  };
  const chain = (tree) => [`${tree}1`, `${tree}2`];
  const thinker = (id) => ({ id, provider: chain(id), max_tokens: 2000, budgets: daily(id) });
  // Both fire once a minute.
  const schedule = () => pick(["1m", { cron: "* * * * *", timezone: "UTC" }]);

  return {
    limits,
    config: {
      providers: Object.fromEntries(TREES.flatMap(chain).map((name) => [name, traits])),
      budgets: daily("user"),
      limits: { agents_per_run: 15 },
    },
    models: Object.fromEntries(
      TREES.flatMap((tree) => chain(tree).map((name) => [name, modelIn(world, tree, faultOdds)])),
    ),
    agents: [
      { ...thinker("rich"), tools: RICH_TOOLS, approve: pick([[], ["pay"], ["pay", "bash"]]) },
      { ...thinker("poor"), tools: ["look", "atn_core"] },
      {
        ...thinker("clerk"),
        prompt: "File it.",
        webhook: { secret: "a-secret-of-the-simulation" },
        schedule: schedule(),
        concurrency: pick([1, 3]),
      },
      {
        id: "deploy",
        schedule: schedule(),
        expose_as_tool: true,
        steps: [{ ...script("version"), stop_if: "unchanged" }, script("deploy")],
      },
    ] as any[],
  };
}
