import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { requires } from "../support/requires.ts";
import { call, gated, setUp } from "./support.ts";
import { inTerminal } from "./tmux.ts";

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

  it("prints the daemon's link, with its token", async () => {
    const terminal = inTerminal(setUp(), "serve --port 0");
    await terminal.shows(/http:\/\/127\.0\.0\.1:\d+\/#token=\w{20}/);
    terminal.press("C-c");
    await terminal.shows(/status 0$/);
  });
});
