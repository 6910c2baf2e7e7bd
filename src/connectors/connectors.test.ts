import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { connect, fixture, node, unruly } from "../../test/support/connectors.ts";
import { isAlive } from "../../test/support/workbench.ts";

const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 30_000, interval: 10 });
/** Two turns of the event loop read whatever is already in a pipe. */
const drain = () => setImmediate().then(() => setImmediate());
const failure = (work: Promise<unknown>) => work.then(() => "no failure", String);

describe("a connector's life", () => {
  it("starts on first use, once for all agents, and leaves the others unstarted", async () => {
    const { text, noted } = connect({ a: unruly(), b: unruly() });
    const pids = await Promise.all(Array.from({ length: 20 }, () => text("pid")));
    expect([...new Set(pids)]).toEqual(noted("pids"));
    expect([noted("pids").length, noted("../b/pids").length]).toEqual([1, 0]);
  });

  it("fails its open calls when it crashes, repeats none, and is restarted by the next", async () => {
    const { call, text, noted } = connect({ a: unruly(), b: unruly() });
    const other = await text("pid", {}, { id: "b" });
    const held = failure(call("hold"));
    const message =
      'Connector "a" exited with code 1. The outcome of the call is unknown.\nThe end of its standard error:\nholding\nout of cheese';
    await expect(call("crash", { words: "out of cheese" })).rejects.toThrow(message);
    expect(await held).toContain(message);
    const pids = await Promise.all([text("pid"), text("pid")]);
    expect([...new Set(pids)]).toEqual(noted("pids").slice(1));
    expect(noted("heard").filter((line) => line.includes('"hold"'))).toHaveLength(1);
    expect(await text("pid", {}, { id: "b" })).toBe(other);
  });

  it("rests for longer after each failed start, and comes back when it is mended", async () => {
    const { tools, text, at, noted, advance } = connect({ a: unruly() });
    mkdirSync(at("."), { recursive: true });
    writeFileSync(at("broken"), "");
    const starts = [];
    for (const ms of [0, 999, 1, 1999, 1]) {
      advance(ms);
      await expect(tools()).rejects.toThrow('Connector "a" exited with code 3.');
      starts.push(noted("pids").length);
    }
    expect(starts).toEqual([1, 1, 2, 2, 3]);
    rmSync(at("broken"));
    advance(4000);
    expect(await text("pid")).toBe(noted("pids")[3]);
  });

  it("ends on closing, with its children and its open calls, even if it ignores SIGTERM", async () => {
    const { connectors, call, text, tools, timers } = connect({ a: unruly() });
    const held = failure(call("hold"));
    const pids = (await text("cling")).split(" ");
    await connectors.close();
    expect(await held).toContain('Connector "a" is closed');
    await expect(tools()).rejects.toThrow("is closed");
    expect(timers.size).toBe(0);
    await until(() => !pids.some(isAlive));
  });

  it("ends if it is closed while it starts", async () => {
    const { connectors, tools, noted } = connect({ a: { command: "sh", args: ["-c", "echo $$ > pids; sleep 600"] } });
    const starting = failure(tools());
    await until(() => noted("pids")[0]);
    await connectors.close();
    expect(await starting).toContain("is closed");
    expect(isAlive(noted("pids")[0]!)).toBe(false);
  });

  it("speaks the 2026 protocol to a server that knows no other", async () => {
    expect(await connect({ a: node(fixture("modern.mjs")) }).text("greet")).toBe("hello");
  });

  it("runs in the folder that its entry names, taken from the home", async () => {
    const { text, noted, at } = connect({ a: { ...unruly(), cwd: "connectors/a/own" } });
    mkdirSync(at("own"), { recursive: true });
    expect([await text("pid")]).toEqual(noted("own/pids"));
  });
});

describe("a connector's tools", () => {
  it("are read to the last page, and stay the same array until they change", async () => {
    const { tools, call } = connect({ a: unruly() });
    const first = await tools();
    expect(first).toHaveLength(12);
    await failure(call("crash"));
    await call("pid");
    expect(await tools()).toBe(first);
    await call("add", { name: "aardvark" });
    expect(await tools()).toMatchObject([{ name: "mcp_a_aardvark" }, ...first.map(({ name }) => ({ name }))]);
  });

  it("are each reached by a name that a provider takes", async () => {
    const names = [`${"long_".repeat(20)}left`, `${"long_".repeat(20)}right`, "x.y", "x/y", "x_y", "größe"];
    const { tools, context } = connect({ a: unruly(names.map((name) => ({ name, description: "odd" }))) });
    const odd = (await tools()).filter(({ description }) => description === "odd");
    for (const { name } of odd) expect(name).toMatch(/^mcp_a_[\w-]{1,58}$/);
    const reached = await Promise.all(odd.map(async (tool) => (await tool.run({}, context)).text));
    expect(reached.sort()).toEqual(names.sort());
  });

  it.each([
    [undefined, false, false],
    [{ readOnlyHint: true }, true, true],
    [{ idempotentHint: true }, false, true],
    [{ readOnlyHint: "false", destructiveHint: false }, false, false],
  ])("with the hints %j are read-only: %s, repeatable: %s", async (annotations, readOnly, repeatable) => {
    const { tool } = connect({ a: unruly([{ name: "hinted", annotations }]) });
    expect(await tool("hinted")).toMatchObject({ readOnly, repeatable });
  });

  it("pass on errors, and the server goes on", async () => {
    const { call, noted } = connect({ a: unruly() });
    const result = { content: [{ type: "text", text: "No such order" }], isError: true };
    expect(await call("reply", { result })).toEqual({ text: "No such order", isError: true });
    await expect(call("reply", { error: { code: -32602, message: "Bad order" } })).rejects.toThrow(
      /^Connector "a" gave an error: Bad order.$/,
    );
    await expect(call("reply", { result: { content: 7 } })).rejects.toThrow(/^Connector "a" failed: Invalid result.*$/);
    await expect(call("reply", [])).rejects.toThrow("must be a JSON object");
    expect(noted("pids")).toHaveLength(1);
  });
});

