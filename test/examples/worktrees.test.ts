import { existsSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { makeMachine } from "../support/machine.ts";
import { installed, requires } from "../support/requires.ts";
import { gate, range, tool, use } from "../support/script.ts";
import { serveExample } from "./support.ts";

const bash = (command) => tool("bash", { command });
const COMMIT = 'git commit -qam "Use the new name"';

/** It does as the example's prompt says: reads each reported branch, and then merges it or sends it back. */
function lead() {
  let reviewed = 0;
  let merged = 0;
  return ({ turn, heard, messages }) => {
    const given = { workspace: "worktree", agent_type: "implement", tools: ["sdk_builtin"] };
    const coder = (n) => tool("create_agent", { ...given, network: ["registry.npmjs.org"], prompt: `Edit part${n}.` });
    if (turn === 0) return use(...range(5).map(coder));

    const { calls } = messages.findLast(({ role }) => role === "assistant");
    const [, id] = /^git diff HEAD\.\.\.atn\/(\S+)/.exec(calls[0]?.input.command) ?? [];
    const said = messages.findLast(({ role }) => role === "tool").text;
    if (id && said.includes("+sloppy")) return use(tool("post_message", { target: id, content: "Tidy it up." }));
    if (id) {
      merged++;
      const conflict = `{ git show atn/${id}:CHANGES >> CHANGES.ours && mv CHANGES.ours CHANGES && ${COMMIT}; }`;
      return use(
        bash(`cp CHANGES CHANGES.ours; git merge --no-ff --no-edit atn/${id} || ${conflict} && rm -f CHANGES.ours`),
        tool("remove_agent", { agent_id: id }),
      );
    }
    const branch = heard.match(/(?<=The branch )\S+/g)?.[reviewed];
    if (!branch) return `Merged ${merged}.`;
    reviewed++;
    return use(bash(`git diff HEAD...${branch}`));
  };
}

/** None begins until all five are there. The first two change the same line, and the third needs a second round. */
function coders() {
  const allThere = gate();
  let arrived = 0;
  return async ({ turn, heard }) => {
    const [, n] = /Edit part(\d)/.exec(heard);
    if (turn === 2) return use(bash(`echo new > part${n} && ${COMMIT}`));
    if (turn > 0) return "Committed.";
    if (++arrived === 5) allThere.open();
    await allThere;
    const write = (path, content) => tool("write_file", { path, content });
    const note = n <= 2 ? [write("CHANGES", `part${n}\n`)] : [];
    return use(write(`part${n}`, n === "3" ? "sloppy\n" : "new\n"), ...note, bash(COMMIT));
  };
}

requires("git and a sandbox", installed("git") && (await diagnose()).ok)("the worktrees example", () => {
  it("merges five branches, after a conflict and a review that sends one back, and leaves nothing behind", async () => {
    const { home, env, at, git, read, write, commit, repository } = makeMachine();
    repository();
    for (const n of range(5)) write(`project/part${n}`, "old\n");
    commit("project", "CHANGES", "");
    const [leading, coding] = [lead(), coders()];
    const script = (request) => (request.system.includes("You lead a change") ? leading : coding)(request);
    const { run, call, model } = await serveExample("worktrees", script, { home, env });

    expect(await run("lead", "Rename old to new.", at("project"))).toMatchObject({ output: { text: "Merged 5." } });

    expect(model.requests.flatMap(({ messages }) => messages).filter(({ isError }) => isError)).toEqual([]);
    expect(model.requests.at(-1).results.join()).toContain("CONFLICT");
    expect(range(5).map((n) => read(`project/part${n}`))).toEqual(Array(5).fill("new\n"));
    expect(read("project/CHANGES").trim().split("\n").sort()).toEqual(["part1", "part2"]);
    expect(git("project", "rev-list", "--merges", "--count", "HEAD")).toBe("5");
    expect(git("project", "status", "--porcelain")).toBe("");
    expect(await call("list_agents")).toMatchObject([{ id: "lead" }]);
    await vi.waitFor(() => expect(git("project", "branch")).toBe("* main"), 60_000);
    expect(range(5).filter((n) => existsSync(`${home}/worktrees/lead.${n}`))).toEqual([]);
  });
});
