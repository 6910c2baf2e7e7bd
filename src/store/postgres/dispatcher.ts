/** Wakes as pg-boss jobs: sent inside the transaction that causes them, and taken over when their node falls silent. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Db, Job, PgBoss } from "pg-boss";
import { serially } from "../../system/serially.ts";
import type { Database, Dispatcher, Sql, Value, Work } from "../store.ts";

export const QUEUE = "wakes";

/** For each execution, one job is active and at most one more is queued. */
export const QUEUE_OPTIONS = {
  policy: "stately",
  heartbeatSeconds: 10,
  expireInSeconds: 14 * 86_400,
  retryLimit: 1_000_000,
  deleteAfterSeconds: 3600,
} as const;

const TICK_MS = 1000;
/** After an outage every node's heartbeat is late. They all get this many ticks to show that they are alive. */
const GRACE_TICKS = 4;
/** After an outage pg-boss can take this long to listen again. Until then, only the rows tell of a kill. */
const DEAF_TICKS = 31;

/** Up to this many, a node takes jobs one at a time, which spreads them evenly. Past it, speed matters more. */
const FEW = 32;

type Wake = Job<{ id: string }>;

/** pg-boss writes its own `$1`, which passes through as it is. */
const inside = (sql: Sql): Db => ({
  executeSql: async (text, values = []) => ({ rows: await sql.all(text, ...(values as Value[])) }),
});

export function bossDispatcher(
  boss: PgBoss,
  database: Database,
  asFault: (error: unknown) => Promise<never>,
): Dispatcher {
  const held = new Map<Wake, { lost: AbortController; done: Promise<void> }>();
  let work: Work | undefined;
  let resign: (() => Promise<void>) | undefined;
  let goodTicks = 0;
  let deafTicks = 0;

  const wake: Dispatcher["wake"] = async (tx, id) => {
    await boss.send(QUEUE, { id }, { singletonKey: id, db: inside(tx) }).catch(asFault);
    tx.signal({ type: "wakes" });
  };

  async function isHeld(sql: Sql, { id, retryCount }: Wake): Promise<boolean> {
    const job = await boss.getJobById(QUEUE, id, { db: inside(sql) }).catch(asFault);
    return job?.state === "active" && job.retryCount === retryCount;
  }

  async function serveOne(job: Wake, lost: AbortSignal): Promise<void> {
    await work?.(job.data.id, { lost, isHeld: (sql) => isHeld(sql, job) });
    try {
      // Work that a stop cut short goes straight back in the queue.
      if (!work) await database.transact((tx) => wake(tx, job.data.id));
      await boss.deleteJob(QUEUE, job);
    } catch {
      // Its heartbeat lapses, and it is served again, which is harmless.
    }
    held.delete(job);
    void fetch();
  }

  const fetch = serially(async () => {
    // The busier a node is, the later it asks, so work goes to the one with the least.
    await sleep(Math.min(held.size, FEW));
    const batchSize = held.size < FEW ? 1 : held.size >> 2;
    const jobs: Wake[] = work ? await boss.fetch<Wake["data"]>(QUEUE, { batchSize }).catch(() => []) : [];
    for (const job of jobs) {
      const lost = new AbortController();
      held.set(job, { lost, done: serveOne(job, lost.signal) });
    }
    if (jobs.length === batchSize) void fetch();
  });

  const tick = serially(async () => {
    try {
      const jobs = [...held];
      const { affected = 0 } = jobs.length
        ? await boss.touch(
            QUEUE,
            jobs.map(([job]) => job),
          )
        : {};
      for (const [job, { lost }] of affected < jobs.length ? jobs : []) {
        if (held.has(job) && !(await database.read((tx) => isHeld(tx, job)))) lost.abort();
      }
      await (++goodTicks > GRACE_TICKS ? boss.supervise(QUEUE) : boss.getQueue(QUEUE));
      if (deafTicks-- > 0) database.signal({ type: "missed" });
      void fetch();
    } catch {
      goodTicks = 0;
      deafTicks = DEAF_TICKS;
    }
  });

  return {
    wake,
    async serve(worker) {
      const unwatch = database.watch(({ type }) => (type === "wakes" || type === "missed") && fetch());
      const ticking = setInterval(tick, TICK_MS);
      resign = async () => {
        unwatch();
        await fetch();
        await Promise.all([...held.values()].map(({ done }) => done));
        clearInterval(ticking);
        await database.read(async (tx) => tx.signal({ type: "wakes" })).catch(() => {});
      };
      work = worker;
      void fetch();
    },
    async stop() {
      work = undefined;
      await resign?.();
    },
  };
}
