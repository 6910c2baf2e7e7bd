/** What a turn and an agent cost the store. */
import { StatementSync } from "node:sqlite";
import { expect, it, vi } from "vitest";
import { child, inOrder, range, thinker, tool, use, world } from "./support/world.ts";

const IS_CONTROL = /^(begin|commit|savepoint|release|pragma)/;

/** The statements that read or write rows in a run. */
async function statementsIn(...replies) {
  const agents = { boss: thinker("boss", { tools: ["sdk_builtin", "atn_core"] }) };
  const w = await world({ agents, roles: { boss: inOrder(...replies), kid: "Done." } });
  for (const n of range(20)) w.write(`note-${n}`, `Text ${n}.`);
  const seen = [];
  const { run, all } = StatementSync.prototype;
  for (const [name, method] of Object.entries({ run, all })) {
    vi.spyOn(StatementSync.prototype, name).mockImplementation(function (...values) {
      seen.push(this.sourceSQL);
      return method.apply(this, values);
    });
  }
  const { execution_id } = await w.start("boss");
  await w.idle();
  vi.restoreAllMocks();
  const texts = seen.filter((text) => !IS_CONTROL.test(text));
  expect((await w.call("get_result", { execution_id })).status).toBe("completed");
  return texts;
}

it("makes 8 statements in a usual turn that reads a file", async () => {
  const texts = await statementsIn(...range(20).map((n) => use(tool("read_file", { path: `note-${n}` }))), "Done.");
  const starts = texts.flatMap((text, at) => (text.startsWith("insert into reservations") ? [at] : []));
  const lengths = starts.slice(1).map((at, turn) => at - starts[turn]);
  expect(lengths.toSorted((a, b) => a - b)[10]).toBe(8);
});

it("makes at most 40 statements in the life of a child that answers at once", async () => {
  const family = async (size) => (await statementsIn(use(...range(size).map(() => child("kid"))), "Done.")).length;
  const each = ((await family(50)) - (await family(10))) / 40;
  expect(each).toBeGreaterThan(0);
  expect(each).toBeLessThanOrEqual(40);
});
