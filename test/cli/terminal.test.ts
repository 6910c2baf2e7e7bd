import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { requires } from "../support/requires.ts";
import { call, gated, MAIN, setUp, until } from "./support.ts";

/** Runs the command in a terminal of 80 columns by 24. */
function inTerminal({ root, dir, env }: ReturnType<typeof setUp>, command: string) {
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(root, "tmux"), ...args], {
      ...{ cwd: dir, encoding: "utf8" },
      env: { ...env, LANG: "C.UTF-8", SHELL: "/bin/sh" },
    });
  const line = `trap : INT; '${process.execPath}' '${MAIN}' ${command}; echo "status $?"; read last`;
  tmux("new-session", "-d", "-x", "80", "-y", "24", line);
  onTestFinished(() => void tmux("kill-session"));
  const screen = (...flags: string[]) => tmux("capture-pane", "-p", "-S", "-200", ...flags).trimEnd();
  const press = (...keys: string[]) => tmux("send-keys", ...keys);
  return {
    ...{ tmux, screen, press },
    shows: (pattern: RegExp) => until(() => expect(screen()).toMatch(pattern)),
    /** An answer that comes before its question could be read is ignored, so it is given until it is taken. */
    answer: (text: string, taken: RegExp) =>
      until(() => {
        if (/Allow approval.*\n.*\n›$/.test(screen()) && !taken.test(screen())) press(text, "Enter");
        expect(screen()).toMatch(taken);
      }),
  };
}

const boss = { tools: ["sdk_builtin", "atn_core"] };

requires("tmux")("in a terminal", () => {
  it("draws the live tree, and leaves one copy of it above the result", async () => {
    const world = setUp({
      agents: { boss },
      replies: (dir) => [
        { when: "Dig.", replies: [call("bash", { command: gated(dir) }), "Gold."] },
        { replies: [call("create_agent", { prompt: "Dig." }), "Rich."] },
      ],
    });
    world.env.NO_COLOR = "1";
    const terminal = inTerminal(world, "run boss Go");
    await terminal.shows(/^◐ boss +waiting for 1 agent .*k\n└─ ● boss\.1 +bash touch .*….*\n1 running · 1 waiting/);
    expect(terminal.screen("-e")).not.toContain("\x1b");
    world.go();
    await terminal.shows(/^✓ boss +completed .*\n└─ ✓ boss\.1 +Gold\. .*\n2 done .*\n\nRich\.\nstatus 0$/);
  });

  it("asks for approval in place, and takes a no with its reason, and a yes for the rest of the run", async () => {
    const world = setUp({
      agents: { boss: { ...boss, approve: ["bash"] } },
      replies: [...["one", "two", "three"].map((name) => call("bash", { command: `touch ${name}` })), "Done."],
    });
    const terminal = inTerminal(world, "run boss Go");
    await terminal.shows(/│ touch one\n.*needs your approval/s);
    await terminal.shows(/a this tool for every agent in this run/);
    await terminal.answer("n not that one", /Approval 1: denied/);
    await terminal.answer("a", /Approval 2: approved/);
    await terminal.shows(/status 0/);
    expect(["one", "two", "three"].map((name) => existsSync(join(world.dir, name)))).toEqual([false, true, true]);
    expect(await world.text("transcript", "boss")).toContain("not that one");
  });

  it("interrupts the run on Ctrl-C at a question", async () => {
    const world = setUp({
      agents: { boss: { ...boss, approve: ["bash"] } },
      replies: [call("bash", { command: "ls" })],
    });
    const terminal = inTerminal(world, "run boss Go");
    await terminal.shows(/Allow approval 1/);
    terminal.press("C-c");
    await terminal.shows(/boss was stopped.*status 130/s);
  });

  it("keeps the line that is being typed in a chat whole while replies arrive", async () => {
    const world = setUp({ agents: { boss }, replies: (dir) => [call("bash", { command: gated(dir) }), "A\nreply."] });
    const terminal = inTerminal(world, "chat boss");
    await terminal.shows(/›$/);
    terminal.press("Go", "Enter", "half a 日本");
    await terminal.shows(/● boss +bash .*\n› half a 日本$/s);
    world.go();
    await terminal.shows(/\nA\nreply\.\n\n.* tokens\n\n› half a 日本$/);
    expect(terminal.screen().match(/half|reply/g)).toEqual(["reply", "half"]);
  });

  it("sends a paste as one message, and has Ctrl-C interrupt a chat's work before it ends the chat", async () => {
    const world = setUp({ agents: { boss }, replies: (dir) => [call("bash", { command: gated(dir) })] });
    const terminal = inTerminal(world, "chat boss");
    await terminal.shows(/›$/);
    terminal.tmux("set-buffer", "one\ntwo");
    terminal.tmux("paste-buffer", "-p");
    terminal.press("Enter");
    await world.begun();
    terminal.press("C-c");
    await terminal.shows(/boss was stopped: .*\n(.*tokens\n)?\n›$/);
    terminal.press("C-c");
    await terminal.shows(/status 0$/);
    expect(await world.text("transcript", "boss")).toContain("user · trigger\n  one\n  two\n");
  });

  it("prints the daemon's link, with its token", async () => {
    const terminal = inTerminal(setUp(), "serve --port 0");
    await terminal.shows(/http:\/\/127\.0\.0\.1:\d+\/#token=\w{20}/);
    terminal.press("C-c");
    await terminal.shows(/status 0$/);
  });
});
