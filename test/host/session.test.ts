import { once } from "node:events";
import { chmodSync, existsSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { AtnError } from "../../src/core/errors.ts";
import { resultOf } from "../../src/runtime/client.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { script } from "../support/world.ts";
import { homeWith, until } from "./support.ts";

const job = { steps: [script("echo done")] };
const note = { agent_id: "job", content: "A note.", priority: "low" };
const idsOf = async (session) => (await session.call("list_agents", {})).map(({ id }) => id);

/** Some other program, which says yes to everything. */
async function stranger(port = 0) {
  const heard = [];
  const server = createServer((request, response) => {
    heard.push(`${request.method} ${request.url} ${request.rawHeaders.join(" ")}`);
    response.end("{}");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { heard, port: (server.address() as any).port };
}

describe("with no host", () => {
  it("stores a command's message, and leaves the work to the next host", async () => {
    const h = homeWith({ job });
    const [one, two] = [await h.open("store"), await h.open("store")];
    const started = await one.call("start_run", { agent_id: "job" });
    expect([one.kind, two.kind, one.address]).toEqual(["store", "store", undefined]);
    expect(await two.call("get_history", { agent_id: "job" })).toMatchObject([{ status: "queued" }]);
    await Promise.all([one.close(), two.close()]);

    const host = await h.open("work");
    expect(await resultOf(host, started)).toMatchObject({ output: { stdout: "done" } });
    expect(h.notices).toEqual(["Resuming 1 execution."]);
  });

  it("lets a waiting host in before commands that came after it", async () => {
    const h = homeWith();
    const early = await h.open("store");
    const host = h.open("work");
    await until(() => h.notices.length);
    const late = h.open("store");
    await early.close();
    expect([(await host).kind, (await late).kind]).toEqual(["host", "attached"]);
  });

  it("seeds a home that has never had an agent, and no other", async () => {
    const h = homeWith();
    const first = await h.open("store", { seed: true });
    expect(await idsOf(first)).toEqual(["orchestrator"]);
    await first.call("remove_agent", { agent_id: "orchestrator", force: true });
    expect(await idsOf(await h.open("store", { seed: true }))).toEqual([]);
    expect(await idsOf(await homeWith({ job }).open("store", { seed: true }))).toEqual(["job"]);
  });

  it("shows the orchestrator to each of the commands that seed a home together", async () => {
    const h = homeWith();
    const list = async () => (await h.open("store", { seed: true })).call("list_agents", {});
    for (const agents of await Promise.all([list(), list(), list()])) {
      expect(agents).toMatchObject([{ id: "orchestrator", status: "active" }]);
    }
  });

  it("names a lock file that is damaged", async () => {
    const h = homeWith();
    h.write("atn.lock", "not a database ".repeat(100));
    await expect(h.open("work")).rejects.toThrow(/Cannot lock .*atn\.lock.*delete the file/);
  });

  it("gives the lock back when the database cannot be opened", async () => {
    const h = homeWith();
    h.write("atn.db", "not a database ".repeat(100));
    await expect(h.open("work")).rejects.toThrow(/Cannot use the database/);
    for (const name of ["atn.db", "atn.db-used"]) rmSync(join(h.home, name), { force: true });
    expect((await h.open("work")).kind).toBe("host");
  });
});

describe("an attached session", () => {
  it("gets the results and errors that the host itself gets", async () => {
    const h = homeWith({ job });
    const [host, attached] = [await h.open("work"), await h.open("work")];
    expect(attached).toMatchObject({ kind: "attached", address: host.address });
    expect(await attached.call("list_agents", {})).toEqual(await host.call("list_agents", {}));
    for (const agent_id of ["nobody", "..", "", "a/b"]) {
      const [near, far] = await Promise.all(
        [host, attached].map((s) => s.call("get_agent", { agent_id }).catch((e) => e)),
      );
      expect(far).toBeInstanceOf(AtnError);
      expect([far.code, far.message]).toEqual([near.code, near.message]);
    }
    const huge = { ...note, content: "x".repeat(30_000_000) };
    await expect(attached.call("send_message", huge)).rejects.toMatchObject({ code: "too_large" });
    await expect(Array.fromAsync(attached.events({ after: 999 }))).rejects.toMatchObject({ code: "missing" });
  });

  it("sees a file that was saved just before, and what is wrong with another", async () => {
    const h = homeWith();
    await h.open("work");
    h.define("job", job);
    h.define("bad", { aprove: [] });
    const attached = await h.open("store");
    expect(await idsOf(attached)).toEqual(["job"]);
    expect(attached.problems).toMatchObject([{ path: "agents/bad.yaml" }]);
  });

  it("follows events from when it asked, and ends the stream and a wait on its signal", async () => {
    const h = homeWith();
    h.define("job", h.slow);
    await h.open("daemon");
    const attached = await h.open("work");
    const stop = new AbortController();
    const events = attached.events({ signal: stop.signal });
    const started = await attached.call("start_run", { agent_id: "job", message: "é😀\u2028\n" });
    const waiting = resultOf(attached, started, stop.signal).catch((error) => error);
    const seen = [];
    for await (const event of events) if (seen.push(event) && event.type === "step.started") stop.abort("enough");
    expect(seen.find(({ type }) => type === "message.posted").data.preview).toContain("é😀");
    expect(await waiting).toBe("enough");
  });

  it("is idle once the queued executions have run too", async () => {
    const h = homeWith({ job });
    await h.open("daemon");
    const attached = await h.open("work");
    for (let n = 0; n < 3; n++) await attached.call("start_run", { agent_id: "job" });
    await attached.idle();
    expect((await attached.call("get_status", {})).executions).toEqual({});
  });

  it("goes on, if it only acts on the store, when hosts come and go", async () => {
    const h = homeWith({ job });
    const first = await h.open("work");
    const command = await h.open("store");
    await first.close();
    const second = await h.open("work");
    await command.call("send_message", note);
    await Promise.all([command.call("send_message", note), second.close(), command.call("send_message", note)]);
    expect((await command.call("get_agent", { agent_id: "job" })).unread).toBe(3);
    expect(command.kind).toBe("store");
  });
});

describe("a host that ends with its work", () => {
  it("stays for the work that another command gave it", async () => {
    const h = homeWith();
    h.define("job", h.slow);
    const [host, attached] = [await h.open("work"), await h.open("work")];
    await attached.call("start_run", { agent_id: "job" });
    const closed = host.idle().then(host.close);
    await until(() => h.read("begun"));
    h.finish();
    await closed;
    expect(await (await h.open("store")).call("get_history", { agent_id: "job" })).toMatchObject([
      { status: "completed" },
    ]);
  });

  it("starts nothing between falling idle and closing", async () => {
    const h = homeWith({ job });
    const [host, attached] = [await h.open("work"), await h.open("work")];
    await host.idle();
    const late = attached.call("start_run", { agent_id: "job" }).catch((error) => error);
    await attached.call("get_status", {});
    await host.close();
    expect(await late).toMatchObject({ code: "unavailable" });
    expect(await (await h.open("store")).call("get_history", { agent_id: "job" })).toEqual([]);
  });

  it("takes work again if it stays after falling idle", async () => {
    const h = homeWith({ job });
    const [host, attached] = [await h.open("work"), await h.open("work")];
    await host.idle();
    expect((await resultOf(attached, await attached.call("start_run", { agent_id: "job" }))).status).toBe("completed");
  });

  it("hands over to a daemon, which says that it waits", async () => {
    const h = homeWith();
    const host = await h.open("work");
    const daemon = h.open("daemon");
    await until(() => h.notices.length);
    expect(h.notices).toEqual([`Waiting for process ${process.pid} to finish.`]);
    expect((await h.open("store")).kind).toBe("attached");
    await host.close();
    expect((await daemon).address).toMatchObject({ daemon: true, token: host.address.token });
  });

  it("is not waited for once the signal aborts", async () => {
    const h = homeWith();
    const host = await h.open("work");
    const stop = new AbortController();
    await expect(h.open("daemon", { signal: stop.signal, onNotice: () => stop.abort("enough") })).rejects.toBe(
      "enough",
    );
    await host.close();
    expect((await h.open("store")).kind).toBe("store");
  });
});

describe("daemon.json", () => {
  it("is for its owner only, whatever was there before", async () => {
    const h = homeWith();
    const path = join(h.home, "daemon.json");
    h.write("daemon.json", '{"url": "http');
    chmodSync(path, 0o666);
    const { address } = await h.open("work");
    expect(h.daemonFile()).toMatchObject(address);
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  it("holds a token that is masked in what is stored", async () => {
    const h = homeWith();
    h.define("job", { steps: [script(`cat ${h.home}/daemon.json`)] });
    const host = await h.open("work");
    const { output } = await resultOf(host, await host.call("start_run", { agent_id: "job" }));
    const mask = expect.stringMatching(/^\[secret:\w+\]$/);
    expect(JSON.parse(output.stdout)).toMatchObject({ token: mask, pass: mask, proof: mask });
    expect((await h.open("store")).secrets.within(host.address.token)).toBe(true);
  });

  it("does not lead from a copy of a home to the original's host", async () => {
    const [original, copy] = [homeWith(), homeWith()];
    await original.open("daemon");
    copy.write("daemon.json", original.read("daemon.json"));
    expect((await copy.open("store")).kind).toBe("store");
  });

  it("leads no token or message to a stranger who has the old port", async () => {
    const h = homeWith({ job });
    const old = await h.open("work");
    await old.close();
    const { token, proof } = h.daemonFile();
    const { heard } = await stranger(Number(new URL(old.address.url).port));
    const command = await h.open("store");
    await command.call("send_message", note);
    expect(command.kind).toBe("store");
    expect(heard).toEqual([expect.stringMatching(/^GET /)]);
    expect(heard[0]).not.toMatch(new RegExp(`${token}|${proof}`));
  });
});

describe("a daemon", () => {
  it("loads edits, and tells of a broken file once", async () => {
    const h = homeWith();
    const daemon = await h.open("daemon");
    h.define("bad", { aprove: [] });
    await until(() => daemon.problems.length);
    h.define("job", job);
    await until(async () => (await idsOf(daemon)).includes("job"));
    expect(h.notices).toEqual([expect.stringMatching(/^agents\/bad\.yaml:2: .*approve/)]);
  });

  it("starts nothing when its port is taken", async () => {
    const h = homeWith({ job });
    const command = await h.open("store");
    await command.call("start_run", { agent_id: "job" });
    await command.close();
    const { port } = await stranger();
    await expect(h.open("daemon", { address: { port } })).rejects.toThrow(`127.0.0.1:${port}: another program`);
    expect(existsSync(join(h.home, "daemon.json"))).toBe(false);
    expect(await (await h.open("store")).call("get_history", { agent_id: "job" })).toMatchObject([
      { status: "queued" },
    ]);
  });

  it("tells of a warning in the config", async () => {
    const h = homeWith();
    h.write("config.yaml", "colour: blue\n");
    await h.open("daemon");
    expect(h.notices).toEqual([expect.stringMatching(/^config\.yaml:1: warning/)]);
  });
});

it("gives a program's own agents and tools to commands, and never attaches that program", async () => {
  const h = homeWith();
  const refund = defineTool({ name: "refund", description: "Refund.", input: z.object({}), run: async () => "" });
  const runtime = { agents: [{ id: "own", ...job }], tools: [refund] };
  await h.open("work", { runtime });
  const command = await h.open("store");
  expect(await idsOf(command)).toEqual(["own"]);
  expect((await command.call("list_tools", {})).tools.map(({ name }) => name)).toContain("refund");
  await expect(h.open("work", { runtime })).rejects.toThrow(/already hosts .* use another home/);
});
