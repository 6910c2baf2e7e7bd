import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { diagnose } from "../../src/sandbox/diagnose.ts";
import { serve } from "../support/machine.ts";
import { installed, requires } from "../support/requires.ts";
import { child, delegator, gate, inOrder, put, thinker, tool, use, world } from "../support/world.ts";

const GIT = "git -c user.name=A -c user.email=a@example.com";
const bash = (command) => use(tool("bash", { command }));
const WORK = `echo new > work && git add work && ${GIT} commit -qm Work`;

/** A repository in which `boss` starts one child in a worktree. `idle` only ends a run there. */
async function project({ files = {}, ignored = {}, roles = {}, agents = {}, folder = "work", ...options }: any = {}) {
  const w = await world({
    agents: { boss: thinker("boss"), idle: thinker("idle"), ...agents },
    roles: {
      boss: delegator([child("coder", { workspace: "worktree" })], ["CODED"]),
      coder: "CODED",
      idle: "Hm.",
      ...roles,
    },
    ...options,
  });
  const dir = join(w.root, folder);
  const sh = (command, cwd = dir) =>
    execFileSync("sh", ["-c", command], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  const writeAll = (texts) => Object.entries(texts).forEach(([path, text]) => void put(join(dir, path), text));
  writeAll({ first: "", ...files });
  sh(`git init -qb main && git add . && ${GIT} commit -qm First`);
  writeAll(ignored);
  const tree = join(w.home, "worktrees/boss.1");
  async function runToEnd(agent = "boss") {
    await w.run(agent, "Begin.", { cwd: dir });
    await w.idle();
  }
  return Object.assign(w, { sh, tree, runToEnd, inTree: (path) => w.read(join(tree, path)) });
}

requires("git")("a new worktree's ignored files", () => {
  it("are those that .worktreeinclude or the owner lists, with their modes and links", async () => {
    const w = await project({
      files: { ".gitignore": ".env*\nmodules/\ndist/\n", ".worktreeinclude": "\uFEFF.env*\r\n!.env.prod\r\nnotes\r\n" },
      ignored: { ".env": "A=1", "app/.env": "B=2", ".env.prod": "x", "modules/a/run": "", "dist/x": "x", notes: "x" },
      config: { worktrees: [{ in: "/elsewhere", include: ["dist/"] }, { include: ["modules/"] }] },
    });
    w.sh("chmod +x modules/a/run && ln -s a/run modules/bin");
    await w.runToEnd();
    expect(w.sh("git ls-files --others", w.tree).split("\n")).toEqual([
      ".env",
      "app/.env",
      "modules/a/run",
      "modules/bin",
    ]);
    expect(w.sh("test -x modules/bin && readlink modules/bin", w.tree)).toBe("a/run");
    expect(w.model.last("coder").heard).toContain(".env, app/, modules/");
  });

  it("hold no credential, none that would be committed, and none that a committed link would send elsewhere", async () => {
    const w = await project({
      folder: "user",
      config: { sandbox: true },
      files: { ".gitignore": ".ssh/\nkey\n*.local\n", ".worktreeinclude": "*\n" },
      ignored: { ".ssh/id": "SECRET", late: "x", "own.local": "x" },
    });
    w.sh(`ln -s .ssh/id key && ln -s ${w.dir} out && git add out && ${GIT} commit -qm Link`);
    w.sh("git rm -q out && mkdir out && echo x > out/a.local && echo late >> .gitignore");
    await w.runToEnd();
    expect(w.sh("git ls-files --others", w.tree).split("\n")).toEqual(["key", "own.local"]);
    expect([lstatSync(join(w.tree, "key")).isSymbolicLink(), readdirSync(w.dir)]).toEqual([true, []]);
  });

  it("are left out, and the agent is told, if they are too large", async () => {
    const w = await project({ files: { ".gitignore": "big\n", ".worktreeinclude": "big\n" } });
    w.sh("dd if=/dev/null of=big bs=1048576 seek=3000");
    await w.runToEnd();
    expect([existsSync(join(w.tree, "big")), w.model.last("coder").heard]).toEqual([
      false,
      expect.stringContaining("2 GiB"),
    ]);
  });
});

requires("git")("the set-up command", () => {
  it("runs once in a worktree, before the model, though two conversations begin together", async () => {
    const w = await project({
      agents: { own: thinker("own", { workspace: "worktree" }) },
      roles: { own: inOrder(bash("cat log"), "Done.") },
      config: { worktrees: [{ setup: 'echo "$ATN_WORKTREE_BASE" >> log' }] },
    });
    await Promise.all(["a", "b"].map((conversation) => w.run("own", "Go.", { conversation })));
    await w.restart();
    await w.run("own", "Go.", { conversation: "c" });
    expect(w.model.requests.flatMap(({ results }) => results)).toEqual([w.dir, w.dir, w.dir]);
  });

  it("runs again if a crash cut it off", async () => {
    const setup = "echo x >> tries; [ $(wc -l < tries) -gt 1 ] || sleep 100";
    const w = await project({ config: { worktrees: [{ setup }] } });
    const started = await w.start("boss");
    await vi.waitFor(() => expect(w.inTree("tries")).toBe("x\n"), 20_000);
    await w.crash();
    expect([(await w.result(started)).status, w.inTree("tries")]).toEqual(["completed", "x\nx\n"]);
  });
});

requires("git and a sandbox", installed("git") && (await diagnose()).ok)("the set-up command, in the sandbox,", () => {
  it("writes only in the worktree and reaches only its hosts, and the agent and the owner hear of its failure", async () => {
    const [listed, other] = [await serve(), await serve()];
    const setup = `curl -s ${listed.url} > got; touch "$ATN_WORKTREE_BASE/out"; curl -sf ${other.url} || exit 3`;
    const w = await project({ config: { sandbox: true, worktrees: [{ setup, network: [listed.host] }] } });
    await w.runToEnd();
    expect([w.inTree("got"), existsSync(join(w.dir, "out")), other.visits]).toEqual(["hello", false, []]);
    expect(w.model.last("coder").heard).toMatch(/failed with status 3.*\n> touch/s);
    expect(JSON.stringify(await w.call("get_inbox"))).toContain(`kept it from ${other.host}`);
  });
});

requires("git")("a worktree whose branch is merged", () => {
  const coder = inOrder(bash(WORK), "CODED");
  const MERGE = "git merge -q atn/boss.1";
  const SQUASH = `git merge -q --squash atn/boss.1 && ${GIT} commit -qm Squash`;

  it("goes at the end of the run, at every depth, and comes back if its agent is given more to do", async () => {
    const merging =
      (role, result, said) =>
      ({ turn, heard, results }) => {
        if (turn === 0) return use(child(role, { workspace: "worktree" }));
        if (!heard.includes(result)) return "Waiting.";
        return results.length === 1 ? bash(`git merge -q ${/atn\/boss[.\d]*\d(?= has)/.exec(heard)[0]}`) : said;
      };
    const w = await project({
      roles: { boss: merging("lead", "LED", "Done."), lead: merging("coder", "CODED", "LED"), coder },
    });
    await w.runToEnd();
    expect([w.read("work"), w.sh("git branch"), readdirSync(join(w.home, "worktrees"))]).toEqual([
      "new\n",
      "* main",
      [],
    ]);
    expect(w.sh("git worktree list").split("\n")).toHaveLength(1);
    await w.run("boss.1");
    await w.idle();
    expect(w.inTree("work")).toBe("new\n");
  });

  it.each([
    ["is not merged", "true", "true"],
    ["is only in another agent's branch", "git branch atn/other atn/boss.1", "true"],
    ["was squashed, but is not committed there", "git merge -q --squash atn/boss.1", "true"],
    ["was squashed, and has a later commit", SQUASH, `echo more >> work && ${GIT} commit -qam More`],
    [
      "only takes back its own change",
      "true",
      `${GIT} revert --no-edit HEAD && echo work >> "$(git rev-parse --git-path info/exclude)" && echo new > work`,
    ],
    ["has a changed file", MERGE, "echo more >> work"],
    ["has a new file", MERGE, "touch more"],
    [
      "has a change that git was told to overlook",
      MERGE,
      "git update-index --assume-unchanged work && echo more >> work",
    ],
    ["has a commit off its branch", MERGE, `git checkout -q --detach && ${GIT} commit -q --allow-empty -m Off`],
    ["is locked", MERGE, "git worktree lock ."],
  ])("stays if it %s", async (_, inBase, inTree) => {
    const w = await project({ roles: { coder } });
    await w.runToEnd();
    w.sh(inBase);
    w.sh(inTree, w.tree);
    await w.runToEnd("idle");
    expect([w.inTree("work").slice(0, 3), w.sh("git branch --list atn/boss.1")]).toEqual([
      "new",
      expect.stringContaining("boss"),
    ]);
  });

  it("leaves the ignored files that were made, changed or moved there, and says where", async () => {
    const made =
      "mkdir -p out node_modules target && echo 42 > out/result && ln -s result out/last && echo B=2 >> .env";
    const caches = "touch node_modules/a target/CACHEDIR.TAG && git init -q clone";
    const w = await project({
      files: { ".gitignore": ".env*\nout/\nnode_modules/\ntarget/\nclone/\ndata/\n", ".worktreeinclude": ".env*\n" },
      ignored: { ".env": "A=1\n", ".env.same": "x", "data/old": "mine" },
      roles: { coder: inOrder(bash(`${WORK} && ${made} && ${caches}`), "CODED") },
    });
    await w.runToEnd();
    w.sh(`mv data ${w.tree} && ${MERGE}`);
    await w.runToEnd("idle");
    const saved = join(w.home, "saved", ...readdirSync(join(w.home, "saved")));
    expect([existsSync(w.tree), readdirSync(saved)]).toEqual([false, [".env", "clone", "data", "out"]]);
    expect(w.sh("cat .env out/last data/old", saved)).toBe("A=1\nB=2\n42\nmine");
    expect(JSON.stringify(await w.call("get_inbox"))).toContain(saved);
  });

  it("goes after a squash too, and its commits are kept", async () => {
    const w = await project({ roles: { coder } });
    await w.runToEnd();
    const tip = w.sh("git rev-parse atn/boss.1");
    w.sh(`${SQUASH} && echo later > first && ${GIT} commit -qam Later`);
    await w.runToEnd("idle");
    const [ref] = /refs\/atn-squashed\/boss.1-\w+/.exec(JSON.stringify(await w.call("get_inbox")));
    expect([existsSync(w.tree), w.sh("git branch"), w.sh(`git rev-parse ${ref}`)]).toEqual([false, "* main", tip]);
    expect(existsSync(join(w.home, "saved"))).toBe(false);
  });

  it("stays while the run that it worked for is open, and goes after that", async () => {
    const held = gate();
    const starting = delegator([child("coder", { workspace: "worktree" })], ["CODED"]);
    const boss = (request) => (request.heard.includes("CODED") ? held : starting(request));
    const w = await project({ agents: { other: thinker("other") }, roles: { boss, coder, other: starting } });
    await w.runToEnd("other");
    const started = await w.start("boss");
    await vi.waitFor(() => expect(w.model.last("boss").heard).toContain("CODED"), 20_000);
    w.sh(`${MERGE} && ${GIT} merge -q atn/other.1 -m Other`);
    await w.run("idle");
    await vi.waitFor(() => expect(w.sh("git branch")).not.toContain("other"), 20_000);
    expect(existsSync(w.tree)).toBe(true);
    held.open("Done.");
    await w.result(started);
    await w.idle();
    expect(existsSync(w.tree)).toBe(false);
  });

  it("stays if it has no commits, if its agent lasts, or if the owner keeps them", async () => {
    const empty = await project();
    await empty.runToEnd();
    const lasting = await project({ agents: { own: thinker("coder", { workspace: "worktree" }) }, roles: { coder } });
    await lasting.runToEnd("own");
    lasting.sh("git merge -q atn/own");
    const kept = await project({ roles: { coder }, config: { worktrees: [{ keep: true }] } });
    await kept.runToEnd();
    kept.sh(MERGE);
    for (const w of [empty, lasting, kept]) {
      await w.runToEnd("idle");
      expect(w.sh("git branch")).toContain("atn/");
    }
  });
});
