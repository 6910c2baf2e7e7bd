/**
 * The store on PostgreSQL. Statements are pipelined, so a transaction waits for the network only when it reads.
 *
 * Advisory locks are always taken in this order, and two trees never write one row under their own locks:
 * 1. the fleet's, which a transaction has either alone, or shared together with that of one tree;
 * 2. that of the shared rows, if it writes any;
 * 3. that of commits, for which it sends all that is left in one go, so that no round trip is made while it is held.
 */
import pLimit from "p-limit";
import pg from "pg";
import type { Db } from "pg-boss";
import { AtnError, StoreError } from "../../core/errors.ts";
import { batched, type Connection, type Ending, type Scope } from "../batch.ts";
import { Known } from "../known.ts";
import { FORMAT, migrate, storedVersion } from "../migrations.ts";
import type { Database, Sql, Value } from "../store.ts";
import { column, exists } from "../table.ts";
import { asFault, nameOf } from "./faults.ts";
import { saveBeforeMigration } from "./save.ts";
import { CHANNEL, createSignals } from "./signals.ts";

const LOCK = {
  fleet: "select pg_advisory_xact_lock(hashtext('atn'))",
  tree: "select pg_advisory_xact_lock_shared(hashtext('atn')), pg_advisory_xact_lock(1, hashtext(?))",
  shared: "select pg_advisory_xact_lock(2, 0)",
  commit: "select pg_advisory_xact_lock(3, 0)",
};
const MOST_CONNECTIONS = 10;
/** Whatever the server's default, each statement must see what was committed while this one waited for its lock. */
const BEGIN_WRITE = "begin isolation level read committed";
const BEGIN_READ = "begin isolation level repeatable read read only";

/** The timeouts are what free the locks when the node that holds them is frozen or cut off. */
const SESSION = "set search_path = atn; set idle_in_transaction_session_timeout = '5s'; set statement_timeout = '12s'";

export const CONNECTION = {
  application_name: `atn ${FORMAT}`,
  connectionTimeoutMillis: 5000,
  query_timeout: 15_000,
  keepAlive: true,
};

/** A migration takes as long as the store is large. */
const NO_TIMEOUT = { query_timeout: 2 ** 31 - 1 };

const NUMBERS: number[] = [pg.types.builtins.INT8, pg.types.builtins.NUMERIC];
const types = { getTypeParser: (oid: number) => (NUMBERS.includes(oid) ? Number : pg.types.getTypeParser(oid)) };

export interface Postgres extends Database {
  /** Hears other nodes' signals, through a connection that mends itself. */
  listenOn(db: Db): Promise<void>;
}

