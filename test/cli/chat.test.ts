import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { requires } from "../support/requires.ts";
import { call, gated, put, setUp, until, untilTaken } from "./support.ts";
import { inTerminal } from "./tmux.ts";

const boss = { tools: ["sdk_builtin", "atn_core"] };

async function chatIn(world, size: [number, number] = [80, 50]) {
  const terminal = inTerminal(world, "chat boss", size);
  await terminal.shows(/context \d/);
  const type = (text) => terminal.press("-l", text);
  return {
    ...terminal,
    type,
    send(text) {
      type(text);
      terminal.press("Enter");
    },
    idle: () =>
      until(() => expect(terminal.screen()).toMatch(/tokens\n(\n.*)?\n+─+\n›.*\n─+\n(?!.*Esc interrupts).*$/)),
    /** Keys that come before a question could be read are ignored, so they are pressed until it goes. */
    async choose(question: RegExp, ...keys: string[]) {
      await terminal.shows(question);
      await untilTaken(() => {
        if (question.test(terminal.screen())) terminal.press(...keys);
        expect(terminal.screen()).not.toMatch(question);
      });
    },
  };
}

requires("tmux")("a chat in a terminal", () => {
  it("shows Markdown, diffs, the end of an output and failures, and the whole on Ctrl-O", async () => {
    const world = setUp({
      agents: { boss },
      replies: [
        call("edit_file", { path: "a.txt", old_string: "two", new_string: "2" }),
        call("read_file", { path: "missing" }),
        call("bash", { command: "seq 101 120" }),
        "**Done** \x1b]0;title\x07\n\n| a | b |\n|---|---|\n| 1 | 2 |",
      ],
    });
    put(join(world.dir, "a.txt"), "one\ntwo\nthree\n");
    const chat = await chatIn(world);
    chat.send("Go");
    await chat.idle();
    expect(chat.screen()).toContain("✓ edit_file a.txt +1 -1\n  1   one\n  2 - two\n  2 + 2\n  3   three");
    expect(chat.screen()).toContain("✗ read_file missing\n  │ missing does not exist");
    expect(chat.screen()).toContain("… 15 more lines (Ctrl-O)\n  │ 116");
    expect(chat.screen()).toMatch(/\nDone \\x1b\]0;title\\x07\n\n┌─.*│ 1 │ 2 │/s);
    expect(chat.screen()).toMatch(/context [\d.]+k \(\d+%\) · [\d.]+k tokens$/);
    chat.press("C-o");
    await chat.shows(/│ 101\n/);
    chat.press("C-d");
    await chat.shows(/› Go\n.*\nstatus 0$/s);
  });

  it("offers the shortest name first, and leaves no failed command in the way of the next message", async () => {
    const world = setUp({ agents: { boss }, replies: ["Read."] });
    for (const name of ["index.test.ts", "index.ts"]) put(join(world.dir, name), "");
    const chat = await chatIn(world);
    chat.send("/diff ");
    await chat.shows(/No recorded run/);
    chat.type("See @ind");
    await chat.shows(/\n› See @ind\n.*→ index\.ts\n/s);
  });

  it("keeps what is being typed while replies arrive, and sends a paste as one message", async () => {
    const world = setUp({ agents: { boss }, replies: (dir) => [call("bash", { command: gated(dir) }), "A reply."] });
    const chat = await chatIn(world, [200, 30]);
    chat.tmux("set-buffer", "one\ntwo");
    chat.tmux("paste-buffer", "-p");
    chat.press("Enter", "half a 日本");
    await chat.shows(/● boss +bash .*\n› half a 日本\n/s);
    world.go();
    await chat.shows(/\nA reply\.\n.*\n› half a 日本\n/s);
    expect(await world.text("transcript", "boss")).toContain("user · trigger\n  one\n  two\n");
  });

  it.each(["Escape", "C-c"])("interrupts the work on %s, and leaves on the next Ctrl-C", async (key) => {
    const world = setUp({ agents: { boss }, replies: (dir) => [call("bash", { command: gated(dir) })] });
    const chat = await chatIn(world);
    chat.send("Go");
    await world.begun();
    chat.press(key);
    await chat.shows(/■ bash .*boss was stopped: /s);
    await chat.idle();
    chat.press("C-c");
    await chat.shows(/status 0$/);
  });

  it("names the children that an interruption has stopped", async () => {
    const world = setUp({
      agents: { boss },
      replies: (dir) => [
        { when: "Dig.", replies: [call("bash", { command: gated(dir) })] },
        { replies: [call("create_agent", { prompt: "Dig." }), "Waiting."] },
      ],
    });
    const chat = await chatIn(world);
    chat.send("Go");
    await chat.shows(/└─ ● boss\.1 +bash/);
    chat.press("Escape");
    await chat.shows(/boss was stopped: .*Stopped with it: boss\.1\./s);
  });

  it("steps into a child, talks to it, and comes back without interrupting", async () => {
    const world = setUp({
      agents: { boss },
      replies: (dir) => [
        { when: "Dig.", replies: [call("bash", { command: gated(dir) }), "Gold."] },
        { replies: [call("create_agent", { prompt: "Dig." }), "Rich."] },
      ],
    });
    const chat = await chatIn(world);
    chat.send("Go");
    await chat.shows(/└─ ● boss\.1 +bash/);
    chat.press("C-t");
    await chat.shows(/Step into an agent/);
    chat.press("Down", "Enter");
    await chat.shows(/^← from boss\n {2}│ Dig\.\n\n● bash .*\nboss\.1 · Esc back to boss/s);
    chat.send("Deeper");
    await chat.shows(/› Deeper\n\n/);
    chat.press("Escape");
    await chat.shows(/› Go\n/);
    world.go();
    await chat.shows(/← boss\.1 is done\n {2}│ Gold\./);
    expect(await world.text("transcript", "boss.1")).toContain("user · work\n  Deeper");
  });

  it("asks about an edit with its diff, leaves a message that is being typed alone, and passes on a reason", async () => {
    const world = setUp({
      agents: { boss: { ...boss, approve: ["write_file"] } },
      replies: (dir) => [
        call("bash", { command: gated(dir) }),
        call("write_file", { path: "a.txt", content: "one\nnew\u202e\n" }),
        call("write_file", { path: "b.txt", content: "line\n".repeat(60) }),
        "Done.",
      ],
    });
    put(join(world.dir, "a.txt"), "one\r\nold\r\n");
    const chat = await chatIn(world);
    chat.send("Go");
    chat.type("yes");
    await chat.shows(/› yes\n/);
    world.go();
    await chat.shows(/1 {3}one\n {2}2 - old\n {2}2 \+ new\\u\{202e\}\n.*1 waiting for you.*\n› yes\n/s);
    chat.press("C-c");
    await chat.choose(/Allow approval 1/, "not that one", "Enter");
    await chat.shows(/not all are in view/);
    await chat.choose(/Allow approval 2/, "Enter");
    await chat.idle();
    expect(readFileSync(join(world.dir, "a.txt"), "utf8")).toContain("old");
    expect(existsSync(join(world.dir, "b.txt"))).toBe(true);
    expect(chat.screen()).toMatch(/denied\. not\s+(│ )?that\s+(│ )?one/);
  });

  it("completes commands and files, and offers this folder's messages and history in the next chat", async () => {
    const world = setUp({ agents: { boss } });
    for (const path of ["src/parser.ts", "built/parser.js"]) put(join(world.dir, path), "");
    put(join(world.dir, ".gitignore"), "built\n");
    const chat = await chatIn(world);
    chat.type("/us");
    await chat.shows(/→ \/usage/);
    chat.press("Enter");
    await chat.shows(/boss has spent nothing/);
    chat.type("Read @pars");
    await chat.shows(/→ src\/parser\.ts\nboss/);
    chat.press("Tab", "now", "Enter");
    await chat.idle();
    chat.press("C-d");
    await chat.shows(/status 0$/);
    expect(statSync(join(world.home, "chat-history.jsonl")).mode & 0o777).toBe(0o600);

    const next = await chatIn(world);
    next.press("Up");
    await next.shows(/^› Read @src\/parser\.ts now\n\nDone\..*─\n› Read @src\/parser\.ts now\n/s);
  });

  it("writes nothing under /plan until the plan is accepted", async () => {
    const write = call("write_file", { path: "a.txt", content: "x" });
    const world = setUp({ agents: { boss }, replies: [write, "The plan.", write, "Carried out."] });
    const chat = await chatIn(world);
    chat.send("/plan Make a file");
    await chat.shows(/Accept this plan.*plan: read-only/s);
    expect(existsSync(join(world.dir, "a.txt"))).toBe(false);
    await chat.choose(/Accept this plan/, "Enter");
    await chat.shows(/Carried out/);
    expect(existsSync(join(world.dir, "a.txt"))).toBe(true);
    expect(chat.screen()).not.toContain("plan: read-only");
  });

  it("shows and undoes a command's changes, and rewinds the files of several runs with the conversation", async () => {
    const append = (word) => [call("bash", { command: `echo ${word} >> a.txt` }), `Added ${word}.`];
    const world = setUp({ agents: { boss }, replies: ["one", "two", "three"].flatMap(append) });
    const text = () => readFileSync(join(world.dir, "a.txt"), "utf8");
    const chat = await chatIn(world);
    for (const word of ["one", "two", "three"]) {
      chat.send(`Add ${word}`);
      await chat.shows(new RegExp(`Added ${word}\\.\\n\\n.* tokens`));
    }
    chat.send("/diff");
    await chat.shows(/a\.txt \+1 · changed\n {2}1 {3}one\n {2}2 {3}two\n {2}3 \+ three/);
    await chat.shows(/boss@3 changed 1 file\.\n {2}changed {2}a\.txt\n/);
    chat.send("/undo");
    await chat.shows(/Undid boss@3/);
    expect(text()).toBe("one\ntwo\n");
    chat.send("/redo");
    await chat.shows(/Redid boss@3/);

    chat.send("/rewind");
    await chat.shows(/before which message/);
    chat.press("two", "Enter");
    // A menu takes the first Enter, and a second would send the message that is given back.
    await chat.shows(/What goes back/);
    chat.press("Enter");
    await chat.shows(/^› Add one\n.*Added one\.\n\nUndid boss@3.*Undid boss@2.*Went back, as boss#2.*\n› Add two\n/s);
    expect(text()).toBe("one\n");
    chat.press("C-c");
    chat.send("/resume");
    await chat.choose(/Go on with a conversation/, "Enter");
    await chat.shows(/Added three.*Now in boss#1/s);
  });

  it("puts an agent's question as a choice, and takes an option or any text", async () => {
    const ask = (question) => call("ask_owner", { question, options: ["red", "blue"] });
    const world = setUp({ agents: { boss }, replies: [ask("Walls?"), ask("Doors?"), "Painted."] });
    const chat = await chatIn(world);
    chat.send("Paint");
    await chat.choose(/Question 1/, "2", "Enter");
    await chat.choose(/Question 2/, "no idea", "Enter");
    await chat.shows(/✓ ask_owner Walls\?\n {2}│ .*blue.*✓ ask_owner Doors\?\n {2}│ .*no idea/s);
  });

  it("completes and runs a project's command, and gives a mistyped one back", async () => {
    const world = setUp({ agents: { boss }, replies: [{ when: "Look hard at a.ts", replies: ["Reviewed."] }] });
    put(join(world.dir, ".claude/commands/code-review.md"), "Look hard at $ARGUMENTS");
    const chat = await chatIn(world);
    chat.send("/nope x");
    await chat.shows(/There is no command \/nope.*\n› \/nope x\n/s);
    chat.press("C-c", "/code");
    await chat.shows(/→ \/code-review +Look hard/);
    chat.press("Tab", "a.ts", "Enter");
    await chat.shows(/› \/code-review a\.ts\n\nReviewed\./);
  });
});

it("takes /plan, /compact, /fork and /resume from a pipe, and prints only the tasks' results", async () => {
  const write = call("write_file", { path: "a.txt", content: "x" });
  const { piped, dir } = setUp({
    agents: { boss },
    replies: [{ when: "Write", replies: [write, "Tried."] }, { replies: ["Fine."] }],
  });
  const lines = ["Hello", "/compact", "/fork", "/plan Write", "/resume boss#1", "Back"];
  const { code, stdout, stderr } = await piped(lines.join("\n"), "chat", "boss", "--json");
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).map(({ conversation, output }) => `${conversation} ${output.text}`)).toEqual([
    "boss#1 Fine.",
    "boss#2 Tried.",
    "boss#1 Fine.",
  ]);
  expect(existsSync(join(dir, "a.txt"))).toBe(false);
});
