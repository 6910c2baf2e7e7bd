import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { manualClock } from "../support/clock.ts";
import { child, inOrder, never, range, thinker, tool, use, world } from "../support/world.ts";

/** What one agent's work looks like, with its own id and its parent's left out. */
async function lifeOf(id, depth) {
  const line = [...range(depth - 1).map((n) => `above${n}`), id];
  const agents = Object.fromEntries(
    line.map((each, index) => [each, thinker(each === id ? "subject" : "above", { parent_id: line[index - 1] })]),
  );
  const subject = inOrder(
    use(tool("read_file", { path: "note" }), child("quick"), tool("await_agent", { agent_id: `${id}.1` })),
    use(child("stuck"), tool("await_agent", { agent_id: `${id}.2` })),
  );
  const stuck = inOrder(use(child("leaf"), tool("await_agent", { agent_id: `${id}.2.1` })));
  const w = await world({
    clock: manualClock(),
    agents,
    roles: { subject, stuck, quick: "QUICK", leaf: never, above: "ok" },
  });
  w.write(join(w.home, "workspaces", id, "note"), "text");
  await w.start(id, "Begin.", { cwd: undefined });
  await w.until(() => w.model.last("leaf"));
  await w.quiet();
  await w.call("kill_agent", { agent_id: id });
  await w.idle();

  const requests = w.model.requests
    .filter(({ role }) => role !== "above")
    .map(({ system, tools, messages }) => ({ system, tools, messages }));
  const events = (await w.log())
    .filter(({ agent_id }) => agent_id.startsWith(id))
    .map(({ type, agent_id, data }) => [type, agent_id, data.status]);
  const parent = new RegExp(`parent is ${line.at(-2) ?? "user"}\\b`, "g");
  return JSON.parse(
    JSON.stringify({ requests, events })
      .replace(parent, "parent is PARENT")
      .replaceAll(id, "SELF")
      .replaceAll(w.root, ""),
  );
}

describe("one kind of agent", () => {
  it("sends the same requests and events, and is cleaned up in the same order, as the orchestrator, at depth 1 and at depth 5", async () => {
    const top = await lifeOf("orchestrator", 1);
    expect(top.events.filter(([type]) => type === "execution.killed").map(([, id]) => id)).toEqual([
      "SELF.2.1",
      "SELF.2",
      "SELF",
    ]);
    expect(await lifeOf("someone", 1)).toEqual(top);
    expect(await lifeOf("someone", 5)).toEqual(top);
  });
});
