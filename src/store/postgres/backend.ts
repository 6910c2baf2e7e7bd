import { type ConstructorOptions, PgBoss } from "pg-boss";
import { iso } from "../../core/text.ts";
import type { Backend, Cluster } from "../store.ts";
import { CONNECTION, openPostgres } from "./database.ts";
import { bossDispatcher, QUEUE, QUEUE_OPTIONS } from "./dispatcher.ts";
import { asFault } from "./faults.ts";

/** Joins the cluster whose database is at `url`. `node` is the name of this home in it. */
export async function postgresBackend(url: string, node: string, onNotice?: (text: string) => void): Promise<Backend> {
  const database = await openPostgres(url, onNotice);

  const bosses: PgBoss[] = [];

  function startBoss(options: ConstructorOptions): Promise<PgBoss> {
    const common = { connectionString: url, schema: "atn_queue", schedule: false, openTelemetry: { enabled: false } };
    const boss = new PgBoss({ ...common, ...CONNECTION, supervise: false, ...options });
    // An outage shows itself in the calls that it fails.
    boss.on("error", () => {});
    bosses.push(boss);
    return boss.start();
  }

  async function close(): Promise<void> {
    await database.close();
    await Promise.allSettled(bosses.map((boss) => boss.stop({ graceful: false })));
  }

  const rethrow = (error: unknown) => Promise.reject(asFault(url, error));

  try {
    const boss = await startBoss({ max: 4, registerInstance: false, monitorIntervalSeconds: 1 });
    if (!(await boss.getQueue(QUEUE))) await boss.createQueue(QUEUE, QUEUE_OPTIONS);
    await database.listenOn(boss.getDb());
    const cluster: Cluster = {
      node,
      // A second instance does nothing but stand in pg-boss's register, so that passing commands are not listed.
      enlist: async () =>
        void (await startBoss({ max: 1, instanceName: node, instanceHeartbeatSeconds: 4 }).catch(rethrow)),
      async nodes() {
        const live = (await boss.getInstances().catch(rethrow)).filter((instance) => instance.live);
        return live.map(({ name, pid, startedOn, heartbeatOn }) => {
          return { name: name ?? "", pid, started_at: iso(+startedOn), seen_at: iso(+heartbeatOn) };
        });
      },
    };
    return {
      database: { ...database, close },
      dispatcher: bossDispatcher(boss, database, rethrow),
      cluster,
      locksTrees: true,
    };
  } catch (error) {
    await close();
    return rethrow(error);
  }
}
