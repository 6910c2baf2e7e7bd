import { describe, expect, inject, it, onTestFinished } from "vitest";
import * as counters from "../../src/store/counters.ts";
import * as events from "../../src/store/events.ts";
import * as fileTasks from "../../src/store/file-tasks.ts";
import { createStore } from "../../src/store/store.ts";
import { systemClock } from "../../src/system/clock.ts";
import { backendFor } from "../support/backend.ts";
import { gate, never, range, tempFolder } from "../support/world.ts";

async function stores() {
  const backends = await backendFor(tempFolder(), inject("postgres"));
  const opened = [];
  onTestFinished(async () => {
    for (const store of opened) await store.dispatcher.stop().then(store.close);
    await backends.drop();
  });
  return async () => {
    opened.push(createStore(await backends.open(), { clock: systemClock } as any));
    return opened.at(-1);
  };
}

const open = async () => (await stores())();
const refuse = () => Promise.reject(new Error("No."));

describe("a store", () => {
  it("keeps what was committed when it is opened again", async () => {
    const reopen = await stores();
    const first = await reopen();
    await first.transact((tx) => counters.set(tx, "n", 2 ** 52));
    await first.close();
    expect(await (await reopen()).read((tx) => counters.get(tx, "n"))).toBe(2 ** 52);
  });

  it("runs transactions as if one after another", async () => {
    const store = await open();
    await Promise.all(
      range(300).map(() => store.transact(async (tx) => counters.set(tx, "n", (await counters.get(tx, "n")) + 1))),
    );
    expect(await store.read((tx) => counters.get(tx, "n"))).toBe(300);
  });

  it("undoes a transaction that throws, with its hooks and signals, and none of those beside it", async () => {
    const store = await open();
    const heard = [];
    store.watch((signal) => signal.type === "closed" && heard.push(signal.execution_id));
    const write = (name, end) =>
      store.transact(async (tx) => {
        await counters.next(tx, name);
        tx.signal({ type: "closed", execution_id: name });
        tx.afterCommit(() => heard.push(name.toUpperCase()));
        await end?.(tx);
      });
    const results = await Promise.allSettled([
      write("a"),
      write("b", refuse),
      write("c", (tx) => tx.all("select nothing from nowhere")),
      write("d"),
    ]);
    expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "rejected", "fulfilled"]);
    expect(heard).toEqual(["a", "d", "A", "D"]);
    expect(await store.read((tx) => Promise.all([..."abcd"].map((name) => counters.get(tx, name))))).toEqual([
      1, 0, 0, 1,
    ]);
  });

  it("blames a write that fails on its own transaction, also beside one that left a savepoint open", async () => {
    const store = await open();
    const twice = (tx) => tx.write("insert into counters values ('twice', 1)");
    const results = await Promise.allSettled([
      store.transact(async (tx) => {
        const entered = gate();
        void tx.savepoint(() => counters.next(tx, "kept").then(entered.open).then(never));
        await entered;
      }),
      store.transact(async (tx) => {
        for (const _ of range(2)) await twice(tx);
        await tx.savepoint(() => counters.get(tx, "kept"));
      }),
    ]);
    expect(results).toMatchObject([{ status: "fulfilled" }, { reason: { message: expect.stringMatching(/unique/i) } }]);
    expect(await store.read((tx) => Promise.all(["kept", "twice"].map((name) => counters.get(tx, name))))).toEqual([
      1, 0,
    ]);
  });

  it("undoes only what was inside a savepoint", async () => {
    const store = await open();
    const count = await store.transact(async (tx) => {
      await counters.next(tx, "n");
      await tx.savepoint(() => counters.next(tx, "n").then(refuse)).catch(() => {});
      return counters.next(tx, "n");
    });
    expect(count).toBe(2);
  });

  it("gives any text back as it was", async () => {
    const store = await open();
    const task = { type: "write_file", agent_id: "\0 \ud800 '; drop table chores; -- ? $1 \\ 日本語 😀" } as const;
    await store.transact((tx) => fileTasks.add(tx, task));
    expect(await store.read(fileTasks.pending)).toEqual([{ id: 1, task }]);
  });

  it("numbers events in order, and never uses a number again", async () => {
    const store = await open();
    await Promise.all(range(3).map((n) => store.transact((tx) => events.emit(tx, "agent.removed", `a${n}`, {}))));
    await store.transact((tx) => events.expire(tx, tx.now + 1, 10));
    await store.transact((tx) => events.emit(tx, "agent.removed", "a4", {}));
    expect(await store.read((tx) => events.page(tx, { after: 0, limit: 10 }))).toMatchObject([
      { id: 4, agent_id: "a4" },
    ]);
    expect(await store.read(events.range)).toEqual({ oldest: 3, newest: 4 });
  });

  it("refuses a database from a newer ATN", async () => {
    const reopen = await stores();
    await (await reopen()).transact((tx) => tx.run("insert into migrations values (?)", 999));
    await expect(reopen()).rejects.toThrow(/from a newer ATN/);
  });
});

describe("a dispatcher", () => {
  it("serves a wake only if its transaction commits", async () => {
    const store = await open();
    const [served, last] = [[], gate()];
    await store.dispatcher.serve(async (id) => served.push(id) && id === "last" && last.open());
    await store.transact((tx) => tx.wake("undone").then(refuse)).catch(() => {});
    await store.transact((tx) => tx.wake("last"));
    await last;
    expect(served).toEqual(["last"]);
  });

  it("gives an execution one worker at a time, and makes one more call of the wakes that come meanwhile", async () => {
    const store = await open();
    const [began, release, again] = [gate(), gate(), gate()];
    const log = [];
    await store.dispatcher.serve(async (id) => {
      log.push(`+${id}`);
      if (id === "b") return release.open();
      if (log.length > 1) return again.open();
      began.open();
      await release;
      log.push(`-${id}`);
    });
    await store.transact((tx) => tx.wake("a"));
    await began;
    for (const id of ["a", "a", "b"]) await store.transact((tx) => tx.wake(id));
    await again;
    await store.dispatcher.stop();
    expect(log).toEqual(["+a", "+b", "-a", "+a"]);
  });
});
