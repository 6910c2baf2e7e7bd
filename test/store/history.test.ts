import { describe, expect, it } from "vitest";
import * as entries from "../../src/store/entries.ts";
import * as executions from "../../src/store/executions.ts";
import { expireExecutions } from "../../src/store/expiry.ts";
import * as messages from "../../src/store/messages.ts";
import { range, script, world } from "../support/world.ts";

async function afterOneRun() {
  const w = await world({ agents: { job: { steps: [script("true")] } } });
  await w.call("trigger_run", { agent_id: "job" });
  await w.idle();
  return { w, transact: (work) => w.backend.database.transact((tx) => work({ ...tx, now: 0 })) };
}

describe("a long history", () => {
  it("of notices does not fill an inbox, and one of posts does", async () => {
    const { w, transact } = await afterOneRun();
    const backlog = () => transact(async (tx) => (await messages.backlog(tx, "user")).count);
    expect([(await w.call("get_status")).unread, await backlog()]).toEqual([1, 0]);
    await w.call("post_message", { target: "user", content: "Hello." });
    expect(await backlog()).toBe(1);
  });

  it("expires, but for an execution that answered another's calls", async () => {
    const { transact } = await afterOneRun();
    const left = await transact(async (tx) => {
      const { seq: _, ...first } = (await executions.get(tx, "job@1")) as any;
      for (const n of range(1002)) await executions.insert(tx, { ...first, id: `job@${n + 1}` });
      const result = { call_id: "1", name: "bash", text: "Interrupted.", is_error: true };
      await entries.append(tx, { id: "job@2", agent_id: "job" }, "job#1", { kind: "result", result });
      await expireExecutions(tx, first.ended_at + 1);
      return [await executions.find(tx, "job@2"), await executions.find(tx, "job@3")].map(Boolean);
    });
    expect(left).toEqual([true, false]);
  });
});
