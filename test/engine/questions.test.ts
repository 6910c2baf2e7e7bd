import { expect, test } from "vitest";
import { child, inOrder, thinker, tool, use, world } from "../support/world.ts";

const question = (input = {}) => tool("ask_owner", { question: "Which?", options: ["red", "blue"], ...input });
const asked = (w) => w.until(async () => (await w.call("list_approvals"))[0]);
const asking = (calls, more = {}) =>
  world({ agents: { boss: thinker("boss") }, roles: { boss: inOrder(use(...calls), "done") }, ...more });
const results = (w, role = "boss") => w.model.last(role).results;

test("a child's question reaches the owner, outlasts a crash, and takes any answer", async () => {
  const w = await world({
    agents: { boss: thinker("boss") },
    roles: { boss: inOrder(use(child("leaf")), "done"), leaf: inOrder(use(question()), "ok") },
  });
  const started = await w.start("boss");
  const { id, agent, input } = await asked(w);
  expect([agent, input]).toEqual(["boss.1", { question: "Which?", options: ["red", "blue"] }]);
  expect((await w.call("get_inbox"))[0].content).toBe(
    `boss.1 asks: Which? (red / blue) Answer with \`atn answer ${id} TEXT\`.`,
  );
  await w.crash();
  await w.call("answer_question", { approval_id: id, text: "green" });
  await w.result(started);
  expect(results(w, "leaf")).toEqual(["The owner answered: green"]);
  await expect(w.call("answer_question", { approval_id: id, text: "red" })).rejects.toThrow("already");
});

test("with nobody to ask, or no question, the model is told so at once", async () => {
  const w = await asking([question(), question({ question: " " })], { canAsk: false });
  await w.run("boss");
  expect(results(w)).toEqual([expect.stringContaining("Nobody can be asked"), expect.stringContaining("question")]);
});

test("a yes for the run answers no later question, and a no gives its reason", async () => {
  const w = await asking([question(), question({ question: "Why?" })]);
  const started = await w.start("boss");
  await w.call("approve", { approval_id: (await asked(w)).id, for_run: true });
  await w.call("deny", { approval_id: (await asked(w)).id, reason: "Not now." });
  await w.result(started);
  expect(results(w)).toEqual(["The owner said only yes.", expect.stringContaining("Not now.")]);
});

test("an answer does not approve a call", async () => {
  const agents = { boss: thinker("boss", { approve: ["bash"] }) };
  const w = await asking([tool("bash", { command: "touch ran" })], { agents });
  await w.start("boss");
  const { id } = await asked(w);
  await expect(w.call("answer_question", { approval_id: id, text: "no" })).rejects.toThrow("not a question");
  expect(await w.call("list_approvals")).toHaveLength(1);
});
