/** The real runtime on a database in memory and a manual clock. It can be killed before any commit, and starts again. */
import { AsyncLocalStorage } from "node:async_hooks";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { parseConfig } from "../../src/definitions/config.ts";
import { openRuntime } from "../../src/runtime/runtime.ts";
import { localDispatcher } from "../../src/store/dispatcher.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { cuttable } from "../support/backend.ts";

/** Holds the id of the execution whose worker is running, so that a model or a shell can tell whom it serves. */
export const working = new AsyncLocalStorage<string>();

export async function machine({
  clock,
  config,
  crashesAt = (_) => false,
  home = join(tmpdir(), "atn-no-home"),
  canAsk = true,
  /** Holds each transaction to one tree, as a cluster does, though none runs beside another. */
  locksTrees = false,
  ...given
}) {
  const database = await openSqlite(":memory:");
  const settings = parseConfig({ sandbox: false, ...config }, {});
  let isDead = false;
  let activity = 0;

  const m: any = {
    commits: 0,
    crashes: 0,
    rows: (text, ...values) => database.read((tx) => tx.all(text, ...values)),

    /** Resolves once nothing more can happen without time passing. A dead runtime is started again on the way. */
    async settle() {
      for (let calm = 0, last = -1; calm < 3; last = activity, await nextTick()) {
        if (isDead) await m.restart();
        calm = activity === last ? calm + 1 : 0;
      }
    },

    async restart() {
      await m.atn?.close();
      isDead = false;
      // Transactions share commits, and each must go on as its own worker.
      const counted = (method) => (work, tree?) => method(AsyncLocalStorage.bind(work), tree).finally(() => activity++);
      const kept = {
        ...database,
        transact: counted(database.transact),
        read: counted(database.read),
        close: async () => {},
      };
      const local = localDispatcher();
      const serve = (work) => local.serve((id) => working.run(id, work, id));
      const backend = cuttable({ database: kept, dispatcher: { ...local, serve }, locksTrees });
      m.atn = await openRuntime({ home, env: { PATH: process.env.PATH }, settings, clock, backend, ...given });
      const engine = await m.atn.host({
        daemon: true,
        canAsk: () => canAsk,
        onFault: (error) => isDead || m.faults.push(error),
      });
      m.idle = engine.idle;
      backend.onCommit = () => {
        activity++;
        if (isDead || !crashesAt(++m.commits)) return;
        isDead = true;
        m.crashes++;
        backend.cut();
      };
    },

    call: (name, input, idempotencyKey?) => m.insist((atn) => atn.call(name, input, { idempotencyKey })),

    /** Makes a request as a client would that tries again when there is no answer. */
    async insist(request) {
      for (;;) {
        try {
          return await request(m.atn);
        } catch (error) {
          if (error.code !== "unavailable") throw error;
          await m.settle();
        }
      }
    },

    async hasOpenWork() {
      await m.settle();
      return (await m.call("get_status", {})).open.length > 0;
    },

    async close() {
      await m.atn.close();
      await database.close();
    },
    faults: [],
  };
  await m.restart();
  return m;
}
