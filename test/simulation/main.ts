/** `npm run simulate` runs 10,000 seeds. `npm run simulate -- 1234` replays one, and prints its events. */
import { range } from "../support/script.ts";
import { simulate } from "./scenario.ts";

const replayed = process.argv[2];
const seeds = replayed ? [Number(replayed)] : range(Number(process.env.SEEDS ?? 10_000));
const totals = {};
let failed = 0;

// The first run loads modules, which takes real time and so would make its order of events its own.
await simulate(0);
for (const seed of seeds) {
  const { broken, reached, log } = await simulate(seed);
  if (replayed) for (const { at, agent_id, type } of log) console.log(at, agent_id, type);
  for (const promise of broken) console.log(`seed ${seed}: ${promise}`);
  for (const [situation, times] of Object.entries(reached)) totals[situation] = (totals[situation] ?? 0) + times;
  if (broken.length) failed++;
}
console.table(totals);
console.log(`${failed} of ${seeds.length} seeds broke a promise.`);
process.exitCode = Math.sign(failed);