describe("a slow call", () => {
  it("is cancelled at the server when its execution ends, and no other is", async () => {
    const { call, text, noted } = connect({ a: unruly() });
    const execution = new AbortController();
    const held = failure(call("hold", {}, { signal: execution.signal }));
    const pid = await text("pid");
    execution.abort(new Error("killed"));
    expect(await held).toBe("Error: killed");
    expect(await text("pid")).toBe(pid);
    expect(noted("heard").filter((line) => line.includes("notifications/cancelled"))).toHaveLength(1);
  });

  it("goes on for as long as it reports progress", async () => {
    const { call, text, advance } = connect({ a: unruly() });
    const held = text("hold");
    for (let minutes = 0; minutes < 5; minutes++) {
      await call("progress");
      advance(59_000);
    }
    await call("release");
    expect(await held).toBe("released");
  });

  it("fails after its timeout of silence, and a server that still answers is kept", async () => {
    const { call, text, advance } = connect({ a: { ...unruly(), timeout: "5s" } });
    const held = failure(call("hold"));
    const pid = await text("pid");
    await drain();
    advance(5000);
    expect(await held).toMatch(/Connector "a" sent nothing for 5 s.*"timeout".*standard error:\nholding$/s);
    await call("pid");
    advance(5000);
    expect(await text("pid")).toBe(pid);
  });

  it("gets a server replaced that does not answer a ping either", async () => {
    const { call, text, advance, noted } = connect({ a: unruly() });
    const frozen = failure(call("freeze"));
    await until(() => noted("heard").at(-1)?.includes("freeze"));
    advance(60_000);
    expect(await frozen).toContain("sent nothing for 60 s");
    advance(60_000);
    await until(() => !isAlive(noted("pids")[0]!));
    expect(await text("pid")).toBe(noted("pids")[1]);
  });
});

describe("a bad connector", () => {
  it.each([
    [{ command: "atn-no-such-server" }, /"a" could not be started. Install "atn-no-such-server".*not found$/s],
    [{ command: "true", cwd: "absent" }, /"a" failed: .*absent: there is no such folder/],
    [{ command: "sh", args: ["-c", "echo Usage: serve; echo no key >&2; exit 2"] }, /code 2.*Usage: serve.*no key$/s],
    [{ command: "yes" }, /"a" floods its standard output/],
    [{ command: "true", env: { KEY: "${KEY}" }, args: ["${KEY}"] }, /"a" needs the variable KEY, which is not set/],
    [{ command: "true", args: ["${TOKEN}"] }, /needs the variable TOKEN/],
    [{ command: "sh", args: ["-c", "echo ${OWN} >&2"], env: { OWN: "filled in" } }, /standard error:\nfilled in$/],
  ])("%j says what is wrong", async (entry, message) => {
    await expect(connect({ a: entry }).tools()).rejects.toThrow(message);
  });

  it("is told apart from one that is not configured", async () => {
    await expect(connect({ a: unruly() }).tools("b")).rejects.toThrow('no connector "b". These are configured: a.');
  });

  it("that hangs as it starts fails after its timeout, and holds up later turns only briefly", async () => {
    const hangs = { command: "sh", args: ["-c", "echo waiting for a key >&2; echo $$ >> pids; sleep 600"] };
    const { tools, advance, noted } = connect({ a: hangs });
    for (const [start, patience] of [60_000, 2000].entries()) {
      const starting = failure(tools());
      await until(() => noted("pids")[start]);
      await drain();
      advance(patience);
      expect(await starting).toMatch(/"a" sent nothing for 60 s.*waiting for a key$/s);
      advance(1000);
    }
    expect(isAlive(noted("pids")[0]!)).toBe(false);
  });

  it("is forgiven a few stray lines", async () => {
    expect(await connect({ a: unruly() }).text("chatter")).toBe("answered");
  });

  it.each([
    ["huge", {}, /"a" sent a message of more than 16 MB.*here it comes/s],
    ["flood", { line: "rubbish\n" }, /"a" floods.*not MCP:\nrubbish\n.*flooding/s],
    ["flood", { line: '{"jsonrpc":\n' }, /"a" floods/],
  ])("fails the call %s %j, and starts again for the next", async (name, input, message) => {
    const { call, text, noted } = connect({ a: unruly() });
    await expect(call(name, input)).rejects.toThrow(message);
    expect(await text("pid")).toBe(noted("pids")[1]);
  });

  it("shows only the end of its standard error, and no part of a secret", async () => {
    const { call, secrets } = connect({ a: unruly() });
    secrets.add("hunter2-hunter2");
    const message = await failure(call("crash", { words: `${"x".repeat(1e5)}hunter2-hunter2${"y".repeat(990)}` }));
    expect(message).toMatch(/error:\net:\w{6}\]y{990}$/);
  });
});
