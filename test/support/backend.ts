import { join } from "node:path";
import { StoreError } from "../../src/core/errors.ts";
import { sqliteBackend } from "../../src/runtime/backend.ts";
import { localDispatcher } from "../../src/store/dispatcher.ts";

/** Counts a backend's commits, and can cut it off as a crash would: from then on, nothing is stored. */
export function cuttable({ database, ...rest }: any) {
  let isCut = false;
  const counted = (promise) => {
    backend.busy++;
    return promise.finally(() => backend.busy--);
  };
  const backend = {
    ...rest,
    commits: 0,
    /** Transactions and reads that have not ended. */
    busy: 0,
    /** Takes a turn at the database, and is not counted. */
    pass: () => database.read(async () => {}),
    /** Called before each transaction that writes, with its number. */
    onCommit: (_: number) => {},
    cut() {
      isCut = true;
    },
    database: {
      ...database,
      async transact(work, tree?) {
        backend.onCommit(++backend.commits);
        if (isCut) throw new StoreError("The process has been killed.");
        return counted(database.transact(work, tree));
      },
      read: (work) => counted(database.read(work)),
    },
  };
  return backend;
}

/** A database for one test, which can be opened again and again: on the PostgreSQL `server`, or else in its home. */
export async function backendFor(home, server?, { hasOwnClock = false } = {}) {
  if (!server) return { open: async () => cuttable(await sqliteBackend(join(home, "atn.db"))), drop: async () => {} };
  const { newDatabase } = await import("./postgres.ts");
  const { postgresBackend } = await import("../../src/store/postgres/backend.ts");
  const { url, drop } = await newDatabase(server);

  async function open() {
    const backend = await postgresBackend(url, "test");
    // pg-boss keeps real time, so it cannot tell a test that moves its own clock when all is quiet.
    if (hasOwnClock) return cuttable({ ...backend, dispatcher: localDispatcher() });
    const working = new Set();
    const serve = (work) =>
      backend.dispatcher.serve((id, lease) => {
        working.add(id);
        return work(id, lease).finally(() => working.delete(id));
      });
    const jobs = "select singleton_key as id from atn_queue.job where state <= 'active'";
    return cuttable({
      ...backend,
      dispatcher: { ...backend.dispatcher, serve },
      /** Whether any job, queued or already claimed, is for an execution that has no worker yet. */
      hasWakes: async () => (await backend.database.read((tx) => tx.all(jobs))).some(({ id }) => !working.has(id)),
    });
  }
  return { open, drop };
}
