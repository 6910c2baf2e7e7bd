/** A PostgreSQL server that syncs, and meters on the work that it does. */

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { newDatabase, prepareTemplate, startPostgres } from "../../test/support/postgres.ts";

/** It samples inside the server, so that the runner's own work cannot bias when it looks. */
const SAMPLER = `create function lock_held() returns float8 language plpgsql as $$
  declare held int := 0;
  begin
    for sample in 1..20 loop
      perform pg_sleep(0.005);
      held := held + (select count(*) from pg_locks
        where locktype = 'advisory' and granted and classid = 3 and objsubid = 2)::int;
    end loop;
    return held / 20.0;
  end $$`;

const WORK = `select
  (select sum(calls) from pg_stat_statements where dbid = datid)::float8 as statements,
  (pg_current_wal_insert_lsn() - '0/0')::float8 as wal_bytes,
  (xact_commit + xact_rollback)::float8 as transactions,
  numbackends as connections
  from pg_stat_database where datname = $1`;

/** The same database behind a proxy that holds back each packet for a millisecond or so, each way. */
async function faraway(url) {
  const far = new URL(url);
  const { hostname: host, port } = far;
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host, port, noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on("data", (data) => setTimeout(() => to.write(data), 1)).on("error", () => {});
      from.on("close", () => setTimeout(() => to.destroy(), 5));
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  far.port = proxy.address().port;
  return { url: far.href, [Symbol.dispose]: () => proxy.close() };
}

export async function openPostgres() {
  await using stack = new AsyncDisposableStack();
  const server = stack.adopt(await startPostgres({ fsync: true }), ({ stop }) => stop());
  // The meters connect to another database than the one that they read, so they do not count themselves.
  const pool = stack.adopt(new pg.Pool({ connectionString: server.url, maxUses: 1 }), (pool) => pool.end());
  await pool.query("alter system set shared_preload_libraries = pg_stat_statements");
  await server.halt();
  await server.start();
  await pool.query(`create extension pg_stat_statements; ${SAMPLER}`);
  await prepareTemplate(server.url);
  const meter = stack.adopt(new pg.Client(server.url), (client) => client.end());
  await meter.connect();
  const one = async (text, ...values) => (await meter.query(text, values)).rows[0];

  async function database() {
    const { url, drop } = await newDatabase(server.url);
    const work = () => one(WORK, new URL(url).pathname.slice(1));
    /** A connection may hold back its count of transactions until it closes. */
    async function finalWork() {
      while ((await work()).connections) await sleep(50);
      return work();
    }
    return { url, work, finalWork, [Symbol.asyncDispose]: drop };
  }

  /** For how long somebody holds ATN's lock of commits until `running` settles, and what share of the time that is. */
  async function lockTime(running) {
    const began = performance.now();
    let isOver = false;
    Promise.allSettled([running]).then(() => {
      isOver = true;
    });
    const shares = [];
    while (!isOver) shares.push((await one("select lock_held()")).lock_held);
    const share = shares.reduce((sum, each) => sum + each) / shares.length;
    return { share, ms: share * (performance.now() - began) };
  }

  const { server_version: version } = await one("show server_version");
  const kept = stack.move();
  return { version, database, faraway, lockTime, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
