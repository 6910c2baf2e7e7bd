import { expect, it } from "vitest";
import { destinationOf } from "./routing.ts";

const run = { is: "owner", cwd: "/shop", isRun: true };
const send = { ...run, isRun: false };
const starter = { is: "starter", cwd: "/shop" };

// biome-ignore format: a table
it.each<[string, object, any, string[], string | null]>([
  ["a run stays in its folder", {}, run, ["folder"], "/shop"],
  ["a plain message may follow the agent elsewhere", {}, send, ["folder", "anywhere"], "/shop"],
  ["a message with no folder goes to the latest", {}, { ...send, cwd: undefined }, ["anywhere"], null],
  ["a timer goes to the default workspace", {}, { is: "other" }, ["folder"], null],
  ["a heartbeat goes to the latest", {}, { is: "heartbeat" }, ["anywhere"], null],
  ["a schedule makes the folder count for nothing", { spec: { schedule: "1h" } }, run, ["anywhere"], null],
  ["so does a parent", { parent_id: "boss" }, run, ["anywhere"], null],
  ["a child inherits its starter's folder", { parent_id: "boss" }, starter, ["folder"], "/shop"],
  ["a fixed workspace has one line of conversations", { spec: { workspace: "/blog" } }, { is: "other" }, ["anywhere"], null],
  ["so has an agent that another made", { parent_id: "boss", granted: "/blog" }, starter, ["anywhere"], "/shop"],
  ["a worktree starts from the folder", { parent_id: "boss", spec: { workspace: "worktree" } }, run, ["anywhere"], "/shop"],
])("%s", (_, agent, sender, look, folder) => {
  expect(destinationOf({ spec: {}, parent_id: "user", granted: null, ...agent }, sender)).toEqual({ look, folder });
});
