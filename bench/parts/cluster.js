/** One tree on one, two and three `atn serve` nodes that share a PostgreSQL. */
import { postgresPrograms } from "../../test/support/programs.ts";
import { serve } from "../lib/daemon.js";
import { interleave } from "../lib/rounds.js";

const NODES = [1, 2, 3];
const GOLDEN = 0.618_034;

function workloads(small) {
  return small
    ? {
        realistic: { children: 6, turns: 2, max_concurrent: 2, latency_ms: [100, 200] },
        instant: { children: 10, turns: 2, max_concurrent: 64, latency_ms: [0, 0] },
      }
    : {
        realistic: { children: 96, turns: 3, max_concurrent: 16, latency_ms: [1000, 2000] },
        instant: { children: 100, turns: 10, max_concurrent: 64, latency_ms: [0, 0] },
      };
}

async function measure(lab, postgres, count, { children, turns, max_concurrent, latency_ms: [least, most] }) {
  const role = `fan:${children}:${turns - 1}`;
  await using stack = new AsyncDisposableStack();
  const database = stack.use(await postgres.database());
  const nodes = [];
  while (nodes.length < count) {
    const home = stack.use(lab.place());
    lab.furnish(home, role, { max_concurrent, database: database.url });
    nodes.push(stack.use(await serve(home)));
  }
  const cpuMs = async () =>
    (await Promise.all(nodes.map((node) => node.report()))).reduce((sum, used) => sum + used.cpu_ms, 0);
  const read = async () => ({ ...(await database.work()), cpu_ms: await cpuMs() });

  const before = await read();
  // Steps of the golden ratio spread evenly over the range, and are the same in every run.
  const playing = lab.model.play(role, nodes[0].run, (n) => least + ((n * GOLDEN) % 1) * (most - least));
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
    ...{ ...Object.fromEntries(perTurn), lock_ms: lock.ms / calls.length, lock_share: lock.share },
  };
}

export async function cluster(lab, options) {
  if (!postgresPrograms()) return void options.say("skipped, as PostgreSQL's server (pg_ctl) is not installed");
  const { openPostgres } = await import("./postgres.js");
  await using postgres = await openPostgres();
  const results = { postgres: postgres.version };
  for (const [name, workload] of Object.entries(workloads(options.small))) {
    const labelled = { ...options, say: (text) => options.say(`${name} ${text}`) };
    const nodes = await interleave(labelled, NODES, (count) => measure(lab, postgres, count, workload));
    results[name] = { ...workload, nodes };
  }
  return results;
}
