import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { openSqlite } from "../../src/store/sqlite.ts";
import { openSnapshot } from "../../src/store/sqlite-copy.ts";
import { tempFolder } from "../support/world.ts";

const newPath = () => join(tempFolder(), "atn.db");
const touch = async (path, options?) => (await openSqlite(path, options)).close();

function ask(path, text) {
  const db = new DatabaseSync(path);
  onTestFinished(() => db.close());
  return Object.values(db.prepare(text).get()!)[0];
}

describe("the store's file", () => {
  it("is made once by those who race to, whatever a killed one has left", async () => {
    const path = newPath();
    writeFileSync(`${path}-new-killed`, "");
    const all = await Promise.all([1, 2, 3].map(() => openSqlite(path)));
    for (const [n, db] of all.entries())
      await db.transact((tx) => tx.run("insert into counters values (?, 1)", `${n}`));
    for (const db of all) await db.close();
    expect(readdirSync(dirname(path)).sort()).toEqual(["atn.db", "atn.db-new-killed", "atn.db-used"]);
    expect(ask(path, "select count(*) from counters where value = 1")).toBe(3);
  });

  it("gets a large commit from the log soon after it, and not as part of it", async () => {
    const path = newPath();
    const db = await openSqlite(path);
    onTestFinished(() => db.close());
    await db.transact((tx) => tx.run("insert into texts values ('', 'large', ?)", "x".repeat(20e6)));
    expect(statSync(path).size).toBeLessThan(1e6);
    await expect.poll(() => statSync(path).size, { timeout: 60_000 }).toBeGreaterThan(20e6);
  });

  it("is refused when it is empty, and its log is kept", async () => {
    const path = newPath();
    writeFileSync(path, "");
    writeFileSync(`${path}-wal`, "the last writes");
    await expect(openSqlite(path)).rejects.toThrow(/it is empty.*atn restore PATH/);
    expect([statSync(path).size, readFileSync(`${path}-wal`, "utf8")]).toEqual([0, "the last writes"]);
  });

  it("is missed when it is missing, until the owner does as the error says", async () => {
    const path = newPath();
    const db = await openSqlite(path);
    db.checkStorage!();
    rmSync(path);
    expect(db.checkStorage).toThrow(/is missing/);
    await db.close();
    await expect(openSqlite(path)).rejects.toThrow(/is missing.*delete atn\.db and atn\.db-\*/);
    for (const name of readdirSync(dirname(path))) rmSync(join(dirname(path), name));
    await touch(path);
  });

  it("is copied as it was when the snapshot began, and keeps no writer waiting", async () => {
    const path = newPath();
    const db = await openSqlite(path, { busyMs: 1 });
    const add = (name) => db.transact((tx) => tx.run("insert into counters values (?, 1)", name));
    await add("before");
    const snapshot = openSnapshot(path);
    await add("after");
    await Promise.all([snapshot.saveAs(`${path}.copy`), add("during")]);
    snapshot.close();
    await db.close();
    expect(ask(`${path}.copy`, "select group_concat(name) from counters where value = 1")).toBe("before");
  });
});

describe("a migration", () => {
  const FORMAT = "select max(version) from migrations";
  function oldStore() {
    const path = newPath();
    copyFileSync(join(import.meta.dirname, "../fixtures/homes/0.1.0/atn.db"), path);
    return path;
  }

  it("first saves the store, and says where", async () => {
    const [path, notices] = [oldStore(), []];
    for (const _ of [1, 2]) await touch(path, { onNotice: (text) => notices.push(text) });
    const saved = `${path}.format-1`;
    expect(notices).toEqual([expect.stringContaining(saved)]);
    expect([ask(saved, FORMAT), ask(saved, "select count(*) from agents"), statSync(saved).mode & 0o777]).toEqual([
      1, 5, 0o600,
    ]);
    expect(ask(path, FORMAT)).toBeGreaterThan(1);
  });

  it("changes nothing if it cannot", async () => {
    const path = oldStore();
    mkdirSync(`${path}.format-1`);
    await expect(openSqlite(path)).rejects.toThrow(/cannot first be saved.*Nothing has changed/);
    expect(ask(path, FORMAT)).toBe(1);
  });
});
