import { expect, test } from "vitest";
import { timeIn } from "../../src/core/times.ts";
import { manualClock } from "../support/clock.ts";
import { child, count, inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const MINUTE = 60_000;
const remind = (more = {}) => tool("post_message", { target: "boss", content: "WATER", after: "20m", ...more });
async function reminding(calls, { roles = {}, ...more }: any = {}) {
  const clock = manualClock();
  const boss = inOrder(use(...calls), "done");
  return { clock, w: await world({ clock, agents: { boss: thinker("boss") }, roles: { boss, ...roles }, ...more }) };
}
const last = (w) => w.model.last("boss");
const conversations = async (w) => (await w.history("boss")).map(({ conversation }) => conversation);

test("a reminder holds nothing open, and wakes its reader once, in the conversation that set it", async () => {
  const { w } = await reminding([remind({ priority: "low", message_type: "info" })]);
  const { conversation } = await w.run("boss", "Begin.", { conversation: "plants" });
  expect((await w.call("get_status")).reminders).toMatchObject([{ target: "boss", preview: "WATER" }]);
  await w.advance(19 * MINUTE);
  expect(last(w).heard).not.toContain("WATER");
  await w.advance(60 * MINUTE);
  expect([count(last(w).heard, "WATER"), last(w).heard.includes("late")]).toEqual([1, false]);
  expect(await conversations(w)).toEqual([conversation, conversation]);
  expect(await w.call("list_reminders")).toEqual([]);
});

test("the answer to one reminder stays unread when the next comes", async () => {
  const { w } = await reminding([remind(), remind({ after: "30m" })]);
  await w.run("boss");
  await w.advance(40 * MINUTE);
  expect((await w.call("get_inbox")).filter(({ kind }) => kind === "notice")).toHaveLength(2);
});

test("with no daemon the sender is told, and the reminder comes late when there is one", async () => {
  const { w } = await reminding([remind()], { daemon: false });
  await w.run("boss");
  expect(last(w).results[0]).toContain("atn serve");
  await w.advance(60 * MINUTE);
  expect(last(w).heard).not.toContain("WATER");
  await w.crash({ daemon: true });
  await w.until(() => last(w).heard.includes("WATER"));
  expect(last(w).heard).toContain("comes late");
});

test("a child's reminder reaches the conversation that started it, and follows a reset", async () => {
  const { w } = await reminding([child("leaf")], { roles: { leaf: inOrder(use(remind()), "ok") } });
  await w.run("boss", "Begin.", { conversation: "plants" });
  const { conversation } = await w.call("reset_conversation", { agent_id: "boss", conversation: "plants" });
  await w.advance(20 * MINUTE);
  expect((await conversations(w))[0]).toBe(conversation);
});

test("the owner's reminder brings its attachment, and one for the owner reaches the inbox", async () => {
  const { w, clock } = await reminding([remind({ target: "user", content: "STRETCH" })]);
  await w.run("boss");
  const attachments = [{ name: "list.txt", media_type: "text/plain", data: btoa("FERN") }];
  await w.send("boss", "WATER", { at: new Date(clock.now() + MINUTE).toISOString(), attachments });
  const inbox = async () => JSON.stringify(await w.call("get_inbox"));
  expect(await inbox()).not.toContain("STRETCH");
  await w.advance(20 * MINUTE);
  expect(last(w).heard).toMatch(/WATER.*FERN/s);
  expect(await inbox()).toContain("STRETCH");
});

test.each([
  ["the owner", (w) => w.call("cancel_reminder", { reminder_id: 1 })],
  ["a kill", (w) => w.call("kill_agent", { agent_id: "boss" })],
  ["the removal of its conversation", (w) => w.call("remove_conversation", { conversation: "boss#1" })],
])("%s cancels it", async (_, cancel) => {
  const { w } = await reminding([remind()]);
  await w.run("boss");
  await cancel(w);
  expect(await w.call("list_reminders")).toEqual([]);
  await w.advance(30 * MINUTE);
  expect((await w.call("get_agent", { agent_id: "boss" })).unread).toBe(0);
  expect(last(w).heard).not.toContain("WATER");
});

test("an agent cancels its own reminder, and nobody else's", async () => {
  const cancel = (reminder_id) => tool("cancel_reminder", { reminder_id });
  const { w } = await reminding([remind(), cancel(1), cancel(2)]);
  await w.send("boss", "MINE", { after: "1h" });
  await w.run("boss");
  expect(last(w).results[1]).toContain("no reminder 1");
  expect(await w.call("list_reminders")).toMatchObject([{ preview: "MINE" }]);
});

test("an agent that keeps reminding itself stops at the limit on hops", async () => {
  const boss = ({ turn }) => (turn % 2 ? "done" : use(remind({ after: "1m" })));
  const { w } = await reminding([], { roles: { boss }, config: { limits: { hops: 3 } } });
  await w.run("boss");
  await w.advance(10 * MINUTE);
  expect(await conversations(w)).toHaveLength(4);
});

test("a yes for the run that set a reminder does not cover the work that it begins", async () => {
  const touch = use(tool("bash", { command: "true" }));
  const roles = { boss: inOrder(touch, use(remind()), "done", touch, "done") };
  const { w } = await reminding([], { agents: { boss: thinker("boss", { approve: ["bash"] }) }, roles });
  const started = await w.start("boss");
  const asked = await w.until(async () => (await w.call("list_approvals"))[0]);
  await w.call("approve", { approval_id: asked.id, for_run: true });
  await w.result(started);
  await w.advance(20 * MINUTE);
  await w.idle();
  expect(await w.call("list_approvals")).toMatchObject([{ execution_id: "boss@2" }]);
});

test("a pipeline gets a reminder's text as it was sent, and a bare trigger brings its agent's prompt", async () => {
  const agents = { boss: thinker("boss", { prompt: "STANDING" }), line: { steps: [script('cat "$ATN_INBOX_TEXT"')] } };
  const { w } = await reminding([], { agents, roles: { boss: "done" } });
  await w.send("line", "a,b", { after: "1m" });
  await w.send("boss", "", { type: "trigger", after: "1m" });
  await w.advance(MINUTE);
  await w.idle();
  expect((await w.result({ execution_id: "line@1" })).output.stdout).toBe("a,b");
  expect(last(w).heard).toContain("STANDING");
});

test("a child's reminder to itself outlasts a prune, and goes with the conversation that made the child", async () => {
  const { w } = await reminding([child("leaf")], { roles: { leaf: inOrder(use(remind({ target: "boss.1" })), "ok") } });
  await w.run("boss");
  await w.advance(MINUTE);
  expect((await w.call("prune", { older_than: "1s" })).agents).toBe(0);
  await w.call("remove_conversation", { conversation: "boss#1" });
  expect(await w.call("list_reminders")).toEqual([]);
});

test("a guest's reminder stays a guest's", async () => {
  const { w } = await reminding([remind()]);
  const { conversation } = await w.run("boss", "Hello.", { from: "ann", cwd: undefined });
  await w.advance(20 * MINUTE);
  expect(await conversations(w)).toEqual([conversation, conversation]);
  expect(last(w).tools.map(({ name }) => name)).not.toContain("get_snapshot");
});

test.each([
  [{ at: "" }, "expected a time"],
  [{ at: "tomorrow" }, "not a time"],
  [{ at: "2031-02-30T09:00" }, "not a time"],
  [{ at: "2001-01-01T09:00" }, "has passed"],
  [{ at: "2999-01-01T09:00" }, "ten years"],
  [{ at: "09:00", after: "1h" }, "not both"],
  [{ after: "soon" }, "interval"],
])("%j is refused", async (when, why) => {
  const { w } = await reminding([]);
  await expect(w.send("boss", "x", when)).rejects.toThrow(why);
});

test.each([
  ["2030-01-31 09:00", new Date(2030, 0, 31, 9)],
  ["2030-01-31T09:00:30.5", new Date(2030, 0, 31, 9, 0, 30, 500)],
  ["2030-01-31T09:00+01:00", new Date("2030-01-31T08:00Z")],
  ["2030-01-31 09:00 -0500", new Date("2030-01-31T14:00Z")],
  ["2030-01-31t09:00z", new Date("2030-01-31T09:00Z")],
  ["13:05", new Date(2030, 0, 1, 13, 5)],
  ["9:00", new Date(2030, 0, 2, 9)],
])("at noon on 1 January, %s is read rightly", (text, time) => {
  expect(timeIn(text, +new Date(2030, 0, 1, 12))).toBe(+time);
});
