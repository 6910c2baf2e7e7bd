import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { COMMIT, GIT, shell } from "../support/project.ts";
import { call, gated, put, setUp } from "./support.ts";

const agents = { boss: { tools: ["sdk_builtin"] } };

it("shows, undoes and redoes the last run in a folder, and wants a yes once HEAD has moved", async () => {
  const w = setUp({ agents, replies: [call("bash", { command: "printf 'new\\33]0;x\\a\\n' > a" }), "Done."] });
  shell(w.dir, `${GIT}; echo old > a; ${COMMIT}`);
  await w.text("run", "boss", "Go.");
  expect(await w.json("diff")).toEqual({ execution_id: "boss@1", files: [{ path: "a", change: "changed" }] });
  const patch = await w.text("diff");
  expect([patch.includes("\n-old\n+new"), patch.includes("\x1b")]).toEqual([true, false]);
  shell(w.dir, COMMIT);
  expect(await w.atn("undo")).toMatchObject({ code: 1, stderr: expect.stringMatching(/HEAD has moved.*--yes/) });
  expect(await w.json("undo", "--yes")).toEqual({ restored: ["a"], kept: [] });
  expect(await w.atn("undo")).toMatchObject({ code: 2, stderr: expect.stringMatching(/nothing more to undo/) });
  await w.serve();
  expect(await w.text("redo")).toMatch(/Redid boss@1: 1 file restored/);
});

it("undoes a command that kill -9 cut off, but not what the owner did afterwards", async () => {
  const w = setUp({
    agents,
    replies: (dir) => [call("bash", { command: `rm old; echo agent | tee a b; ${gated(dir)}` }), "Done."],
  });
  shell(w.dir, "echo start | tee old a b c");
  const run = w.atn("run", "boss", "Go.");
  await w.begun();
  await run.kill("SIGKILL");
  expect(await w.atn("undo")).toMatchObject({ code: 1, stderr: expect.stringMatching(/still at work/) });
  for (const name of ["b", "c", "mine"]) put(join(w.dir, name), "owner");
  await w.text("interrupt", "boss");
  expect(await w.json("undo")).toMatchObject({ restored: expect.arrayContaining(["a", "old"]), kept: ["b"] });
  const read = (name) => existsSync(join(w.dir, name)) && readFileSync(join(w.dir, name), "utf8");
  expect(["old", "a", "b", "c", "mine"].map(read)).toEqual(["start\n", "start\n", "owner", "owner", "owner"]);
});

it("counts nothing as the run's that changed between a crash and the next start", async () => {
  const w = setUp({ agents, replies: (dir) => [call("bash", { command: `echo agent > a; ${gated(dir)}` }), "Done."] });
  const run = w.atn("run", "boss", "Go.");
  await w.begun();
  await run.kill("SIGKILL");
  await w.text("status");
  put(join(w.dir, "mine"), "owner");
  await w.text("interrupt", "boss");
  const { restored, kept } = await w.json("undo");
  expect([restored.includes("a"), restored.includes("mine"), kept]).toEqual([true, false, []]);
});

it("keeps deleted what the owner deletes after a crash", async () => {
  const command = (dir) => `rm theirs/old; ${gated(dir)}`;
  const w = setUp({ agents, replies: (dir) => [call("bash", { command: command(dir) }), "Done."] });
  shell(w.dir, "mkdir theirs mine; touch theirs/old mine/old");
  const run = w.atn("run", "boss", "Go.");
  await w.begun();
  await run.kill("SIGKILL");
  await w.text("interrupt", "boss");
  rmSync(join(w.dir, "mine", "old"));
  expect(await w.text("undo")).toMatch(/restored +theirs\/old\n +removed +begun\n +kept +mine\/old\n/);
});

it("keeps what was written if the whole machine stopped, and brings back what was deleted", async () => {
  const command = (dir) => `rm old; echo agent > a; ${gated(dir)}`;
  const w = setUp({ agents, replies: (dir) => [call("bash", { command: command(dir) }), "Done."] });
  put(join(w.dir, "old"), "start");
  const run = w.atn("run", "boss", "Go.");
  await w.begun();
  await run.kill("SIGKILL");
  rmSync(join(w.home, "undo", "ended"));
  await w.text("interrupt", "boss");
  expect(await w.json("undo")).toEqual({ restored: ["old"], kept: ["a", "begun"] });
});
