import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { makeMachine } from "../../test/support/machine.ts";
import { requires } from "../../test/support/requires.ts";
import { diagnose } from "./sandbox.ts";
import { ensureWorktree } from "./worktree.ts";

const sandboxed = requires("sandbox", process.platform === "linux" && (await diagnose()).ok);

sandboxed("ordinary work in the sandbox", () => {
  it.each([
    ["git branch -m other", "config read-only"],
    ["git branch side && git branch --set-upstream-to side", "no tracking"],
    ["touch /tmp/file", "Use $TMPDIR"],
    [`node -e 'net.createServer().listen("socket")'`, "no Unix sockets"],
  ])("is told why `%s` fails", async (command, note) => {
    const m = makeMachine();
    m.repository();
    expect((await m.agent().sh(command)).stdout).toContain(note);
  });

  it("is told why a worktree cannot tag, on standard error alone", async () => {
    const m = makeMachine();
    m.repository();
    const { path, branch } = m.worktree("a");
    await ensureWorktree({ base: m.at("project"), path, branch });
    const result = await m.agent(path).sh("git tag v1", { mergeOutput: false });
    expect(result).toMatchObject({ stdout: "", stderr: expect.stringContaining("In a worktree") });
  });

  it("pushes a new branch without tracking", async () => {
    const m = makeMachine();
    m.repository();
    m.git("project", "init", "--bare", "remote.git");
    m.git("project", "remote", "add", "origin", "./remote.git");
    expect(await m.agent().sh("git switch -qc side && git push -q")).toMatchObject({ exitCode: 0, stdout: "" });
    expect(m.git("project/remote.git", "branch")).toBe("side");
  });

  it("has shared memory, and goes first when memory runs out", async () => {
    const { stdout } = await makeMachine().agent().sh("touch /dev/shm/file && cat /proc/self/oom_score_adj");
    expect(stdout).toBe("1000\n");
  });

  it("finds its own processes by their ids, or is told why not", async () => {
    const { stdout } = await makeMachine().agent().sh('sleep 600 & pgrep -P $$ | grep -x $! | sed "s/.*/same/"');
    expect(stdout).toMatch(/^same\n$|Use \$! or/);
  });

  it("goes on after its scratch folder was dropped", async () => {
    const m = makeMachine();
    const a = m.agent();
    const scratch = await a.scratch();
    await a.sh("touch $TMPDIR/old");
    await m.sandbox.dropScratch("a");
    expect(existsSync(scratch)).toBe(false);
    expect((await a.sh("touch $TMPDIR/new; ls $TMPDIR")).stdout).toBe("new\n");
  });
});

const hasPython = existsSync("/usr/bin/python3") && (await diagnose()).ok;
requires("sandbox and Python", hasPython)("Python's multiprocessing", () => {
  it("has pools, and is told why it has no manager", async () => {
    const script = 'import multiprocessing as m; print(m.get_context("fork").Pool(2).map(abs, [-1])); m.Manager()';
    const { stdout } = await makeMachine().agent().sh(`/usr/bin/python3 -uc '${script}'`);
    expect(stdout).toMatch(/^\[1\]\n.*set_start_method/s);
  });
});
