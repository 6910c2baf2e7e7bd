import { expect, it } from "vitest";
import { fail, gate, thinker, world } from "../support/world.ts";

const where = (w) => ({ agent_id: "boss", cwd: w.dir });
const compact = (w, more = {}) => w.call("compact_conversation", { ...where(w), ...more });

async function talked(roles = {}, more = {}) {
  const w = await world({ agents: { boss: thinker("boss", more) }, roles: { boss: "Noted.", ...roles } });
  await w.run("boss", `Remember the walrus. ${"Filler. ".repeat(2000)}`);
  return w;
}

it("replaces all that the model sees with notes, and keeps the transcript and the last output", async () => {
  const w = await talked({ other: "There is a large animal." });
  const before = await w.call("get_conversation", where(w));
  expect(await w.result(await compact(w, { focus: "the animal" }))).toMatchObject({
    status: "completed",
    output: null,
  });
  expect(w.model.last("other").heard).toMatch(/walrus.*keep above all: the animal/s);
  const after = await w.call("get_conversation", where(w));
  expect(after.context_window).toBe(200_000);
  expect(after.context_tokens).toBeLessThan(before.context_tokens);
  expect((await w.call("get_output", { agent_id: "boss" })).data.text).toBe("Noted.");

  await w.run("boss", "Go on.");
  expect(w.model.last("boss").heard).toMatch(/large animal.*Go on/s);
  expect(w.model.last("boss").heard).not.toMatch(/walrus|Compact/);
  expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss" }))).toContain("walrus");
});

it("refuses when there is no history, or nothing since the last compaction", async () => {
  const w = await talked();
  await expect(compact(w, { cwd: w.root })).rejects.toThrow("nothing to compact");
  await w.result(await compact(w));
  await expect(compact(w)).rejects.toThrow("nothing to compact");
});

it("answers a message that comes meanwhile, after the notes", async () => {
  const notes = gate();
  const w = await talked({ other: () => notes });
  await compact(w);
  const next = await w.start("boss", "And now?");
  notes.open("The notes.");
  expect((await w.result(next)).output.text).toBe("Noted.");
  expect(w.model.last("boss").heard).toMatch(/The notes.*And now/s);
});

it("finishes after a crash", async () => {
  const w = await talked({ other: () => (w.model.of("other").length > 1 ? "The notes." : gate()) });
  const started = await compact(w);
  await w.until(() => w.model.last("other"));
  await w.crash();
  expect((await w.result(started)).status).toBe("completed");
  expect(await w.log("conversation.compacted")).toHaveLength(1);
  expect(w.model.of("boss")).toHaveLength(1);
});

it("leaves the conversation as it was if the model fails, and is not restarted as a task", async () => {
  const w = await talked({ other: fail(404) }, { restart: { max: 3 } });
  expect((await w.result(await compact(w))).status).toBe("failed");
  await w.run("boss", "Go on.");
  expect(w.model.last("boss").heard).toContain("walrus");
});
