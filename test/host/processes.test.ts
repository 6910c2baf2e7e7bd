import { once } from "node:events";
import { connect } from "node:net";
import { expect, it } from "vitest";
import { resultOf } from "../../src/runtime/client.ts";
import { range, script } from "../support/world.ts";
import { homeWith, until } from "./support.ts";

const job = { steps: [script("echo done")] };

it("lets the next host in after kill -9, with the same token", async () => {
  const h = homeWith({ job });
  const first = h.start("serve");
  const { token } = await first.said;
  expect((await h.open("work")).address).toMatchObject({ pid: first.child.pid, daemon: true });
  await first.kill("SIGKILL");
  expect(await h.open("daemon")).toMatchObject({ kind: "host", address: { token, pid: process.pid } });
});

it("leaves the lock with no process that a killed host started", async () => {
  const h = homeWith();
  const escapee = `require("child_process").spawn("sleep", ["60"], { detached: true, stdio: "ignore" })`;
  const program = `const child = ${escapee}; child.unref(); console.log(child.pid)`;
  h.define("job", { steps: [script(`'${process.execPath}' -e '${program}'`)] });
  const daemon = h.start("serve");
  await daemon.said;
  const attached = await h.open("work");
  const pid = Number((await resultOf(attached, await attached.call("start_run", { agent_id: "job" }))).output.stdout);
  await daemon.kill("SIGKILL");
  expect((await h.open("work")).kind).toBe("host");
  expect(process.kill(pid)).toBe(true);
});

it("lets a host in once a command on the store is killed, and not before", async () => {
  const h = homeWith();
  const command = h.start("hold");
  expect(await command.said).toEqual({ kind: "store" });
  const opening = h.open("work");
  await until(() => h.notices.length);
  expect(h.notices[0]).toMatch(/^Waiting for another atn command/);
  await command.kill("SIGKILL");
  expect((await opening).kind).toBe("host");
});

it("runs each of ten commands once when they meet a new home together", { timeout: 120_000 }, async () => {
  const h = homeWith({ quiet: job });
  h.define("job", { concurrency: 5, steps: [script(`echo $EXECUTION_ID >> ${h.home}/ran`)] });
  const runs = range(6).map(() => h.start("run", "job"));
  const sends = range(4).map((n) => h.start("send", "quiet", `note ${n}`));
  expect(await Promise.all([...runs, ...sends].map(({ exited }) => exited))).toEqual(range(10).map(() => 0));

  const results = await Promise.all(runs.map(({ said }) => said));
  expect(results.map(({ status }) => status)).toEqual(range(6).map(() => "completed"));
  expect(h.read("ran").trim().split("\n").sort()).toEqual(results.map(({ execution_id }) => execution_id).sort());
  expect((await (await h.open("store")).call("get_agent", { agent_id: "quiet" })).unread).toBe(4);
});

it("makes one of several daemons the host, and refuses the rest", async () => {
  const h = homeWith();
  const daemon = h.start("serve");
  await daemon.said;
  await expect(h.open("daemon")).rejects.toMatchObject({
    code: "refused",
    message: expect.stringContaining(`process ${daemon.child.pid}`),
  });
  await daemon.kill("SIGKILL");
  const tries = await Promise.allSettled(range(4).map(() => h.open("daemon")));
  expect(tries.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected", "rejected"]);
});

it("tells an attached run that its host has died, and finishes the run in a new session", async () => {
  const h = homeWith();
  h.define("job", h.slow);
  const daemon = h.start("serve");
  await daemon.said;
  const attached = await h.open("work");
  await attached.call("start_run", { agent_id: "job" });
  const started = await attached.call("start_run", { agent_id: "job" });
  const waits = Promise.allSettled([resultOf(attached, started), Array.fromAsync(attached.events()), attached.idle()]);
  await until(() => h.read("begun"));
  await daemon.kill("SIGKILL");
  const lost = { reason: { code: "unavailable", message: expect.stringContaining(`Process ${daemon.child.pid}`) } };
  expect(await waits).toMatchObject([lost, lost, lost]);

  h.finish();
  const next = await h.open("work");
  expect([next.kind, next.resumed, h.notices]).toEqual(["host", 2, ["Resuming 2 executions."]]);
  expect(await resultOf(next, started)).toMatchObject({ status: "completed" });
});

it("ends on SIGTERM with an event stream, a waiting call and a half-sent request open", async () => {
  const h = homeWith();
  h.define("job", h.slow);
  const daemon = h.start("serve");
  const { url, token } = await daemon.said;
  const headers = { authorization: `Bearer ${token}` };
  const stream = await fetch(`${url}/api/events`, { headers });
  const half = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  // Without a signature to check, the server would refuse it at once, and hang up half a second later.
  const signature = `x-hub-signature-256: sha256=${"0".repeat(64)}`;
  half.resume().write(`POST /hooks/job HTTP/1.1\r\nhost: localhost\r\n${signature}\r\ncontent-length: 100\r\n\r\n{`);
  await fetch(`${url}/api/agents/job/runs`, { method: "POST", headers });
  const waiting = fetch(`${url}/api/executions/job@1/result?timeout=1h`, { method: "POST", headers });
  await until(() => h.read("begun"));
  await fetch(`${url}/api/status`, { headers });

  const cut = once(half, "close");
  expect(await daemon.kill("SIGTERM")).toBe(0);
  expect((await waiting).status).toBe(503);
  expect(await stream.text()).toContain("execution.started");
  await cut;
});

it("waits for a host that was suspended, and attaches when it goes on", async () => {
  const h = homeWith();
  const daemon = h.start("serve");
  await daemon.said;
  daemon.child.kill("SIGSTOP");
  const opening = h.open("store");
  await until(() => h.notices.length);
  expect(h.notices[0]).toContain(`Waiting for process ${daemon.child.pid}`);
  daemon.child.kill("SIGCONT");
  expect((await opening).kind).toBe("attached");
});

it("starts no second host when the first has lost its lock by reading the file", async () => {
  const h = homeWith({ job });
  await h.open("daemon");
  h.read("atn.lock");
  expect(await h.start("run", "job").said).toMatchObject({ status: "completed" });
  expect(h.daemonFile().pid).toBe(process.pid);
});
