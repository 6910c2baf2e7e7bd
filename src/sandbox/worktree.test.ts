import { existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { makeMachine } from "../../test/support/machine.ts";
import { requires } from "../../test/support/requires.ts";
import { dropWorktree, ensureWorktree, worktreeState } from "./worktree.ts";

/** How many more changes to the disk succeed before every one fails, as after a crash. */
const fuse = vi.hoisted(() => ({ left: Number.POSITIVE_INFINITY }));
vi.mock("node:fs/promises", async (original) => {
  const real = await original<any>();
  const fused =
    (name) =>
    (path, ...rest) =>
      !path.includes("/git-") && fuse.left-- <= 0 ? Promise.reject(new Error("crash")) : real[name](path, ...rest);
  return { ...real, ...Object.fromEntries(["mkdir", "rename", "rm", "writeFile"].map((name) => [name, fused(name)])) };
});

function setUp() {
  const m = makeMachine();
  m.repository();
  const ensure = (id = "a", base = "project") => ensureWorktree({ base: m.at(base), ...m.worktree(id) });
  return { ...m, ...m.worktree("a"), ensure, drop: (id = "a") => dropWorktree(m.worktree(id)) };
}

async function crashes(after: number, work: () => Promise<unknown>) {
  fuse.left = after;
  const crashed = await work().then(
    () => false,
    () => true,
  );
  fuse.left = Number.POSITIVE_INFINITY;
  return crashed;
}

requires("git")("making a worktree", () => {
  it("checks out the base's HEAD on a new branch, from a subfolder too, and only once", async () => {
    const m = setUp();
    m.commit("project", "sub/second");
    await Promise.all([m.ensure("a", "project/sub"), m.ensure()]);
    expect(m.git(m.path, "status", "-sb")).toBe("## atn/a");
    m.write(`${m.path}/sub/second`, "changed");
    await m.ensure();
    expect(m.read(`${m.path}/sub/second`)).toBe("changed");
    expect(m.git("project", "worktree", "list")).toContain(m.path);
  });

  it("is finished by a second try, wherever the first crashed", async () => {
    const m = setUp();
    let step = 0;
    for (; await crashes(step, () => m.ensure(`a${step}`)); step++) {
      await m.ensure(`a${step}`);
      expect(m.git(m.worktree(`a${step}`).path, "status", "-sb")).toBe(`## atn/a${step}`);
    }
    expect(step).toBeGreaterThan(10);
  });

  it.each(["atn", "atn/a/b"])("names the remedy when the branch %s is in the way", async (other) => {
    const m = setUp();
    m.git("project", "branch", other);
    await expect(m.ensure()).rejects.toMatchObject({
      code: "refused",
      message: expect.stringContaining(`git branch -m ${other} `),
    });
    m.git("project", "branch", "-m", other, "atn/ab");
    await m.ensure();
    expect(m.git(m.path, "status", "-sb")).toBe("## atn/a");
  });

  it("says what is wrong with a base that has no repository, or no commit", async () => {
    const m = setUp();
    mkdirSync(m.at("plain"));
    await expect(m.ensure("a", "plain")).rejects.toThrow(/not in a git repository/);
    m.git("plain", "init");
    await expect(m.ensure("a", "plain")).rejects.toThrow(/has no commit/);
  });

  it("never checks out a repository that holds the ATN home, for a workspace in that home", async () => {
    const m = setUp();
    m.repository(".atn");
    await expect(m.ensure("a", ".atn/workspaces/boss")).rejects.toThrow(/not in a git repository/);
  });

  it("refuses an old branch with unmerged work, and takes its name once that is merged", async () => {
    const m = setUp();
    m.git("project", "switch", "-c", "atn/a");
    await expect(m.ensure()).rejects.toThrow(/checked out elsewhere/);
    m.commit("project", "old");
    m.git("project", "switch", "main");
    await expect(m.ensure()).rejects.toThrow(/unmerged work/);
    m.git("project", "merge", "atn/a");
    m.commit("project", "new");
    await m.ensure();
    expect(readdirSync(m.path).sort()).toEqual([".git", "first", "new", "old"]);
  });

  it("refuses a worktree of another repository, and one kept from a removed agent", async () => {
    const m = setUp();
    m.repository("other");
    await m.ensure();
    await expect(m.ensure("a", "other")).rejects.toThrow(/is not a worktree of/);
    m.write(`${m.path}/draft`, "");
    await m.drop();
    await expect(m.ensure()).rejects.toThrow(/agent that was removed/);
  });

  it("follows a home that was moved", async () => {
    const m = setUp();
    await m.ensure();
    renameSync(m.home, m.at("moved"));
    await ensureWorktree({ base: m.at("project"), path: m.at("moved/worktrees/a"), branch: m.branch });
    expect(m.git("project", "worktree", "list")).toContain(m.at("moved/worktrees/a"));
  });

  it("runs none of the repository's commands, and neither does dropping it", async () => {
    const m = setUp();
    m.commit("project", ".gitattributes", "* filter=planted\n");
    const script = `#!/bin/sh\necho "$0" >> ${m.at("ran")}\ncat\n`;
    for (const hook of ["post-checkout", "reference-transaction", "post-index-change", "planted"]) {
      m.write(`project/.git/hooks/${hook}`, script, 0o755);
    }
    for (const key of ["core.fsmonitor", "filter.planted.smudge", "filter.planted.clean", "hook.planted.command"]) {
      m.git("project", "config", key, m.at("project/.git/hooks/planted"));
    }
    m.git("project", "config", "hook.planted.event", "reference-transaction");
    await m.ensure();
    m.write(`${m.path}/first`, "first");
    expect([await m.drop(), m.read("ran")]).toEqual([{}, undefined]);
  });

  it("writes through no link in the repository", async () => {
    const m = setUp();
    mkdirSync(m.at("elsewhere"));
    symlinkSync(m.at("elsewhere"), m.at("project/.git/worktrees"));
    await expect(m.ensure()).rejects.toThrow(/is a link/);
    expect(readdirSync(m.at("elsewhere"))).toEqual([]);
  });
});

requires("git")("dropping a worktree", () => {
  it("removes it and its branch once the work is merged, ignored files and all", async () => {
    const m = setUp();
    await m.ensure();
    m.commit(m.path, ".gitignore", "built\n");
    m.write(`${m.path}/built`, "");
    m.git("project", "merge", m.branch);
    m.git("project", "pack-refs", "--all");
    expect([await m.drop(), await m.drop(), existsSync(m.path)]).toEqual([{}, {}, false]);
    expect(m.git("project", "branch")).toBe("* main");
    expect(m.git("project", "worktree", "list").split("\n")).toHaveLength(1);
  });

  it.each([
    ["unmerged commits", (m) => m.commit(m.path, "work")],
    ["unmerged commits", (m) => [m.git(m.path, "switch", "--detach"), m.commit(m.path, "work")]],
    ["uncommitted changes", (m) => m.write(`${m.path}/work`, "work")],
  ])("keeps %s, and says where (%#)", async (what, work) => {
    const m = setUp();
    await m.ensure();
    work(m);
    const kept = `Kept the branch atn/a and its worktree ${m.path}, which hold ${what}.`;
    expect([await m.drop(), await m.drop(), m.read(`${m.path}/work`)]).toEqual([{ kept }, { kept }, "work"]);
  });

  it("keeps one of two branches that hold the same work", async () => {
    const m = setUp();
    await m.ensure();
    m.commit(m.path, "work");
    await m.ensure("a.1", m.path);
    expect(await Promise.all([m.drop("a"), m.drop("a.1")])).toEqual([{}, { kept: expect.stringContaining("atn/a.1") }]);
  });

  it("is finished by a second try, wherever the first crashed", async () => {
    const m = setUp();
    let step = 0;
    for (await m.ensure(); await crashes(step, m.drop); step++) {
      expect([await m.drop(), readdirSync(m.at(".atn/worktrees"))]).toEqual([{}, []]);
      await m.ensure();
    }
    expect(step).toBeGreaterThan(2);
  });
});

requires("git")("a worktree's state", () => {
  const NONE = { count: 0, first: [] };
  const stateOf = (m) => worktreeState({ base: m.at("project"), path: m.path, branch: m.branch });

  it("holds the commits that its base lacks, and the files that are not committed", async () => {
    const m = setUp();
    await m.ensure();
    m.commit("project", "later");
    expect(await stateOf(m)).toEqual({ commits: NONE, commits_off_branch: NONE, uncommitted: NONE });
    for (const name of "123456") m.commit(m.path, name);
    m.write(`${m.path}/1`, "changed");
    m.write(`${m.path}/new/é b`, "untracked");
    expect(await stateOf(m)).toEqual({
      commits: { count: 6, first: ["Add 6", "Add 5", "Add 4", "Add 3", "Add 2"] },
      commits_off_branch: NONE,
      uncommitted: { count: 2, first: ["1", "new/é b"] },
    });
    m.git("project", "merge", "--no-edit", m.branch);
    m.git(m.path, "switch", "--detach");
    m.commit(m.path, "astray");
    expect(await stateOf(m)).toMatchObject({ commits: NONE, commits_off_branch: { first: ["Add astray"] } });
  });

  it("is read without the repository's settings", async () => {
    const m = setUp();
    await m.ensure();
    m.write(`${m.path}/.gitattributes`, "* filter=mine");
    m.write(`${m.path}/first`, "FIRST");
    for (const key of ["core.fsmonitor", "filter.mine.clean"])
      m.git("project", "config", key, `touch ${m.at("ran")} #`);
    expect((await stateOf(m)).uncommitted.count).toBe(2);
    expect(m.read("ran")).toBeUndefined();
  });
});
