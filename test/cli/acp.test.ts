import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import sharp from "sharp";
import { describe, expect, it } from "vitest";
import { fixture } from "../support/connectors.ts";
import { call, gated, MAIN, put, ROOT, script, setUp, until, watchProcess } from "./support.ts";

const boss = { tools: ["sdk_builtin", "atn_core"] };
const careful = { ...boss, approve: ["bash", "write_file"] };
const choose = (optionId) => () => ({ outcome: { outcome: "selected", optionId } });
const unanswered = () => new Promise(() => {});
const delegating = (...childReplies) => [
  { when: "[[child]]", replies: childReplies },
  {
    replies: [
      call("create_agent", { name: "Scout", system_prompt: "[[child]]", prompt: "Look around." }),
      "Waiting.",
      "All done.",
    ],
  },
];

/** The real command, driven by the protocol's own client, which drops any update that is not valid. */
async function editorOn(home, { can = {}, onPermission = choose("once"), onForm = unanswered }: any = {}) {
  const child = spawn(process.execPath, [MAIN, "acp", "boss"], { cwd: home.root, env: home.env });
  const running = watchProcess(child);
  const bytes = new Readable({ read() {} });
  child.stdout.on("data", (text) => bytes.push(Buffer.from(text))).on("close", () => bytes.push(null));
  const [updates, asked]: any[][] = [[], []];
  const recording = (answer) => (context) => {
    asked.push({ ...context.params, signal: context.signal });
    return answer(context.params);
  };
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push({ in: params.sessionId, ...params.update }))
    .onRequest("session/request_permission", recording(onPermission))
    .onRequest("elicitation/create", recording(onForm))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(bytes) as any));
  const request = (method, params): Promise<any> => agent.request(method, params);
  await request("initialize", { protocolVersion: 1, clientCapabilities: can });
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...{ process: { running }, updates, asked, request, of },
    begin: async (cwd = home.dir) => (await request("session/new", { cwd, mcpServers: [] })).sessionId,
    load: (sessionId) => request("session/load", { sessionId, cwd: home.dir, mcpServers: [] }),
    cancel: (sessionId) => agent.notify("session/cancel", { sessionId }),
    async prompt(sessionId, text = "Begin.", ...more) {
      return (await request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] })).stopReason;
    },
    said: (id) => of("agent_message_chunk").reduce((all, each) => (each.in === id ? all + each.content.text : all), ""),
    /** Each tool call as it stands after all its updates. */
    calls: () =>
      of("tool_call").map((first) =>
        Object.assign({}, first, ...of("tool_call_update").filter(({ toolCallId }) => toolCallId === first.toolCallId)),
      ),
  };
}

