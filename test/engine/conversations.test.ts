import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { child, count, gate, inOrder, never, range, script, thinker, tool, use, world } from "../support/world.ts";

/** Not a part of a temporary folder's name. */
const WORD = /(?<=^|[\s"]|\\n)[A-Z]{3,}\d\b/g;

async function talker(roles = {}, fields = {}, more: any = {}) {
  const w = await world({
    ...more,
    agents: { boss: thinker("boss", fields), ...more.agents },
    roles: { boss: "ok", ...roles },
  });
  const folder = (name) => {
    mkdirSync(join(w.root, name), { recursive: true });
    return join(w.root, name);
  };
  return Object.assign(w, {
    folder,
    ask: (message, options?) => w.run("boss", message, options),
    /** The words in capitals that the last request held. */
    words: (role = "boss") => w.model.last(role).heard.match(WORD) ?? [],
    list: () => w.call("list_conversations", { agent_id: "boss" }),
    rows: (table) => w.backend.database.read(async (tx) => (await tx.all(`select * from ${table}`)).length),
  });
}

describe("a message", () => {
  it("goes on with its folder's conversation, and says so", async () => {
    const w = await talker();
    const [shop, blog] = [w.folder("shop"), w.folder("blog")];
    await w.ask("SHOP1", { cwd: shop });
    await w.ask("BLOG1", { cwd: blog });
    const started = await w.start("boss", "SHOP2", { cwd: `${shop}/` });
    await w.result(started);
    expect([w.words(), started.continues]).toEqual([["SHOP1", "SHOP2"], "SHOP1"]);
    expect(await w.list()).toMatchObject([
      { id: "boss#1", workspace: shop, status: "idle", archived: false },
      { id: "boss#2", workspace: blog, title: "BLOG1" },
    ]);
  });

  it("from elsewhere stays in the conversation's workspace, until the agent's own is edited", async () => {
    const w = await talker();
    await w.ask("ONE1");
    await w.send("boss", "TWO2", { cwd: w.folder("elsewhere") });
    await w.idle();
    await w.call("update_agent", { agent_id: "boss", workspace: w.folder("fixed") });
    await w.ask("THREE3", { cwd: w.folder("other") });
    expect(w.words()).toEqual(["ONE1", "TWO2", "THREE3"]);
    expect((await w.history("boss")).map(({ workspace }) => workspace)).toEqual([w.folder("fixed"), w.dir, w.dir]);
  });

  it("that waits is read only in its own conversation", async () => {
    const w = await talker();
    await w.send("boss", "LATER1", { conversation: "plans", priority: "low" });
    await w.ask("NOW2");
    expect(w.words()).toEqual(["NOW2"]);
    await w.ask("PLANS3", { conversation: "plans" });
    expect(w.words().sort()).toEqual(["LATER1", "PLANS3"]);
  });

  it("from another tree goes to the default workspace", async () => {
    const other = { steps: [{ type: "message", config: { target: "boss", data: "OTHER2" } }] };
    const w = await talker({}, {}, { agents: { other } });
    await w.ask("MINE1");
    await w.run("other");
    await w.idle();
    expect([w.words(), (await w.list())[0].workspace]).toEqual([["OTHER2"], join(w.home, "workspaces/boss")]);
  });

  it("from another tree that starts nothing is read by the next run, in any folder", async () => {
    const other = { steps: [{ type: "message", config: { target: "boss", msg_type: "work", data: "OTHER2" } }] };
    const w = await talker({}, {}, { agents: { other } });
    await w.run("other");
    await w.ask("MINE1");
    expect([w.words().sort(), (await w.list()).length]).toEqual([["MINE1", "OTHER2"], 1]);
  });

  it("to an agent with a workspace hands its children the folder that it was typed in", async () => {
    const job = { expose_as_tool: true, steps: [script('echo "$ATN_WORKSPACE"')] };
    const boss = ({ messages, results }) =>
      messages.at(-1).role === "tool" ? results.at(-1) : use(tool("pipeline_job"));
    const w = await talker({ boss }, { workspace: ".", tools: ["pipeline_job"] }, { agents: { job } });
    for (const cwd of [w.folder("a"), w.folder("b")]) expect((await w.ask("Go.", { cwd })).output.text).toBe(cwd);
  });

  it("of a run that is interrupted in the queue is read by no other", async () => {
    const held = gate();
    const w = await talker({ boss: () => held.then(() => "ok") }, { conversation: "fresh" });
    await w.start("boss", "FIRST1");
    const { execution_id } = await w.start("boss", "CANCELLED2");
    await w.call("interrupt_agent", { agent_id: "boss", execution_id });
    held.open();
    await w.ask("NEXT3", { cwd: w.folder("other") });
    expect(w.words()).toEqual(["NEXT3"]);
  });

  it("from a child that was created in a conversation goes there, also after a reset", async () => {
    const boss = ({ heard, turn }) => (heard.includes("MAKE1") && !turn ? use(child("job", { schedule: "1m" })) : "ok");
    let runs = 0;
    const w = await talker({ boss, job: () => `NEWS${++runs}` }, {}, { clock: manualClock() });
    await w.ask("MAKE1", { conversation: "watch" });
    await w.ask("OTHER1");
    await w.advance(61_000);
    expect(w.words()).toEqual(["MAKE1", "NEWS1"]);
    await w.call("reset_conversation", { agent_id: "boss", conversation: "watch" });
    await w.advance(60_000);
    expect([w.words(), (await w.list())[0].name]).toEqual([["NEWS2"], "watch"]);
  });

  it("that names an id that does not exist, or a pipeline's conversation, is refused", async () => {
    const w = await talker({}, {}, { agents: { job: { steps: [script("true")] } } });
    await expect(w.ask("Hi", { conversation: "boss#7" })).rejects.toThrow(/has no conversation "boss#7"/);
    await expect(w.run("job", "Hi", { conversation: "a" })).rejects.toThrow(/is a pipeline/);
    expect(await w.list()).toEqual([]);
  });
});

describe("conversations", () => {
  it("work side by side, and one can be interrupted alone", async () => {
    const w = await talker({ boss: never });
    for (const conversation of ["a", "b", "c"]) await w.start("boss", "Go.", { conversation });
    await w.until(() => w.model.requests.length === 3);
    await w.call("interrupt_agent", { agent_id: "boss", conversation: "b" });
    const statuses = async () => Object.fromEntries((await w.list()).map(({ name, status }) => [name, status]));
    expect([await statuses(), await w.statuses()]).toEqual([
      { a: "running", b: "idle", c: "running" },
      { boss: "running" },
    ]);
    expect((await w.call("interrupt_agent", { agent_id: "boss" })).interrupted).toEqual(["boss@1", "boss@3"]);
  });

  it("that share a child each await their own work", async () => {
    const both = gate();
    const boss = inOrder(
      ({ heard }) => use(tool("trigger_run", { agent_id: "aide", message: /TASK\d/.exec(heard)[0] })),
      () => both.then(() => use(tool("await_agent", { agent_id: "aide" }))),
      ({ results }) => JSON.parse(results[1]).result,
    );
    const aide = ({ heard }) => heard.match(/TASK\d/g).join();
    const w = await talker(
      { boss, aide },
      { tools: ["atn_full"] },
      { agents: { aide: thinker("aide", { parent_id: "boss" }) } },
    );
    const runs = range(2).map((n) => w.ask(`TASK${n}`, { cwd: w.folder(`f${n}`) }));
    await w.until(async () => (await w.log("execution.completed")).length === 2);
    both.open();
    expect((await Promise.all(runs)).map(({ output }) => output.text)).toEqual(["TASK1", "TASK2"]);
  });

  it("that are fresh keep to their agent's concurrency, and a named one does not wait for them", async () => {
    const held = gate();
    const w = await talker({ boss: () => held.then(() => "ok") }, { conversation: "fresh" });
    const started = [await w.start("boss", "ONE1"), await w.start("boss", "TWO2")];
    await w.start("boss", "NAMED3", { conversation: "mine" });
    await w.until(() => w.model.requests.length === 2);
    await w.quiet();
    expect((await w.history("boss")).map(({ status }) => status)).toEqual(["running", "queued", "running"]);
    held.open();
    const [first] = await Promise.all(started.map(w.result));
    await w.ask("AGAIN4", { conversation: first.conversation });
    expect(w.words()).toEqual(["ONE1", "AGAIN4"]);
  });

  it("keep what waits in them from their agent's fresh runs, unless it came while the agent resumed them", async () => {
    const w = await talker();
    const tell = (content, conversation?) =>
      w.call("send_message", { agent_id: "boss", content, priority: "low", conversation });
    const { conversation } = await w.ask("ONE1");
    await tell("BEFORE2", conversation);
    await w.call("update_agent", { agent_id: "boss", conversation: "fresh" });
    await tell("AFTER3", conversation);
    await w.ask("FRESH4");
    expect(w.words().sort()).toEqual(["BEFORE2", "FRESH4"]);
    await w.ask("AGAIN5", { conversation });
    expect(w.words().sort()).toEqual(["AFTER3", "AGAIN5", "ONE1"]);
  });

  it("are listed a page at a time", async () => {
    const w = await talker({}, {}, { clock: manualClock() });
    for (const n of range(5)) await w.ask("Hi", { conversation: `c${n}` });
    const first = await w.call("list_conversations", { limit: 2 });
    const rest = await w.call("list_conversations", { before: first[1].id });
    expect([...first, ...rest].map(({ name }) => name)).toEqual(["c5", "c4", "c3", "c2", "c1"]);
  });
});

describe("a reset", () => {
  it("moves the name and what is unread, and the archived one can be taken up again", async () => {
    const w = await talker();
    const { conversation } = await w.ask("OLD1", { conversation: "plans" });
    await w.send("boss", "UNREAD2", { conversation: "plans", priority: "low" });
    await w.ask("NEW3", { conversation: "plans", fresh: true });
    expect(w.words().sort()).toEqual(["NEW3", "UNREAD2"]);
    expect((await w.list()).map(({ name, archived }) => [name, archived])).toEqual([
      ["plans", false],
      [null, true],
    ]);
    await w.ask("BACK4", { conversation });
    expect([w.words(), (await w.list())[0].archived]).toEqual([["OLD1", "BACK4"], false]);
  });

  it("does not bring back an older conversation of that folder", async () => {
    const w = await talker();
    const { conversation } = await w.ask("ONE1");
    await w.ask("TWO2", await w.call("fork_conversation", { conversation }));
    await w.call("reset_conversation", { agent_id: "boss", cwd: w.dir });
    await w.ask("THREE3");
    expect(w.words()).toEqual(["THREE3"]);
  });
});

describe("a renamed conversation", () => {
  it("keeps its title over later messages, and is reached by its new name, which must be free", async () => {
    const w = await talker();
    await w.ask("ONE1", { conversation: "old" });
    await w.ask("TWO2", { conversation: "taken" });
    const rename = (changes) => w.call("rename_conversation", { conversation: "old", ...changes });
    await expect(rename({})).rejects.toThrow("Give a title or a name.");
    await expect(rename({ name: "taken" })).rejects.toThrow(/named "taken" already/);
    await expect(rename({ name: "boss#7" })).rejects.toThrow(/looks like a conversation's id/);
    await rename({ name: "new", title: "Orchard" });
    await w.ask("THREE3", { conversation: "new" });
    expect(w.words()).toEqual(["ONE1", "THREE3"]);
    expect(await w.list()).toContainEqual(expect.objectContaining({ id: "boss#1", name: "new", title: "Orchard" }));
  });
});

describe("a fork", () => {
  const fork = (w, conversation, more = {}) => w.call("fork_conversation", { conversation, ...more });

  it("copies no entry, and is not the latest until it is written to", async () => {
    const w = await talker();
    const { conversation } = await w.ask("ONE1");
    const before = await w.rows("entries");
    const forked = await fork(w, conversation);
    expect(await w.rows("entries")).toBe(before);
    expect((await w.ask("TWO2")).conversation).toBe(conversation);
    await w.ask("FORK3", forked);
    await w.ask("FOUR4");
    expect(w.words()).toEqual(["ONE1", "FORK3", "FOUR4"]);
  });

  it("of a fork can go back into the first one's source, and its transcript pages both ways", async () => {
    const w = await talker();
    const runs = [await w.ask("ONE1"), await w.ask("TWO2")];
    await w.ask("THREE3", await fork(w, runs[0].conversation, { name: "first" }));
    await fork(w, "first", { name: "second", before: runs[1].execution_id });
    await w.ask("FOUR4", { conversation: "second" });
    expect(w.words()).toEqual(["ONE1", "FOUR4"]);

    const read = (more) => w.call("get_transcript", { agent_id: "boss", conversation: "first", ...more });
    const all = await read({});
    expect(JSON.stringify(all).match(WORD)).toEqual(["ONE1", "TWO2", "THREE3"]);
    expect([await read({ limit: 3 }), await read({ limit: 4, after: all[2].id })]).toEqual([
      all.slice(-3),
      all.slice(3, 7),
    ]);
    await expect(fork(w, "second", { before: runs[1].execution_id })).rejects.toThrow(/wrote nothing in the history/);
  });

  it("has its source's summary, and not one that was written later", async () => {
    const w = await talker({ boss: "word ".repeat(2000) }, { tools: [] }, { provider: { context_window: 16_000 } });
    const { conversation } = await w.ask("FIRST1");
    const early = await fork(w, conversation);
    for (const n of range(8)) await w.ask(`MORE${n}`);
    const late = await fork(w, conversation);
    await w.ask("EARLY1", early);
    expect([w.words(), count(w.model.last("boss").heard, "Notes on")]).toEqual([["FIRST1", "EARLY1"], 0]);
    await w.ask("LATE1", late);
    expect([w.words().includes("FIRST1"), count(w.model.last("boss").heard, "Notes on")]).toEqual([false, 1]);
  });

  it("of a conversation in the middle of a call goes on, and does not make the call", async () => {
    const boss = ({ turn }) => (turn ? "ok" : use(child("leaf"), tool("await_agent", { agent_id: "boss.1" })));
    const w = await talker({ boss, leaf: never });
    const { conversation } = await w.start("boss");
    await w.until(() => w.model.last("leaf"));
    expect((await w.ask("Hi", await fork(w, conversation))).status).toBe("completed");
    expect((await w.list()).map(({ status }) => status)).toEqual(["idle", "waiting"]);
  });

  it("keeps its history when its source is pruned or removed, and the last one takes that along", async () => {
    const clock = manualClock();
    const w = await talker({}, {}, { clock });
    const { conversation } = await w.ask("SHARED1");
    await fork(w, conversation, { name: "kept" });
    await w.ask("PRIVATE2");
    await w.ask("OTHER3", { fresh: true });
    clock.skip(2000);
    await w.call("prune", { older_than: "1s" });
    await w.call("remove_conversation", { conversation });
    await w.ask("KEPT4", { conversation: "kept" });
    expect(w.words()).toEqual(["SHARED1", "KEPT4"]);
    const said = async () => JSON.stringify(await w.call("get_transcript", { agent_id: "boss" })).match(WORD);
    expect(await said()).toEqual(["SHARED1", "OTHER3", "KEPT4"]);
    await w.call("remove_conversation", { conversation: "kept" });
    expect([await said(), await w.rows("conversations")]).toEqual([["OTHER3"], 1]);
  });

  it("that awaits its source's child does not take that one's notice", async () => {
    const [finish, busy] = [gate(), gate()];
    const boss = ({ turn, heard, results }) => {
      if (!turn) return use(child("leaf"));
      if (turn === 1) return heard.includes("FORK1") ? use(tool("await_agent", { agent_id: "boss.1" })) : busy;
      return String((heard + results).includes("RESULT"));
    };
    const w = await talker({ boss, leaf: () => finish });
    const source = await w.start("boss");
    await w.until(() => w.model.of("boss").length === 2);
    const forked = await w.start("boss", "FORK1", await fork(w, source.conversation));
    await w.until(async () => (await w.history("boss"))[0].status === "waiting");
    finish.open("RESULT");
    const first = await w.result(forked);
    busy.open("Waiting.");
    expect([first.output.text, (await w.result(source)).output.text]).toEqual(["true", "true"]);
  });

  it("that is archived is pruned, and then so is its source", async () => {
    const clock = manualClock();
    const w = await talker({}, {}, { clock });
    await fork(w, (await w.ask("OLD1", { conversation: "issue#12" })).conversation, { name: "b" });
    for (const conversation of ["issue#12", "b"]) await w.ask("NEW2", { conversation, fresh: true });
    clock.skip(2000);
    for (const _ of range(2)) await w.call("prune", { older_than: "1s" });
    expect((await w.list()).map(({ archived }) => archived)).toEqual([false, false]);
  });

  it("for a child has all that its creator has seen, with a system text of its own", async () => {
    const boss = inOrder(use(tool("get_snapshot")), use(child("leaf", { context: "fork", prompt: "PART2" })), "ok");
    const w = await talker({ boss, leaf: "done" });
    await w.ask("BACKGROUND1");
    const { results, system, heard } = w.model.last("leaf");
    expect([w.words("leaf"), results.length, system.includes("[[boss]]")]).toEqual([
      ["BACKGROUND1", "PART2"],
      1,
      false,
    ]);
    expect(heard).toMatch(/You are a new agent.*Your id is boss\.1/s);
  });
});

describe("removing a conversation", () => {
  it("deletes its one-shots and its output, and keeps the others and what was spent", async () => {
    const w = await talker({ boss: inOrder(use(child("leaf")), "ok"), leaf: "done" });
    await w.ask("Hi", { conversation: "kept" });
    await w.ask("Hi", { conversation: "gone" });
    const { total } = await w.call("get_usage");
    await w.call("remove_conversation", { conversation: "gone" });
    expect([Object.keys(await w.statuses()), (await w.history("boss")).length]).toEqual([["boss", "boss.1"], 1]);
    await expect(w.call("get_output", { agent_id: "boss" })).rejects.toThrow(/no output/);
    expect((await w.call("get_usage")).total).toEqual(total);
    expect(await w.call("get_inbox", { cleared: true })).toHaveLength(1);
  });

  it("that is at work is refused", async () => {
    const w = await talker({ boss: never });
    const { conversation } = await w.start("boss");
    await expect(w.call("remove_conversation", { conversation })).rejects.toThrow(/is at work/);
  });
});

it("an execution keeps its model, system text and tools after its agent has changed", async () => {
  const w = await talker({ other: "ok" }, { tools: ["read_file"] });
  const { execution_id } = await w.ask("Hi", { model: "spare:x" });
  const { system } = w.model.last("boss");
  await w.call("update_agent", { agent_id: "boss", system_prompt: "[[other]]", tools: [] });
  await w.ask("Hi");
  await w.call("prune");
  expect(await w.call("get_setup", { execution_id })).toMatchObject([{ system, tools: [{ name: "read_file" }] }]);
  expect((await w.history("boss")).map(({ model }) => model.split(":")[0])).toEqual(["main", "spare"]);
});

it("a name is never taken for something else that the store remembers", async () => {
  const w = await world({ agents: { boss: thinker("boss") }, roles: { boss: "done" } });
  await w.call("create_agent", { id: "other", ...thinker("boss") });
  await expect(w.call("remove_conversation", { conversation: "of agent other" })).rejects.toThrow("no conversation");
});
