import { randomBytes } from "node:crypto";
import fs, { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { DAY } from "../../src/core/budget.ts";
import { diagnose } from "../../src/sandbox/diagnose.ts";
import { defineTool } from "../../src/tools/tool.ts";
import { manualClock, seeded } from "../support/clock.ts";
import { bash, COMMIT, contentsOf, GIT, project, shell, write } from "../support/project.ts";
import { requires } from "../support/requires.ts";
import { child, gate, inOrder, put, range, script, thinker, tool, use } from "../support/world.ts";

const inbox = async (w) => JSON.stringify(await w.call("get_inbox"));
const recordBytes = (w) => {
  const folder = join(w.home, "undo");
  return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
};

/** A writing tool that stays at work until the test lets it go. */
function longCall() {
  const [begun, go] = [gate(), gate()];
  const run = () => Promise.resolve(begun.open(true)).then(() => go.then(() => "ok"));
  return { begun, go, tools: [defineTool({ name: "hold", description: "Waits.", input: z.object({}), run })] };
}

/** The disk has room for one more restored file. */
function fillDiskSoon() {
  const full = () => {
    throw Object.assign(new Error("no space"), { code: "ENOSPC" });
  };
  const spy = vi
    .spyOn(fs, "fsyncSync")
    .mockImplementationOnce(() => {})
    .mockImplementationOnce(full);
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

describe("undo", () => {
  it("puts back bytes, modes, links and folders, and redo brings the run's back", async () => {
    const w = await project(`mkdir -m 750 gone empty dir; printf 'a\\r\\n\\0\\xff' > gone/bytes; echo 1 > dir/x
      echo key > private; chmod 600 private; echo run > tool; ln -s tool link; ln -s nowhere dangling; echo f > file`);
    const before = w.contents();
    await w.does(
      bash("rm -r gone empty private dangling; chmod 711 tool; ln -sfn dir link; mkdir -p new/empty"),
      bash("rm -r dir file; echo was-a-folder > dir; mkdir file; echo in > file/inner; echo odd > $'a\\nb é'"),
      write("deep/er/note", "hello"),
    );
    const after = w.contents();
    expect(await w.files()).toEqual([
      ...["added a\nb é", "deleted dangling", "added deep/er/note", "added dir", "deleted dir/x", "deleted file"],
      ...["added file/inner", "deleted gone/bytes", "changed link", "deleted private", "changed tool"],
    ]);
    expect([(await w.undo()).kept, w.contents()]).toEqual([[], before]);
    expect([(await w.redo()).kept, w.contents()]).toEqual([[], after]);
  });

  it.each(range(6))("takes back any runs newest first, and redoes them (seed %i)", async (seed) => {
    const random = seeded(seed);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const path = () =>
      range(pick([1, 1, 2, 3]))
        .map(() => pick(["a", "b", "c"]))
        .join("/");
    const commands = [
      () => `echo ${pick(range(9))} > ${path()}`,
      () => `echo ${pick(range(9))} > ${path()}`,
      () => `mkdir -p ${path()}`,
      () => `rm -rf ${path()}`,
      () => `mv -T ${path()} ${path()}`,
      () => `ln -sfT ${pick(["a", "b", "z"])} ${path()}`,
      () => `chmod ${pick([700, 750, 755])} ${path()}`,
    ];
    const step = () =>
      random() < 0.25
        ? write(path(), String(random()))
        : bash(
            range(5)
              .map(() => pick(commands)())
              .join("; "),
          );
    const w = await project("mkdir -p a/b; echo 1 > a/b/c; echo 2 > b");
    const [states, ids] = [[w.contents()], []];
    for (const n of range(4)) {
      ids.push(await w.does(write("count", String(n)), ...range(4).map(step)));
      states.push(w.contents());
    }
    for (const at of [3, 2, 1, 0]) {
      expect([await w.undo(), w.contents()]).toMatchObject([{ execution_id: ids[at], kept: [] }, states[at]]);
    }
    await expect(w.undo()).rejects.toThrow(/nothing to undo/);
    for (const at of [1, 2, 3, 4]) expect([(await w.redo()).kept, w.contents()]).toEqual([[], states[at]]);
    await expect(w.redo()).rejects.toThrow(/nothing to redo/);
  });

  it("covers a pipeline's script, and children in subfolders, and knows a run by any of its executions", async () => {
    const leaf = inOrder(use(bash("echo leaf > made")), "ok");
    const agents = { job: { steps: [script('echo job > "$ATN_WORKSPACE/by-script"')] } };
    const w = await project("mkdir sub", { agents, roles: { leaf } });
    await w.does(child("leaf", { workspace: "sub" }));
    expect(await w.diff({ execution_id: "boss.1@1" })).toMatchObject({ execution_id: "boss@1" });
    await w.run("job");
    expect(await w.files()).toEqual(["added by-script"]);
    expect(await w.files({ cwd: join(w.dir, "sub") })).toEqual(["added sub/made"]);
  });

  it("leaves a child's worktree out until its branch is merged, and then asks, since HEAD has moved", async () => {
    const leaf = inOrder(use(bash(`echo leaf > a; ${COMMIT}`)), "ok");
    const w = await project(`${GIT}; echo start > a; ${COMMIT}`, { roles: { leaf } });
    const execution_id = await w.does(child("leaf", { workspace: "worktree" }));
    expect(await w.files({ execution_id })).toEqual([]);
    await w.does(bash("git merge -q atn/boss.1"));
    await expect(w.undo()).rejects.toThrow(/HEAD has moved/);
    expect(await w.undo({ even_if_head_moved: true })).toMatchObject({ restored: ["a"] });
    expect([w.read("a"), w.sh("git show HEAD:a")]).toEqual(["start\n", "leaf\n"]);
  });

  it("tells the conversation, without starting it", async () => {
    const w = await project();
    await w.does(write("a", "x"));
    await w.undo();
    await w.idle();
    expect(await w.history("boss")).toHaveLength(1);
    await w.does();
    expect(w.model.last("boss").heard).toMatch(/ran undo on the changes of boss@1.*"a"/);
  });

  it("refuses while work is open in the folder, which diff does not", async () => {
    const { begun, go, tools } = longCall();
    const w = await project("", { tools, agents: { boss: thinker("boss", { tools: ["hold"] }) } });
    const running = w.does(tool("hold"));
    await begun;
    w.write("a", "by the call");
    expect(await w.files()).toEqual(["added a"]);
    await expect(w.undo()).rejects.toThrow(/boss@1 is still at work.*atn interrupt boss/);
    go.open(true);
    await running;
    expect(await w.undo()).toMatchObject({ restored: ["a"] });
  });

  it("waits for the last words of a command that was interrupted", async () => {
    const w = await project("echo old > a");
    const running = w.does(bash("trap 'sleep 0.2; echo last > a; exit' TERM; echo first > a; sleep 60 & wait"));
    await vi.waitFor(() => expect(w.read("a")).toBe("first\n"), 30_000);
    await w.call("interrupt_agent", { agent_id: "boss" });
    await w.undo();
    await Promise.all([running, w.idle()]);
    expect([w.read("a"), await w.redo(), w.read("a")]).toMatchObject(["old\n", { kept: [] }, "last\n"]);
  });

  it("covers hooks, and a job beside other calls, but not the owner's edits while a server runs", async () => {
    const hooks = { after_tool: [{ tools: ["write_file"], command: "echo formatted >> a" }] };
    const w = await project("echo old | tee a b", { agents: { boss: thinker("boss", { hooks }) } });
    const before = w.contents();
    await w.does(
      tool("bash", { command: "sleep 60", background: "server" }),
      () => w.write("mine", "owner"),
      write("a", "new\n"),
      tool("bash", { command: "until test -e go; do sleep 0.02; done; echo job >> b", background: "job" }),
      write("b", "new\n"),
      bash("touch go"),
    );
    expect(await w.undo()).toMatchObject({ restored: ["a", "b", "go"], kept: [] });
    expect([w.read("mine"), w.sh("rm mine"), w.contents()]).toEqual(["owner", "", before]);
  });

  it("never writes through a link, soft or hard", async () => {
    const w = await project("mkdir d ../outside; echo old | tee d/a d/b c h > /dev/null");
    await w.does(bash("rm d/a; echo new | tee d/b c h"));
    w.sh(
      "echo new | tee ../outside/b ../outside/c; rm -r d c; ln -s ../outside d; ln -s ../outside/c c; ln h ../outside/h",
    );
    const outside = contentsOf(join(w.root, "outside"));
    expect(await w.undo()).toMatchObject({ restored: ["h"], kept: ["c", "d/a", "d/b"] });
    expect(contentsOf(join(w.root, "outside"))).toEqual(outside);
  });

  it.each([
    ["undo", "b", "old\n"],
    ["redo", "a", "new\n"],
  ])("that a full disk or a crash cut off is finished by %s, which clears away its draft", async (next, rest, text) => {
    const w = await project("echo old | tee a b");
    await w.does(write("earlier", "x"));
    await w.does(bash("echo new | tee a b"));
    fillDiskSoon();
    await expect(w.undo()).rejects.toThrow(/no room for .*b\. .*again/);
    w.sh("touch -t 202001010000 .atn-00000000-0000-0000-0000-000000000000.tmp");
    await w.restart();
    expect(await w.diff()).toMatchObject({ execution_id: "boss@2", undone: false });
    expect(await w[next]()).toMatchObject({ execution_id: "boss@2", restored: [rest], kept: [] });
    expect([w.read("a"), w.read("b"), readdirSync(w.dir)]).toEqual([text, text, ["a", "b", "earlier"]]);
  });

  it("can be redone for the whole of `keep`, however late it came", async () => {
    const clock = manualClock();
    const w = await project("", { clock });
    await w.does(write("a", "agent"));
    clock.skip(13 * DAY);
    expect(await w.undo()).toMatchObject({ restored: ["a"], removed: ["a"] });
    clock.skip(13 * DAY);
    expect(await w.redo()).toMatchObject({ restored: ["a"], removed: [] });
  });
});

describe("what others change", () => {
  it("is kept, whether they do it before, between or after the run's own calls", async () => {
    const w = await project("echo start | tee early between late theirs own");
    const later = async () => {
      const began = Date.now();
      await vi.waitFor(() => expect(Date.now()).toBeGreaterThan(began + 30));
    };
    await w.does(
      later,
      () => w.sh("echo owner >> early"),
      bash("for f in early between late own; do echo agent >> $f; done"),
      () => w.sh("echo owner >> between; echo owner >> theirs; echo owner > new"),
      bash("echo agent >> between"),
    );
    w.sh("echo owner >> late");
    expect(await w.undo()).toMatchObject({ restored: ["own"], kept: ["between", "early", "late"] });
    expect(["between", "early", "late", "theirs", "new"].map(w.read)).toEqual(
      Array(5).fill(expect.stringMatching(/owner/)),
    );
  });

  it("is overwritten only by name, and redo then brings it back", async () => {
    const w = await project("echo start > a");
    const execution_id = await w.does(write("a", "agent"));
    w.write("a", "owner");
    expect(await w.undo()).toMatchObject({ kept: ["a"] });
    await expect(w.undo({ execution_id, overwrite: ["b"] })).rejects.toThrow(/nothing left to undo in "b"/);
    await w.undo({ execution_id, overwrite: ["a"] });
    expect(w.read("a")).toBe("start\n");
    await w.redo();
    expect(w.read("a")).toBe("owner");
  });

  it("stops redo too, until it or its folder is named, and undo then brings it back", async () => {
    const w = await project("mkdir d; echo start | tee a d/b");
    const execution_id = await w.does(bash("echo agent | tee a d/b"));
    await w.undo();
    w.write("d/b", "owner");
    expect([await w.redo(), w.read("d/b")]).toMatchObject([{ restored: ["a"], kept: ["d/b"] }, "owner"]);
    await w.redo({ execution_id, overwrite: ["./d/"] });
    expect([w.read("d/b"), await w.undo(), w.read("d/b")]).toMatchObject(["agent\n", { kept: [] }, "owner"]);
  });

  it.each(["the owner's", "a guest's"])("is told apart when it is %s run, at the same time", async (whose) => {
    const { begun, go, tools } = longCall();
    const agents = {
      boss: thinker("boss", { tools: ["hold"] }),
      other: thinker("other", { workspace: "../../../work" }),
    };
    const w = await project("", { tools, agents });
    const running = w.does(tool("hold"));
    await begun;
    w.write("first", "boss");
    w.plans.other.push(write("by-tool", "other"), bash("echo other > by-command"));
    await w.run("other", "Go.", whose === "the owner's" ? {} : { from: "a guest" });
    w.write("second", "boss");
    go.open(true);
    const execution_id = await running;
    expect(await w.undo({ execution_id })).toMatchObject({ restored: ["first", "second"], kept: ["by-command"] });
    const second = w.undo({ execution_id: "other@1" });
    if (whose === "the owner's") expect(await second).toMatchObject({ restored: ["by-tool"], kept: ["by-command"] });
    else await expect(second).rejects.toThrow(/only the runs that you start/);
  });

  it("does not include a sibling's edit of the same file", async () => {
    const edit = ({ arg }) => use(tool("edit_file", { path: "a", old_string: arg, new_string: "x" }));
    const w = await project("echo 1 2 3 4 > a", {
      roles: { leaf: inOrder(edit, "ok"), lead: inOrder(use(...range(4).map((n) => child(`leaf:${n}`))), "ok") },
      agents: { lead: thinker("lead") },
    });
    await w.run("lead");
    expect([w.read("a"), await w.undo(), w.read("a")]).toMatchObject(["x x x x\n", { kept: [] }, "1 2 3 4\n"]);
  });
});

requires("sandbox", (await diagnose()).ok)("a save by the owner while a command runs", () => {
  const config = { sandbox: true };

  it("is not even looked for if the command may only read", async () => {
    const w = await project("", { config, roles: { leaf: inOrder(use(bash("echo looked")), "ok") } });
    await w.does(child("leaf", { agent_type: "explore" }));
    expect([w.model.last("leaf").results, existsSync(join(w.home, "undo"))]).toEqual([["looked"], false]);
  });

  it("is theirs if it lies outside the folder that the command is confined to", async () => {
    const leaf = inOrder(use(bash("echo leaf > made; until test -e go; do sleep 0.02; done")), "ok");
    const w = await project("", { config, roles: { leaf } });
    const running = w.does(child("leaf", { workspace: "new/sub" }));
    await vi.waitFor(() => expect(w.read("new/sub/made")).toBe("leaf\n"), 30_000);
    w.sh("echo owner > mine; touch new/sub/go");
    await running;
    await w.undo();
    expect(readdirSync(w.dir)).toEqual(["mine"]);
  });
});

describe("the record", () => {
  it("covers what git would not ignore, and what a file tool overwrites, and leaves the repository alone", async () => {
    const w =
      await project(`${GIT}; mkdir out; printf 'out/\\n*.log\\n.env\\n' > .gitignore; echo mine >> .git/info/exclude
      echo '* text eol=crlf filter=x' > .gitattributes; git config filter.x.clean 'touch ../filtered; cat'
      echo old | tee out/built out/tracked a.log .env mine plain; git add -f out/tracked 2> /dev/null; rm ../filtered`);
    const repository = contentsOf(join(w.dir, ".git"));
    await w.does(write(".env", "new\n"), bash("echo newer | tee out/built out/tracked a.log .env mine plain"));
    expect(await w.undo()).toMatchObject({ restored: [".env", "out/tracked", "plain"], kept: [] });
    expect([".env", "plain", "a.log"].map(w.read)).toEqual(["old\n", "old\n", "newer\n"]);
    expect([contentsOf(join(w.dir, ".git")), existsSync(join(w.root, "filtered"))]).toEqual([repository, false]);
  });

  it("takes no file for new or deleted because the rules have changed", async () => {
    const w = await project("mkdir data src; echo data > .gitignore; echo old | tee data/precious src/a src/b");
    const before = w.contents();
    await w.does(bash("echo src > .gitignore; echo new > src/a"), bash("true"));
    expect(await w.files()).toEqual(["changed .gitignore", "changed src/a"]);
    await w.undo();
    expect(w.contents()).toEqual(before);
  });

  it("goes on covering a tracked file that the run has git ignore", async () => {
    const w = await project(`${GIT}; mkdir out; echo old > out/a; ${COMMIT}; git pack-refs --all`);
    await w.does(bash("echo out > .gitignore"), bash("true"), bash("echo new | tee out/a out/b"));
    expect(await w.undo()).toMatchObject({ restored: [".gitignore", "out/a"] });
  });

  it("covers the files of nested repositories, by their own rules, with or without a commit", async () => {
    const w = await project(`${GIT}; echo '*.txt' > .gitignore; mkdir one two
      (cd one; ${GIT}; echo skip > .gitignore; echo old | tee a.txt skip; ${COMMIT}); (cd two; ${GIT}; echo old > b)`);
    await w.does(bash("echo new | tee one/a.txt one/skip two/b"));
    expect(await w.undo()).toMatchObject({ restored: ["one/a.txt", "two/b"] });
  });

  it("follows the rules above a workspace, unless they ignore the workspace itself", async () => {
    const w = await project(`${GIT}; printf '*.log\\n/scratch\\n' > .gitignore; mkdir app scratch`);
    for (const [name, files] of Object.entries({ app: ["added a"], scratch: ["added a", "added b.log"] })) {
      w.plans.boss.push(bash("touch a b.log"));
      await w.run("boss", "Go.", { cwd: join(w.dir, name) });
      expect(await w.files({ cwd: join(w.dir, name) })).toEqual(files);
    }
  });

  it("never holds the home or the user's credentials", async () => {
    const w = await project("mkdir -p ../user/.ssh; echo old | tee ../user/.ssh/id ../user/.netrc ../user/notes");
    w.plans.boss.push(bash("echo new | tee user/.ssh/id user/notes home/note"), write("user/.netrc", "new"));
    await w.run("boss", "Go.", { cwd: w.root });
    expect(await w.files({ cwd: w.root })).toEqual(["changed user/notes"]);
  });

  it("is not made by a run that only reads, or when it is switched off", async () => {
    const w = await project("echo a > a");
    await w.does(tool("read_file", { path: "a" }), tool("list_directory"));
    await w.restart({ config: { undo: { enabled: false } } });
    await w.does(bash("rm a"), write("b", "b"));
    expect(existsSync(join(w.home, "undo"))).toBe(false);
    await expect(w.undo()).rejects.toThrow(/undo.enabled/);
  });

  it("keeps a file that is too large to save, and names it", async () => {
    const w = await project("truncate -s 60M big; echo a > a");
    await w.does(bash("mv big moved; rm a"));
    expect(await w.undo()).toMatchObject({ restored: ["a"], kept: ["big", "moved"] });
  });

  it("says once that a workspace is too large, and still saves what file tools overwrite", async () => {
    const w = await project("truncate -s 3M big; echo old | tee a b", { config: { undo: { max_mb: 4 } } });
    await w.does(bash("echo new > b"), bash("true"));
    await w.restart();
    await w.does(bash("true"), write("a", "new"));
    expect((await inbox(w)).match(/too large to record/g)).toHaveLength(1);
    expect(await w.diff()).toMatchObject({ incomplete: expect.stringMatching(/over 2 MB/) });
    expect([await w.undo(), w.read("a")]).toMatchObject([{ restored: ["a"] }, "old\n"]);
    await w.does(() => w.sh("rm big"), bash("rm b"));
    expect(await w.files()).toEqual(["deleted b"]);
  });

  it("stays within its size by dropping the oldest runs", async () => {
    const w = await project("", { config: { undo: { max_mb: 2 } } });
    for (const n of range(10)) await w.does(bash(`head -c 400000 /dev/urandom > noise; echo ${n} > count`));
    await w.restart();
    expect(recordBytes(w)).toBeLessThan(2 * 2 ** 20);
    await expect(w.undo({ execution_id: "boss@1" })).rejects.toThrow(/within 2 MB/);
    expect([await w.undo(), w.read("count")]).toMatchObject([{ restored: ["count", "noise"] }, "9\n"]);
  });

  it("expires, and goes with its executions", async () => {
    const clock = manualClock();
    const w = await project("", { clock });
    const noise = () => writeFileSync(join(w.dir, "noise"), randomBytes(1_000_000));
    await w.does(noise, write("noise", "gone"));
    clock.skip(16 * DAY);
    await expect(w.undo({ execution_id: "boss@1" })).rejects.toThrow(/expire after 14d/);
    await w.does(write("a", "a"));
    expect(recordBytes(w)).toBeLessThan(500_000);
    await w.does(noise, bash("rm noise"));
    await w.call("remove_agent", { agent_id: "boss" });
    expect(recordBytes(w)).toBeLessThan(500_000);
  });

  it("lets work go on when it is damaged, and says so once", async () => {
    const w = await project();
    put(join(w.home, "undo", "record.db"), "not a database".repeat(100));
    await w.does(bash("echo a > a"), write("b", "b"));
    expect([w.read("a"), w.read("b")]).toEqual(["a\n", "b"]);
    expect((await inbox(w)).match(/cannot be used/g)).toHaveLength(1);
    await expect(w.undo()).rejects.toThrow(/cannot be used.*delete that folder/);
    fs.rmSync(join(w.home, "undo"), { recursive: true });
    expect(await w.diff({ execution_id: "boss@1" })).toMatchObject({ incomplete: expect.stringMatching(/missing/) });
  });
});

describe("a diff", () => {
  it("is a patch that git can apply", async () => {
    const w = await project("seq 50 > a; printf 'x\\r\\ny' > crlf; echo gone > gone; echo t > tool; cp -r . ../copy");
    await w.does(bash("sed -i '3d;40s/$/!/' a; printf 'x\\r\\nz' > crlf; rm gone; chmod +x tool; printf new > 'n w'"));
    put(join(w.root, "patch"), (await w.diff()).patch);
    shell(join(w.root, "copy"), "git apply --whitespace=nowarn ../patch");
    expect(contentsOf(join(w.root, "copy"))).toEqual(w.contents());
  });

  it("masks secrets, even those of a file that the run deleted, and shows no binary", async () => {
    const [own, ours] = ["sk-project-0123456789abcdef", "sk-provider-0123456789abcdef"];
    const w = await project(`echo API_KEY=${own} > .env; echo ${own} ${ours} > copy`, { provider: { api_key: ours } });
    await w.does(bash("rm .env; echo more >> copy; printf '\\0\\1' > binary"));
    const { patch } = await w.diff();
    expect(patch).toMatch(/^-API_KEY=\[secret:\w+\]$.*Binary files.*^ \[secret:\w+\] \[secret:\w+\]$/ms);
    expect(patch).not.toContain("0123456789");
    await w.undo();
    expect(w.read(".env")).toContain(own);
  });
});

describe("write_file", () => {
  const read = tool("read_file", { path: "a" });
  const edit = tool("edit_file", { path: "a", old_string: "one", new_string: "1" });

  it.each([10, 100_000])("refuses a file of %i bytes that has changed since it was read", async (size) => {
    const w = await project(`yes one | head -c ${size} > a`);
    await w.does(read);
    await w.restart();
    await w.does(() => w.sh("echo owner >> a"), write("./a", "agent"));
    expect([w.lastResult(), w.read("a")]).toEqual([
      expect.stringMatching(/changed since/),
      expect.stringMatching(/owner/),
    ]);
    await w.does(read, write("a", "agent"));
    expect(w.read("a")).toBe("agent");
  });

  it("replaces a file that it never read, or that only it has changed, or that was only touched", async () => {
    const w = await project("echo old > a");
    w.plans.other.push(read);
    await w.run("other");
    await w.does(
      () => w.write("a", "owner"),
      write("a", "one"),
      read,
      edit,
      write("a", "2"),
      bash("touch a"),
      write("a", "3"),
    );
    expect(w.model.last("boss").results.join()).not.toContain("changed since");
    expect(w.read("a")).toBe("3");
  });

  it("still refuses after an edit, which did not show the change", async () => {
    const w = await project("echo one > a");
    await w.does(read, () => w.sh("echo owner >> a"), edit, write("a", "agent"));
    expect(w.read("a")).toBe("1\nowner\n");
  });

  it("still refuses after the read has been compacted away", async () => {
    const w = await project("echo one > a; seq 1500 > filler", { provider: { context_window: 16_000 } });
    const filler = range(12).map((offset) => tool("read_file", { path: "filler", offset }));
    await w.does(read, ...filler);
    await w.restart();
    await w.does(() => w.write("a", "owner"), write("a", "agent"));
    expect([(await w.log("conversation.compacted")).length > 0, w.read("a")]).toEqual([true, "owner"]);
  });
});
