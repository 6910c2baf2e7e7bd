/** A program's own tools, and connectors, that have the name of one of ATN's tools or sets. */

import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { createAtn, defineTool } from "../src/index.ts";
import { scriptedModel } from "../src/testing/index.ts";

const NAMES = ["remember", "recall", "forget", "memory", "ask_owner", "cancel_reminder", "run_workflow"];

const own = (name) => defineTool({ name, description: "Ours.", input: z.object({}), run: () => `OUR ${name}` });

async function program(script, options) {
  const model = scriptedModel(script);
  const atn = await createAtn({ env: {}, providers: { main: model }, ...options });
  onTestFinished(() => atn.close());
  return { atn, model };
}

const calling =
  (name, input = {}) =>
  ({ results }) =>
    results[0] ?? { calls: [{ name, input }] };

it.each(NAMES)("a program's own tool %s goes to those who name it, and to nobody through a set", async (name) => {
  const agents = [
    { id: "named", tools: [name, "atn_full"], approve: ["atn_full"] },
    { id: "full", tools: ["atn_full"] },
  ];
  const { atn, model } = await program(calling(name), { tools: [own(name)], agents });
  expect((await atn.run("named", "Go.")).output.text).toBe(`OUR ${name}`);
  await atn.run("full", "Go.");
  expect(model.requests.at(-1).tools).not.toContain(name);
});

it.each(NAMES)("a connector %s goes to those who name it, and to nobody through a set", async (name) => {
  const agents = [
    { id: "named", tools: [name] },
    { id: "full", tools: ["atn_full"], connector_ids: [] },
  ];
  const { atn, model } = await program(() => "ok", { config: { connectors: { [name]: { command: "true" } } }, agents });
  for (const { id } of agents) await atn.run(id, "Go.");
  expect(model.requests.map(({ heard, tools }) => [heard.includes(`connector ${name}`), tools.includes(name)])).toEqual(
    [
      [true, false],
      [false, false],
    ],
  );
});

it.each([
  [["atn_core"], true],
  [["run_workflow"], false],
])("an agent with atn_core that gives its child %s passes on no tool of the program's", async (tools, isCreated) => {
  const creating = calling("create_agent", { prompt: "CHILD", tools });
  const { atn, model } = await program((request) => (request.heard.includes("PARENT") ? creating(request) : "ok"), {
    tools: [own("run_workflow"), own("ask_owner")],
    agents: [{ id: "boss", tools: ["atn_core"] }],
  });
  await atn.run("boss", "PARENT");
  expect(model.requests.some(({ heard }) => !heard.includes("PARENT"))).toBe(isCreated);
  expect(model.requests.flatMap(({ tools }) => tools)).not.toContain("run_workflow");
});

it("gives no notes to an agent whose remember is the program's own", async () => {
  const { atn, model } = await program(() => "ok", {
    tools: [own("remember")],
    agents: [{ id: "a", tools: ["remember"] }],
  });
  await atn.remember({ text: "PRIVATE" });
  await atn.run("a", "Go.");
  expect(model.requests[0].heard).not.toContain("PRIVATE");
});

it("asks for approval of a program's own ask_owner, which a text does not give", async () => {
  const { atn } = await program(calling("ask_owner"), {
    tools: [own("ask_owner")],
    agents: [{ id: "a", tools: ["ask_owner"], approve: ["ask_owner"] }],
    onApproval: () => "Not today.",
  });
  expect((await atn.run("a", "Go.")).output.text).toContain("It was denied. Not today.");
});
