/** Trees on one, two and three `atn serve` nodes that share a PostgreSQL. */
import { postgresPrograms } from "../../test/support/programs.ts";
import { serve } from "../lib/daemon.js";
import { interleave } from "../lib/rounds.js";

const NODES = [1, 2, 3];
const GOLDEN = 0.618_034;

function workloads(small) {
  const all = {
    slow: { trees: 24, children: 2, turns: 10, max_concurrent: 8, latency_ms: [900, 1100], isFar: true },
    near: { trees: 16, children: 2, turns: 12, max_concurrent: 64, latency_ms: [100, 100], isFar: false },
    far: { trees: 16, children: 2, turns: 12, max_concurrent: 64, latency_ms: [100, 100], isFar: true },
    single: { trees: 1, children: 32, turns: 12, max_concurrent: 64, latency_ms: [100, 100], isFar: true },
  };
  const tiny = { trees: 2, children: 2, turns: 2, latency_ms: [0, 0] };
  return small ? { slow: { ...all.slow, ...tiny }, near: { ...all.near, ...tiny } } : all;
}

async function measure(lab, postgres, count, workload) {
  const {
    trees,
    children,
    turns,
    max_concurrent,
    latency_ms: [least, most],
    isFar,
  } = workload;
  const role = `fan:${children}:${turns - 1}`;
  const ids = Array.from({ length: trees }, (_, n) => `boss${n}`);
  await using stack = new AsyncDisposableStack();
  const database = stack.use(await postgres.database());
  const { url } = isFar ? stack.use(await postgres.faraway(database.url)) : database;
  const nodes = [];
  while (nodes.length < count) {
    const home = stack.use(lab.place());
    lab.furnish(home, role, { max_concurrent, database: url, ids });
    nodes.push(stack.use(await serve(home)));
  }
  const runAll = async () => [...new Set(await Promise.all(ids.map((id, n) => nodes[n % count].run(id))))].join();
  const cpuMs = async () =>
    (await Promise.all(nodes.map((node) => node.report()))).reduce((sum, used) => sum + used.cpu_ms, 0);
  const read = async () => ({ ...(await database.work()), cpu_ms: await cpuMs() });

  const before = await read();
  // Steps of the golden ratio spread evenly over the range, and are the same in every run.
  const playing = lab.model.play(role, runAll, (n) => least + ((n * GOLDEN) % 1) * (most - least), trees);
  const lock = await postgres.lockTime(playing);
  const { ms, calls } = await playing;
  const after = await read();
  await Promise.all(nodes.map((node) => node.stop()));
  after.transactions = (await database.finalWork()).transactions;

  const perTurn = ["statements", "transactions", "wal_bytes", "cpu_ms"].map((key) => [
    key,
    (after[key] - before[key]) / calls.length,
  ]);
  return {
    ...{ ms, turns: calls.length, turns_a_second: (1000 * calls.length) / ms },
    ...{ ...Object.fromEntries(perTurn), lock_share: lock.share },
  };
}

export async function cluster(lab, options) {
  if (!postgresPrograms()) return void options.say("skipped, as PostgreSQL's server (pg_ctl) is not installed");
  const { openPostgres } = await import("./postgres.js");
  await using postgres = await openPostgres();
  const results = { postgres: postgres.version, workloads: [] };
  for (const [name, workload] of Object.entries(workloads(options.small))) {
    const labelled = { ...options, say: (text) => options.say(`${name} ${text}`) };
    const nodes = await interleave(labelled, NODES, (count) => measure(lab, postgres, count, workload));
    results.workloads.push({ ...workload, nodes });
  }
  return results;
}