export async function openPostgres(url: string, onNotice?: (text: string) => void): Promise<Postgres> {
  const onConnect = (client: pg.ClientBase) => client.on("error", () => {}).query(SESSION);
  const pool = new pg.Pool({
    connectionString: url,
    max: MOST_CONNECTIONS,
    pipeline: true,
    types,
    onConnect,
    ...CONNECTION,
  });
  // A connection that breaks while idle is replaced at its next use.
  pool.on("error", () => {});
  const statements = new Map<string, { name: string; text: string }>();
  const signals = createSignals(() => read(async () => {}));
  let isMigrating = false;
  let unlisten: (() => Promise<void>) | undefined;

  const rethrow = (error: unknown): never => {
    throw asFault(url, error);
  };

  function prepared(text: string) {
    let count = 0;
    const statement = statements.get(text) ?? {
      name: `atn${statements.size}`,
      text: text.replaceAll("?", () => `$${++count}`),
    };
    statements.set(text, statement);
    return statement;
  }

  function connectionOn(client: pg.PoolClient, { tree }: Scope): Connection {
    let writes: Promise<unknown> | undefined;
    let failure: unknown;

    function send(text: string, values: Value[]): Promise<pg.QueryResult> {
      // What is sent in one tick goes in one packet.
      const { stream } = client.connection;
      if (!stream.writableCorked) {
        stream.cork();
        process.nextTick(() => stream.uncork());
      }
      return client.query({
        ...(values.length ? { ...prepared(text), values } : { text }),
        ...(isMigrating && NO_TIMEOUT),
      });
    }

    // After a write has failed, the server says of each later statement only that the transaction is aborted.
    const query = (text: string, values: Value[]) => send(text, values).catch((error) => rethrow(failure ?? error));

    async function write(text: string, ...values: Value[]): Promise<void> {
      writes = send(text, values).catch((error) => {
        failure ??= asFault(url, error);
      });
    }

    return {
      all: async (text, ...values) => (await query(text, values)).rows,
      insert: async (text, ...values) => (await query(`${text} returning id`, values)).rows.at(-1).id,
      run: async (text, ...values) => (await query(text, values)).rowCount ?? 0,
      write,
      known: new Known(),
      isPostgres: true,
      async written() {
        await writes;
        const error = failure;
        failure = writes = undefined;
        if (error) throw error;
      },
      lockShared: async () => tree !== undefined && write(LOCK.shared),
    };
  }

  async function session(scope: Scope, body: (sql: Connection) => Promise<Ending>): Promise<void> {
    if (pool.ending) throw new StoreError("ATN has been closed.");
    const { writes, tree } = scope;
    const client = await pool.connect().catch(rethrow);
    const sql = connectionOn(client, scope);
    try {
      await sql.write(writes ? BEGIN_WRITE : BEGIN_READ);
      if (isMigrating)
        await sql.write("set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0");
      if (writes) await (tree === undefined ? sql.run(LOCK.fleet) : sql.write(LOCK.tree, tree));
      const ending = await body(sql);
      const { signals: sent, finish } = ending;
      await Promise.all([
        finish && tree !== undefined && sql.write(LOCK.commit),
        finish?.(),
        signals.publish(sql, ending, !writes),
        sql.run("commit"),
      ]);
      await sql.written();
      client.release();
      signals.deliver(sent);
    } catch (error) {
      // Dropping the connection rolls back, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  // One connection is left for reads. The wait here has no limit, where the pool's has that of connecting.
  const writers = pLimit(MOST_CONNECTIONS - 1);
  const queueOf = ({ writes, tree }: Scope) => (writes ? `write ${tree ?? ""}` : "read");
  const { transact, read, lastEventId, drained } = batched(
    (scope, body) => (scope.writes ? writers(session, scope, body) : session(scope, body)),
    queueOf,
  );

  async function close(): Promise<void> {
    await unlisten?.();
    await drained();
    if (!pool.ending) await pool.end();
  }

  try {
    const isCurrent = await read(async (tx) => {
      const [known] = await column<string | null>(tx, "select to_regclass('atn.migrations')");
      return known && (await storedVersion(tx, nameOf(url))).isCurrent;
    });
    if (!isCurrent) {
      isMigrating = true;
      await transact(async (tx) => {
        await refuseOlderNodes(tx);
        await tx.run("create schema if not exists atn");
        const saved = await saveBeforeMigration(tx, nameOf(url));
        if (saved)
          tx.afterCommit(() => onNotice?.(`Upgraded the store. A copy of the old one is in the schema ${saved}.`));
        await migrate(tx, nameOf(url), "bigint generated by default as identity primary key");
      });
      isMigrating = false;
    }
  } catch (error) {
    await close();
    throw error;
  }

  return {
    transact,
    read,
    lastEventId,
    close,
    signal: signals.signal,
    watch: signals.watch,
    async listenOn(db) {
      const handle = await db.listen?.(CHANNEL, signals.receive, () => signals.deliver([{ type: "missed" }]));
      unlisten = handle?.close;
    },
  };
}

/** They would go on writing rows in the old format. */
async function refuseOlderNodes(sql: Sql): Promise<void> {
  const others =
    "pg_stat_activity where datname = current_database() and application_name ~ ? and application_name <> ?";
  if (await exists(sql, others, "^atn( [0-9]+)?$", CONNECTION.application_name)) {
    throw new AtnError("refused", "The store needs an upgrade, but another ATN is using it. Stop every node first.");
  }
}