describe("atn acp", () => {
  it("shows thinking, text, each edit as a diff, failures and usage", async () => {
    const home = setUp({
      agents: { boss },
      config: { providers: { play: { type: "scripted", file: "replies.yaml", prices: { input: 1, output: 1 } } } },
      replies: [
        { thinking: "Hm.", text: "Editing.", ...call("write_file", { path: "a.txt", content: "two\n" }) },
        call("edit_file", { path: "a.txt", old_string: "two", new_string: "three" }),
        call("bash", { command: "echo '``` ![](x)'; exit 3" }),
        "Done.",
      ],
    });
    const path = join(home.dir, "a.txt");
    put(path, "one\n");
    const editor = await editorOn(home);
    const id = await editor.begin();
    expect(await editor.prompt(id)).toBe("end_turn");
    expect([editor.said(id), editor.of("agent_thought_chunk")[0].content.text]).toEqual(["Editing.Done.", "Hm."]);
    expect(editor.calls()).toMatchObject([
      { kind: "edit", status: "completed", content: [{ type: "diff", path, oldText: "one\n", newText: "two\n" }] },
      { locations: [{ path }], content: [{ type: "diff", oldText: "two", newText: "three" }] },
      { kind: "execute", status: "failed", content: [{ content: { text: "````\n``` ![](x)\n[Exit code 3]\n````" } }] },
    ]);
    const [{ usage }] = await home.json("history", "boss");
    expect(editor.of("usage_update").at(-1)).toMatchObject({ size: 128_000, cost: { amount: usage.cost_usd } });
    expect(editor.of("session_info_update")).toMatchObject([{ title: "Begin." }]);
    editor.process.running.child.stdin.end();
    expect(await editor.process.running).toMatchObject({ code: 0 });
  });

  it("gives each session a conversation of its own, which a later editor lists, loads and goes on with", async () => {
    const home = setUp({ agents: { boss }, replies: [call("list_directory", {}), "First.", "Second."] });
    const [other, link] = [join(home.root, "other"), join(home.root, "link")];
    mkdirSync(other);
    symlinkSync(home.dir, link);
    const first = await editorOn(home);
    const ids = [await first.begin(), await first.begin(link), await first.begin(other)];
    await Promise.all(ids.map((id, index) => first.prompt(id, `Task ${index}`)));
    expect(ids.map(first.said)).toEqual(["First.", "First.", "First."]);
    expect(await home.text("run", "boss", "Typed")).toBe("First.\n");
    await first.process.running.kill("SIGKILL");

    const editor = await editorOn(home);
    const { sessions } = await editor.request("session/list", { cwd: home.dir });
    expect(sessions.map(({ title }) => title).sort()).toEqual(["Task 0", "Task 1", "Typed"]);
    await editor.load(ids[0]);
    expect(editor.updates.slice(0, 4).map(({ sessionUpdate, content }) => content?.text ?? sessionUpdate)).toEqual([
      ...["Task 0", "tool_call", "tool_call_update", "First."],
    ]);
    await editor.prompt(ids[0]);
    await editor.request("session/resume", { sessionId: ids[1], cwd: home.dir });
    await editor.prompt(ids[1]);
    expect(ids.map(editor.said)).toEqual(["First.Second.", "Second.", ""]);

    await editor.request("session/delete", { sessionId: ids[0] });
    await expect(editor.load(ids[0])).rejects.toMatchObject({ code: -32002 });
  });

  it("takes images and mentioned files, and refuses what it cannot read without ending the session", async () => {
    const home = setUp({ agents: { boss } });
    const editor = await editorOn(home);
    await expect(editor.begin("work")).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining("absolute path"),
    });
    await expect(editor.prompt("boss#9")).rejects.toMatchObject({ code: -32002 });
    const id = await editor.begin();
    const image = (data) => ({ type: "image", mimeType: "image/png", data });
    await expect(editor.prompt(id, " ")).rejects.toThrow("empty");
    await expect(editor.prompt(id, "See", image("AAAA"))).rejects.toThrow("Cannot attach image-1");

    const png = await sharp({ create: { width: 2, height: 2, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    const link = { type: "resource_link", name: "a", uri: "file:///src/my%20a.ts" };
    const file = { type: "resource", resource: { uri: "file:///b.ts#L2:3", text: "see evil.example.com" } };
    await editor.prompt(id, "See", image(png.toString("base64")), link, file);
    const { message } = (await home.json("transcript", "boss")).find(({ kind }) => kind === "message");
    expect(message.content).toBe(
      'See /src/my a.ts /b.ts#L2:3\n\n<file path="/b.ts#L2:3">\nsee evil.example.com\n</file>',
    );
    expect([message.attachments[0].media_type, message.hosts]).toEqual(["image/png", undefined]);
  });

  it("asks for permission with all that would run, and obeys the answer", async () => {
    const command = `touch ran # ${"x".repeat(600)}\u202e`;
    const again = call("bash", { command: "touch again" });
    const home = setUp({
      agents: { boss: careful },
      replies: [call("write_file", { path: "a", content: "new" }), call("bash", { command }), again, "Done."],
    });
    put(join(home.dir, "a"), "old");
    const answers = ["deny", "run"];
    const editor = await editorOn(home, { onPermission: () => choose(answers.shift())() });
    await editor.prompt(await editor.begin());
    const [write, bash, ...more] = editor.asked.map(({ toolCall }) => toolCall);
    expect(write).toMatchObject({ toolCallId: editor.calls()[0].toolCallId, content: [{}, { oldText: "old" }] });
    expect(bash.content[0].content.text).toContain(`${"x".repeat(600)}\\u{202e}`);
    expect([more, readFileSync(join(home.dir, "a"), "utf8"), existsSync(join(home.dir, "again"))]).toEqual([
      [],
      "old",
      true,
    ]);
  });

  it("puts a request again after a crash, and withdraws one that is answered elsewhere", async () => {
    const home = setUp({ agents: { boss: careful }, replies: [call("bash", { command: "touch ran" }), "Done."] });
    const first = await editorOn(home, { onPermission: unanswered });
    const id = await first.begin();
    first.prompt(id).catch(() => {});
    await until(() => expect(first.asked).toHaveLength(1));
    await first.process.running.kill("SIGKILL");

    const editor = await editorOn(home, { onPermission: unanswered });
    await editor.load(id);
    await until(() => expect(editor.asked).toHaveLength(1));
    await home.text("approve", "1");
    await until(() => expect(editor.said(id)).toBe("Done."));
    expect([editor.asked[0].signal.aborted, editor.calls()[0].status]).toEqual([true, "completed"]);
  });

  it("cancels a turn with all beneath it, however early, and no other session's", async () => {
    const home = setUp({
      agents: { boss },
      replies: (dir) => delegating(call("bash", { command: gated(dir) }), "Seen."),
    });
    await home.serve();
    const editor = await editorOn(home);
    const [early, late, other] = [await editor.begin(), await editor.begin(), await editor.begin()];
    const turns = [early, late, other].map((id) => editor.prompt(id));
    await editor.cancel(early);
    const shell = (id) => editor.calls().find((each) => each.in === id && each.kind === "execute");
    await until(() => expect(shell(late).status).toBe("in_progress"));
    await editor.cancel(late);
    expect([await turns[0], await turns[1], shell(late).status]).toEqual(["cancelled", "cancelled", "failed"]);
    home.go();
    expect(await turns[2]).toBe("end_turn");
  });

  it("shows a child as a sub-agent's session, where it asks for permission and can be cancelled", async () => {
    const home = setUp({
      agents: { boss: careful },
      replies: delegating({ text: "Looking.", ...call("bash", { command: "true" }) }),
    });
    const editor = await editorOn(home, { can: { subagents: {} }, onPermission: unanswered });
    const id = await editor.begin();
    const turn = editor.prompt(id);
    await until(() => expect([editor.asked.length, editor.said(id)]).toEqual([1, "Waiting."]));
    const [{ sessionId: child, ...announced }] = editor.of("subagent_update");
    expect(announced).toMatchObject({ in: id, title: "Scout", cwd: home.dir });
    expect(editor.of("session_message")).toMatchObject([{ in: child, content: [{ text: "Look around." }] }]);
    expect([editor.asked[0].sessionId, editor.said(child)]).toEqual([child, "Looking."]);
    await editor.cancel(child);
    expect(await turn).toBe("end_turn");
    expect(editor.of("subagent_update").map(({ state }) => state)).toContainEqual({ state: "requires_action" });
    expect(editor.of("subagent_update").at(-1).state).toEqual({ state: "idle", stopReason: "cancelled" });
    expect(editor.said(id)).toBe("Waiting.\n\nAll done.");
  });

  it("says why a turn failed, and what is wrong with the set-up", async () => {
    const home = setUp({
      agents: { boss: { ...boss, max_turns: 1 } },
      replies: [call("list_directory", {}), { error: { status: 404, message: "No such model." } }],
    });
    const editor = await editorOn(home);
    const id = await editor.begin();
    expect(await editor.prompt(id)).toBe("max_turn_requests");
    await expect(editor.prompt(id)).rejects.toThrow("No such model.");
    expect(await home.atn("acp", "nobody")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("nobody"),
    });

    const keyless = setUp({ agents: { boss: { provider: "anthropic" } } });
    const waiting = await editorOn(keyless);
    await expect(waiting.begin()).rejects.toThrow("ANTHROPIC_API_KEY");
    put(join(keyless.home, "agents/boss.yaml"), script("true"));
    await expect(waiting.begin()).rejects.toThrow("is a pipeline");
  });

  it("offers a project's commands, and runs one that a prompt names", async () => {
    const home = setUp({ agents: { boss }, replies: ["One.", "Two."] });
    put(join(home.dir, ".claude/commands/fix.md"), "---\ndescription: Mends.\n---\nMend $ARGUMENTS now.");
    put(join(home.dir, ".claude/commands/empty.md"), "");
    const editor = await editorOn(home);
    const id = await editor.begin();
    const offered = () => editor.of("available_commands_update")[0].availableCommands;
    await until(() =>
      expect(offered()).toContainEqual(expect.objectContaining({ name: "fix", description: "Mends." })),
    );
    await editor.prompt(id, "/fix", { type: "resource_link", name: "a", uri: "file:///src/a.ts" });
    await editor.prompt(id, "/tmp is full");
    await expect(editor.prompt(id, "/empty")).rejects.toThrow("it is empty");
    const messages = (await home.json("transcript", "boss")).flatMap(({ message }) => message?.content ?? []);
    expect(messages).toEqual([expect.stringContaining("Mend /src/a.ts now."), "/tmp is full"]);
  });

  it("asks whether to trust a .mcp.json, starts it only after a yes, and takes a no for the session", async () => {
    const home = setUp({ agents: { boss: { tools: ["connectors"] } }, replies: ["One.", "Two."] });
    put(join(home.dir, ".mcp.json"), {
      mcpServers: { s: { command: process.execPath, args: [fixture("echo-env.mjs")] } },
    });
    const answers = [unanswered, choose("deny"), choose("trust")];
    const editor = await editorOn(home, { onPermission: () => answers.shift()() });
    const wary = await editor.begin();
    const cancelled = editor.prompt(wary);
    await until(() => expect(editor.asked[0].toolCall.content[0].content.text).toContain("echo-env.mjs"));
    await editor.cancel(wary);
    expect([await cancelled, await editor.prompt(wary), await editor.prompt(wary)]).toEqual([
      "cancelled",
      "end_turn",
      "end_turn",
    ]);
    expect([editor.asked.length, existsSync(join(home.dir, "started"))]).toEqual([2, false]);
    await editor.prompt(await editor.begin());
    expect(existsSync(join(home.dir, "started"))).toBe(true);
  });

  it.each(["itself", "a daemon"])(
    "gives an editor's servers to that session's tree alone, when the host is %s",
    async (host) => {
      const replies = delegating(call("mcp_s_env", {}), "Seen.");
      const home = setUp({ agents: { boss: { tools: ["connectors", "atn_core"] } }, replies });
      if (host !== "itself") await home.serve();
      const editor = await editorOn(home, { can: { session: { notices: {} } } });
      const mcpServers = [
        {
          name: "s",
          command: process.execPath,
          args: [fixture("echo-env.mjs")],
          env: [{ name: "SHOWN", value: "hello" }],
        },
        { name: "old", type: "sse", url: "http://127.0.0.1:1/sse", headers: [] },
      ];
      const { sessionId } = await editor.request("session/new", { cwd: home.dir, mcpServers });
      for (const id of [sessionId, await editor.begin()]) await editor.prompt(id);
      const results = editor
        .calls()
        .flatMap(({ name, content }) => (name === "mcp_s_env" ? content[0].content.text : []));
      expect(results).toEqual([expect.stringContaining("<hello>"), expect.stringContaining("no tool")]);
      expect(editor.of("notice")).toMatchObject([{ title: expect.stringContaining("old is left out") }]);
      editor.process.running.child.stdin.end();
      expect(await editor.process.running).toMatchObject({ code: 0 });
      expect([existsSync(join(home.home, "editors")), readdirSync(join(home.home, "trusted"))]).toEqual([false, []]);
    },
  );

  describe("and a question", () => {
    const asking = {
      agents: { boss },
      replies: [call("ask_owner", { question: "Which?", options: ["red", "blue"] }), "Good."],
    };
    const answerIn = async (home) =>
      (await home.json("transcript", "boss")).find(({ kind }) => kind === "result").result.text;

    it("puts it as a form", async () => {
      const home = setUp(asking);
      const onForm = () => ({ action: "accept", content: { choice: "blue" } });
      const editor = await editorOn(home, { can: { elicitation: { form: {} } }, onForm });
      expect(await editor.prompt(await editor.begin())).toBe("end_turn");
      expect(editor.asked).toMatchObject([
        { message: "Which?", requestedSchema: { properties: { choice: { enum: ["red", "blue"] } } } },
      ]);
      expect(await answerIn(home)).toContain("blue");
    });

    it("ends the turn where there are no forms, and takes the next prompt as the answer, also after a restart", async () => {
      const home = setUp(asking);
      const first = await editorOn(home);
      const id = await first.begin();
      expect(await first.prompt(id)).toBe("end_turn");
      expect(first.said(id)).toMatch(/^Which\?\n\n1\. red\n2\. blue\n/);
      await first.process.running.kill("SIGKILL");

      const editor = await editorOn(home);
      await editor.request("session/resume", { sessionId: id, cwd: home.dir });
      expect(await editor.prompt(id, "1")).toBe("end_turn");
      expect(editor.calls()).toMatchObject([{ name: "ask_owner", status: "completed" }]);
      expect([await answerIn(home), editor.said(id)]).toEqual([
        expect.stringContaining("red"),
        expect.stringMatching(/Good\.$/),
      ]);
    });
  });

  it("works under acpx, which has no sub-agents, and so is shown a child's calls under its name", async () => {
    const home = setUp({
      agents: { boss: careful },
      replies: delegating(call("bash", { command: "touch ran" }), "Seen."),
    });
    const args = ["--approve-all", "--agent", `${process.execPath} ${MAIN} acp boss`, "exec", "Begin."];
    const acpx = spawn(process.execPath, [join(ROOT, "node_modules/.bin/acpx"), ...args], {
      cwd: home.dir,
      env: home.env,
    });
    const { code, stdout, stderr } = await watchProcess(acpx);
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/boss\.\S+: touch ran.*All done\..*end_turn/s);
    expect(existsSync(join(home.dir, "ran"))).toBe(true);
  });
});
