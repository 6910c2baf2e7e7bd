import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { LIMITS, makeMachine, processesWith } from "../../test/support/machine.ts";
import { requires } from "../../test/support/requires.ts";
import { bash, endTethered, runProcess, spawnTethered } from "./process.ts";
import { diagnose } from "./sandbox.ts";

const env = { PATH: process.env.PATH };
const run = (command: string, more = {}) => runProcess(bash(command), { ...LIMITS, env, ...more });
const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000 });

describe("a command", () => {
  it("keeps the two ends of long output, in whole characters", async () => {
    const { stdout, cut } = await run("printf a; yes é | head -n 100000 | tr -d '\\n'; printf z", { maxBytes: 8 });
    expect([stdout, cut]).toEqual(["aé\n[… 199994 bytes left out …]\néz", true]);
  });

  it("merges its outputs in the order written", async () => {
    expect((await run("echo 1; echo 2 > /dev/stderr; echo 3", { mergeOutput: true })).stdout).toBe("1\n2\n3\n");
  });

  it("may leave its input unread, and reports a signal as an exit code", async () => {
    expect(await run("kill -TERM $$", { stdin: "x".repeat(1_000_000) })).toMatchObject({ exitCode: 143 });
  });

  it.each([
    ["too_large", `: ${"x".repeat(3_000_000)}`, {}],
    ["invalid", "echo \0", {}],
    ["missing", "true", { cwd: "/no/such/folder" }],
  ])("that cannot start is %s", async (code, command, more) => {
    await expect(run(command, more)).rejects.toMatchObject({ code });
  });

  it.each([false, true])("loses no output to relays that lag behind its exit (merged: %s)", async (mergeOutput) => {
    // The relays stand still for longer than leftover processes are given to end.
    const stall =
      "relays=$(pgrep -g 0 -x cat); kill -STOP $relays; set -m; (sleep 2; kill -CONT $relays) &>/dev/null &";
    const ready = `until [ $(pgrep -c -g 0 -x cat) = ${mergeOutput ? 1 : 2} ]; do :; done`;
    const { stdout, stderr } = await run(`${ready}; ${stall} echo out; echo error >&2`, { mergeOutput });
    expect([stdout, stderr]).toEqual(mergeOutput ? ["out\nerror\n", ""] : ["out\n", "error\n"]);
  });

  it("tells a process that it left behind to end, once, and keeps its last words", async () => {
    const { stdout } = await run(
      "trap exit USR1; (trap 'echo bye; for i in {1..20000}; do :; done; exit' TERM; kill -USR1 $$; while :; do :; done) & while :; do :; done",
    );
    expect(stdout).toBe("bye\n");
  });

  it("has only its own words on standard output when the shell traces", async () => {
    expect((await run("echo hi", { env: { ...env, SHELLOPTS: "xtrace" } })).stdout).toBe("hi\n");
    const merged = await run("echo hi", { env: { ...env, SHELLOPTS: "xtrace" }, mergeOutput: true });
    expect(merged.stdout).toMatch(/\nhi\n$/);
  });

  it("ends when it kills its own group", async () => {
    expect(await run("kill -KILL 0")).toMatchObject({ exitCode: 137, stdout: "" });
  });

  it("does not wait for a process that left its group", async () => {
    const { stdout } = await run("set -m; sleep 300 & echo $!");
    expect(process.kill(Number(stdout), "SIGKILL")).toBe(true);
  });
});

it("ends a tethered program that ignores SIGTERM", async () => {
  const child = spawnTethered("bash", ["-c", "trap '' TERM; echo ready; sleep 300"], { env });
  await once(child.stdout, "data");
  await endTethered(child);
  expect(child.signalCode).toBe("SIGKILL");
});

const suites = { unconfined: describe, confined: requires("sandbox", (await diagnose()).ok) };
for (const [kind, suite] of Object.entries(suites)) {
  const enabled = kind === "confined";

  /** Starts a process that ignores SIGTERM and, where the sandbox can hold it, leaves its group. */
  function stubborn() {
    const word = randomUUID();
    const leave = enabled && process.platform === "linux" ? "setsid" : "";
    const start = `${leave} bash -c 'trap "" TERM; : > started; sleep 300; :' ${word} >/dev/null 2>&1 &
      until [ -e started ]; do sleep 0.01; done`;
    return { start, survivors: () => processesWith(word) };
  }

  suite(`the processes of a command, ${kind},`, () => {
    it("end when it does", async () => {
      const { start, survivors } = stubborn();
      expect((await makeMachine({ enabled }).agent().sh(`${start}; echo done`)).stdout).toBe("done\n");
      await eventually(survivors).toEqual([]);
    });

    it("end when its time is up", async () => {
      const { start, survivors } = stubborn();
      const result = await makeMachine({ enabled }).agent().sh(`${start}; sleep 300`, { timeoutMs: 300 });
      expect(result.timedOut).toBe(true);
      await eventually(survivors).toEqual([]);
    });

    it("end when it is aborted", async () => {
      const [m, { start, survivors }, abort] = [makeMachine({ enabled }), stubborn(), new AbortController()];
      const running = m.agent().sh(`${start}; sleep 300`, { signal: abort.signal });
      await eventually(() => m.read("project/started")).toBe("");
      abort.abort(new Error("stop"));
      await expect(running).rejects.toThrow("stop");
      await eventually(survivors).toEqual([]);
    });

    it("end when the host is killed with SIGKILL", async () => {
      const [m, { start, survivors }] = [makeMachine(), stubborn()];
      const script = `
        import { createSandbox } from ${JSON.stringify(import.meta.resolve("./sandbox.ts"))};
        const options = { enabled: ${enabled}, home: "${m.home}", env: process.env, secrets: { within: () => false } };
        const policy = { agentId: "a", root: "${m.at("project")}", within: [], network: [] };
        const limits = { timeoutMs: 300000, maxBytes: 100, signal: new AbortController().signal };
        await createSandbox(options).open(policy).run({ command: process.env.WORK, ...limits });`;
      const host = spawn(process.execPath, ["--input-type=module", "-e", script], {
        env: { ...m.env, WORK: `${start}; sleep 300` },
      });
      onTestFinished(() => void host.kill("SIGKILL"));
      await eventually(() => m.read("project/started")).toBe("");
      expect(survivors()).not.toEqual([]);
      host.kill("SIGKILL");
      await eventually(() => [...survivors(), ...processesWith(m.top)]).toEqual([]);
    });
  });
}

describe("a command's limits", () => {
  it("do not count a pause of its host", async () => {
    // The command stops its host for longer than its timeout, and works on for a moment afterwards.
    const script = `import { bash, runProcess } from ${JSON.stringify(import.meta.resolve("./process.ts"))};
      const command = "kill -STOP $PPID; sleep 3.2; kill -CONT $PPID; sleep 0.1; echo fine";
      const limits = { timeoutMs: 3000, maxBytes: 100, signal: new AbortController().signal };
      console.log(JSON.stringify(await runProcess(bash(command), { ...limits, env: process.env })));`;
    const { stdout } = await runProcess([process.execPath, "--input-type=module", "-e", script], { ...LIMITS, env });
    expect(JSON.parse(stdout)).toMatchObject({ stdout: "fine\n", timedOut: false });
  });

  it.runIf(process.platform === "linux")("make it the first to go when memory runs out", async () => {
    expect((await run("cat /proc/self/oom_score_adj")).stdout).toBe("1000\n");
    const server = spawnTethered("cat", ["/proc/self/oom_score_adj"], { env });
    expect(String(await once(server.stdout, "data"))).toBe("500\n");
  });
});
