/** A PostgreSQL server of the tests' own, in a temporary folder. */
import { execFile } from "node:child_process";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { postgresBackend } from "../../src/store/postgres/backend.ts";
import { postgresPrograms } from "./programs.ts";

const exec = promisify(execFile);

async function freePort() {
  const server = createServer();
  await new Promise<void>((ready) => server.listen(0, "127.0.0.1", ready));
  const { port } = server.address() as any;
  await new Promise((closed) => server.close(closed));
  return port;
}

export async function startPostgres({ fsync = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "atn-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) =>
    exec(join(postgresPrograms(), program), ["-D", join(folder, "data"), ...args], { ...user, cwd: folder });
  await run("initdb", "-U", "atn", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
  const port = await freePort();
  const settings = `-p ${port} -k ${folder} -c listen_addresses=127.0.0.1 -c fsync=${fsync}`;
  const start = () => run("pg_ctl", "start", "-w", "-l", join(folder, "log"), "-o", settings);
  const halt = () => run("pg_ctl", "stop", "-w", "-m", "immediate");

  await start();
  const url = `postgres://atn@127.0.0.1:${port}/postgres`;
  const stop = () => halt().finally(() => rmSync(folder, { recursive: true, force: true }));
  return { url, start, halt, stop };
}

async function execute(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

/** Migrates a database once, for `newDatabase` to copy. */
export async function prepareTemplate(server) {
  await execute(server, "create database migrated");
  await (await postgresBackend(new URL("migrated", server).href, "test")).database.close();
}

export async function newDatabase(server, template = "migrated") {
  const name = `test_${crypto.randomUUID().slice(0, 8)}`;
  await execute(server, `create database ${name} template ${template}`);
  return { url: new URL(name, server).href, drop: () => execute(server, `drop database ${name} with (force)`) };
}
