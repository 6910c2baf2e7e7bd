/** The reads behind the web page's dialogs and charts, here so that they run on both stores. */
import { expect, it } from "vitest";
import { child, inOrder, thinker, use, world } from "../support/world.ts";

const using = (input, reply: object = { text: "Done." }) => ({ ...reply, usage: { input, output: 0 } });

it("ranks agents at any depth by their own calls, for all or beneath one, and lists their budgets", async () => {
  const w = await world({
    agents: { a: thinker("a"), b: thinker("b", { budgets: { tokens: 900_000 } }) },
    roles: { a: inOrder(using(1000, use(child("leaf"))), using(1)), b: using(2000), leaf: using(3000) },
  });
  for (const id of ["a", "b"]) await w.result(await w.start(id));
  const dearest = async (input) => (await w.call("get_spend_report", input)).dearest.map(({ agent }) => agent);
  expect(await dearest({})).toEqual(["a.1", "b", "a"]);
  expect(await dearest({ agent_id: "a" })).toEqual(["a.1", "a"]);
  expect(await dearest({ day: "2001-01-01" })).toEqual([]);
  expect((await w.call("get_spend_report", {})).budgets).toContainEqual(
    expect.objectContaining({ holder: "b", spent: 2000 }),
  );
});

it("counts the agents beneath one, and lists those whose schedule is on", async () => {
  const agents = {
    a: {},
    on: { parent_id: "a", prompt: "Look.", schedule: "1h" },
    off: { parent_id: "on", prompt: "Look.", schedule: "1h", active: false },
  };
  const w = await world({ agents });
  expect(await w.call("get_descendants", { agent_id: "a" })).toMatchObject({
    count: 2,
    first: [{ id: "on" }, { id: "off" }],
    scheduled: [{ id: "on" }],
  });
});

it("gives each step of a workflow its own last lines", async () => {
  const steps = ["log('one'); log('two')", "log('three')"].map((source) => ({ type: "code", config: { source } }));
  const w = await world({ agents: { a: { steps } } });
  await w.result(await w.start("a"));
  const read = (step) => w.call("get_workflow_progress", { execution_id: "a@1", step, limit: 1 });
  expect(await read(0)).toMatchObject({ log: [{ text: "two" }], has_earlier: true });
  expect(await read(1)).toMatchObject({ log: [{ text: "three" }], has_earlier: false });
});
