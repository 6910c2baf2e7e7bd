/** `npm run bench`. docs/performance.md has the method. */
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CONTENDERS, PEERS } from "./lib/contenders.js";
import { openLab } from "./lib/lab.js";
import { stopping } from "./lib/launch.js";
import { buildAtn, installPeers } from "./lib/prepare.js";
import { settingOf } from "./lib/setting.js";
import { cluster } from "./parts/cluster.js";
import { idle } from "./parts/idle.js";
import { large, thread, tree } from "./parts/race.js";
import { CASES, size } from "./parts/size.js";
import { start } from "./parts/start.js";
import { undo } from "./parts/undo.js";
import { wake } from "./parts/wake.js";
import { workflow } from "./parts/workflow.js";
import { publish, readResults, summaryOf } from "./report/publish.js";

const EVERYONE = Object.keys(CONTENDERS);

/** `start` is first, while the runner is small and quick to fork. A part with no `contenders` has no choice of them. */
const PARTS = {
  start: { measure: start, rounds: 5, contenders: EVERYONE },
  thread: { measure: thread, rounds: 5, contenders: EVERYONE },
  tree: { measure: tree, rounds: 3, contenders: EVERYONE },
  wake: { measure: wake, rounds: 5 },
  large: { measure: large, rounds: 3, contenders: ["atn", "floor"] },
  workflow: { measure: workflow, rounds: 3 },
  idle: { measure: idle, rounds: 3 },
  undo: { measure: undo, rounds: 5 },
  size: { measure: size, rounds: 1 },
  cluster: { measure: cluster, rounds: 1 },
};

const USAGE = `npm run bench -- [PART…] [--rounds N] [--only NAME,…] [--case NAME,…] [--small] [--profile FOLDER] [--report]

  PART       ${Object.keys(PARTS).join(", ")}; by default, all
  --rounds   runs of each contender, in place of each part's own number
  --only     ${EVERYONE.join(", ")}; saves nothing
  --case     of size: ${CASES.join(", ")}; saves nothing
  --small    tiny sizes and one round, to see that it works; saves nothing
  --profile  leaves a CPU profile of each contender's last run of each workload there; saves no figures
  --report   measures nothing, and rewrites the docs from bench/results.json`;

function checked(names, known, what) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`There is no ${what} "${unknown}". Choose from ${known.join(", ")}.`);
  return known.filter((name) => names.includes(name));
}

function readArguments() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }];
  const options = { rounds: text, only: text, case: text, small: flag, profile: text, report: flag, help: flag };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (!/^[1-9]\d*$/.test(values.rounds ?? "1")) throw new Error("--rounds takes a whole number, from 1.");
  const parts = Object.keys(PARTS);
  return {
    ...values,
    parts: positionals.length ? checked(positionals, parts, "part") : parts,
    only: values.only === undefined ? undefined : checked(values.only.split(","), EVERYONE, "contender"),
    cases: values.case === undefined ? undefined : checked(values.case.split(","), CASES, "case"),
  };
}

async function measure({ parts, only, cases, small, rounds, profile }) {
  const contendersOf = (part) => (PARTS[part].contenders ? (only ?? PARTS[part].contenders) : ["floor"]);
  const entrants = [...new Set(parts.flatMap(contendersOf))];
  buildAtn();
  if (entrants.some((name) => PEERS.includes(name))) installPeers();

  const began = performance.now();
  const log = (text) => console.error(`${((performance.now() - began) / 1000).toFixed(0).padStart(4)}s ${text}`);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopping.abort());
  using lab = await openLab(profile && resolve(profile));
  const setting = settingOf(lab.root);
  if (setting.sync_ms < 0.02) log(`A sync costs nothing in ${lab.root}. Set TMPDIR to a folder on a real disk.`);
  log("warming up");
  await lab.warm(entrants);

  const saves = !small && !only && !cases && !profile;
  const results = {};
  for (const part of parts) {
    const say = (text) => log(`${part} ${text}`);
    const options = {
      small,
      say,
      cases,
      contenders: contendersOf(part),
      rounds: +(rounds ?? (small ? 1 : PARTS[part].rounds)),
    };
    try {
      const figures = await PARTS[part].measure(lab, options);
      if (!figures) continue;
      results[part] = { ...setting, rounds: options.rounds, ...figures };
      if (saves) publish({ ...readResults(), [part]: results[part] });
    } catch (error) {
      stopping.signal.throwIfAborted();
      say(`failed: ${(error.suppressed ?? error).message}`);
      process.exitCode = 1;
    }
  }
  console.log(summaryOf(results));
  log(saves ? "What was measured is in bench/results.json and the docs." : "Nothing was saved.");
}

try {
  const given = readArguments();
  if (given.help) console.log(USAGE);
  else if (given.report) publish(readResults());
  else await measure(given);
} catch (error) {
  const { aborted } = stopping.signal;
  console.error(`bench: ${aborted ? "stopped." : error.message}`);
  process.exitCode = aborted ? 130 : 2;
}
