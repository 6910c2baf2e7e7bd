import { expect, it, test } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { serve } from "../support/machine.ts";
import { requires } from "../support/requires.ts";
import { child, gate, inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const sandboxed = requires("sandbox", (await diagnose()).ok);
const bash = (command, more = {}) => tool("bash", { command, ...more });
const job = (command, more = {}) => bash(command, { background: "job", ...more });
const server = (command) => bash(command, { background: "server" });
const until = (file) => `until test -s ${file}; do sleep 0.02; done`;
const playing = (replies, { boss = {}, roles = {}, ...more }: any = {}) =>
  world({ agents: { boss: thinker("boss", boss) }, roles: { boss: inOrder(...replies, "done"), ...roles }, ...more });
const waiting = (w) => w.until(async () => (await w.statuses()).boss === "waiting");
const last = (w) => w.model.last("boss");
const isAlive = (pid) => {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
};

test("a job holds its execution open, and its end comes as a message", async () => {
  const w = await playing([use(job(`${until("go")}; echo BUI'LT'; exit 3`))]);
  const started = await w.start("boss");
  await waiting(w);
  expect(last(w).results).toEqual([expect.stringContaining("Started as job 1")]);
  expect((await w.history("boss"))[0].background).toMatchObject([{ id: 1, kind: "job" }]);
  w.write("go", "x");
  expect((await w.result(started)).status).toBe("completed");
  expect(last(w).heard).toMatch(/The job 1, .* ended with exit code 3\.\nBUILT/);
});

test("an agent that waits for a job still hears the owner, and its children", async () => {
  const leaf = gate();
  const w = await playing([use(job(until("go")), child("leaf"))], { roles: { leaf: () => leaf } });
  const started = await w.start("boss");
  await waiting(w);
  leaf.open("LEAF-RESULT");
  await w.until(() => last(w).heard.includes("LEAF-RESULT"));
  await w.send("boss", "STEER");
  await w.until(() => last(w).heard.includes("STEER"));
  w.write("go", "x");
  await w.result(started);
  expect(last(w).heard).toContain("exit code 0");
});

test("a server can be read and stopped, with no approval and no message", async () => {
  const calls = [server("echo READY; echo $$ > pid; exec sleep 60"), bash(until("pid"))];
  const looks = [{ read: 1, stop: 0 }, { stop: 1 }, { read: 1 }, { read: 2 }, {}].map((input) => tool("bash", input));
  const w = await playing([use(...calls), use(...looks)]);
  await w.run("boss");
  expect(last(w).results.slice(2)).toEqual([
    "READY\n[It is still running]",
    "READY\n[It has been stopped]",
    expect.stringContaining("no longer running"),
    expect.stringContaining("no background command 2"),
    expect.stringContaining("expected a command"),
  ]);
  expect([isAlive(w.read("pid")), last(w).heard.includes("(job)")]).toEqual([false, false]);
});

test.each(["finishes", "is killed"])("a background command goes when its agent %s", async (how) => {
  const start = how === "finishes" ? server : job;
  const w = await playing([use(start("echo $$ > pid; exec sleep 60"), bash(until("pid")))]);
  const started = await w.start("boss");
  if (how === "is killed") await waiting(w).then(() => w.call("kill_agent", { agent_id: "boss" }));
  await w.result(started);
  await w.idle();
  expect(isAlive(w.read("pid"))).toBe(false);
});

test.each(["crash", "restart"])("a job that a %s cuts off is reported once as unknown", async (stop) => {
  const w = await playing([use(job("echo x >> runs; sleep 60"), bash(until("runs")))]);
  const started = await w.start("boss");
  await waiting(w);
  await w[stop]();
  expect((await w.result(started)).status).toBe("completed");
  expect([last(w).heard.match(/unknown/g), w.read("runs")]).toEqual([["unknown"], "x\n"]);
});

test("a conversation that goes on after an interruption is told that its job was stopped", async () => {
  const w = await playing([use(job("sleep 60"))]);
  await w.start("boss");
  await waiting(w);
  await w.call("interrupt_agent", { agent_id: "boss" });
  expect(await w.history("boss")).toHaveLength(1);
  await w.run("boss");
  expect(last(w).heard).toContain("The job 1, `sleep 60`, was stopped");
});

test("a server's end that a pipeline did not read is no input to its next run", async () => {
  const serve = { type: "cognitive", config: { system: "[[boss]]", prompt: "Serve.", tools: ["bash"] } };
  const boss = ({ messages, results }) => {
    if (messages.length === 1) return use(server("exit 1"));
    return results.at(-1).includes("no longer running") ? "done" : use(bash("sleep 0.05"), tool("bash", { read: 1 }));
  };
  const steps = [serve, script('cat "$ATN_INBOX_TEXT"')];
  const w = await world({ agents: { line: { steps } }, roles: { boss } });
  await w.run("line", "first");
  expect((await w.run("line", "second")).output.stdout).toBe("second");
});

test("a job's timeout ends it, and a long output is left in a file with its secrets masked", async () => {
  const command = "seq 5000; cat .env; exec sleep 60";
  const w = await playing([use(job(command, { timeout: 2 }))]);
  w.write(".env", "API_KEY=sk-0123456789abcdefghij\n");
  await w.run("boss");
  const { heard } = last(w);
  expect(heard).toMatch(/timed out after 2 s.*5000\nAPI_KEY=\[secret/s);
  expect(w.read(/The rest is in (\S+)\.\]/.exec(heard)[1])).toMatch(/^1\n2\n.*API_KEY=\[secret/s);
});

sandboxed("in the sandbox", () => {
  const listen = `node -e 'require("http").createServer((_, r) => r.end("SERVED")).listen(8731, () => fs.writeFileSync("up", "x"))'`;
  const get = (url) => `curl -sf -m 10 ${url}`;

  it("a server is reached by its execution's commands, and by nobody else's", async () => {
    const leaf = inOrder(use(bash(get("localhost:8731"))), "ok");
    const calls = [server(listen), bash(`${until("up")}; ${get("localhost:8731")}`), child("leaf")];
    const w = await playing([use(...calls)], { config: { sandbox: true }, roles: { leaf } });
    await w.run("boss");
    expect([last(w).results[1], w.model.last("leaf").results[0]]).toEqual(["SERVED", "[Exit code 7]"]);
  });

  it("commands beside a server reach the listed hosts, each through its own proxy, and no others", async () => {
    const [listed, other] = [await serve((_, r) => r.end("LISTED")), await serve((_, r) => r.end("OTHER"))];
    const calls = [
      server("echo $http_proxy > up; sleep 60"),
      bash(`${until("up")}; test $http_proxy != $(cat up) && ${get(`--noproxy '' ${listed.url}`)}`),
      bash(get(listed.url)),
      bash(get(other.url)),
    ];
    const boss = { network: [new URL(listed.url).host] };
    const w = await playing([use(...calls)], { config: { sandbox: true }, boss, canAsk: false });
    await w.run("boss");
    expect(last(w).results.slice(1)).toEqual(["LISTED", "LISTED", expect.stringContaining("Exit code 7")]);
  });
});
