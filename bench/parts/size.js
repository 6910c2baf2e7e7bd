/** What one agent's largest work costs the daemon and the other agents. */
import { cpSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { launch } from "../lib/launch.js";
import { interleave } from "../lib/rounds.js";
import { casesOf } from "../size/cases.js";
import { perform } from "../size/stage.js";

export const CASES = Object.keys(casesOf());

export async function size(lab, options) {
  const cases = casesOf(options.small);
  using crowded = lab.place();
  let seeding;

  function seed(children) {
    options.say(`storing ${children} finished agents`);
    return launch([join(import.meta.dirname, "seed.js"), crowded.store, children, "crowd"], crowded).ended;
  }

  const measured = await interleave(options, options.cases ?? CASES, async (name) => {
    const { agents, children, work } = cases[name];
    using home = lab.place();
    if (children) {
      seeding ??= seed(children);
      await seeding;
      cpSync(crowded.store, home.store, { recursive: true });
    }
    return { ...(await perform(home, agents, work, lab.profiling(`size-${name}`))), load: loadavg()[0] };
  });
  const described = Object.entries(measured).map(([name, figures]) => {
    const { title, outcome } = cases[name];
    return [name, { title, outcome: outcome(figures), ...figures }];
  });
  return { cases: Object.fromEntries(described) };
}
