import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { PNG } from "../support/workbench.ts";
import { MAIN, setUp, watchProcess } from "./support.ts";

const agents = { boss: { system_prompt: "Be brief.", tools: ["read_file"] } };

it("says when it goes on with a conversation, and lists, forks, resets and removes them", async () => {
  const { atn, json } = setUp({ agents });
  expect((await atn("run", "boss", "Fix the build")).stderr).not.toMatch(/Going on/);
  expect((await atn("run", "boss", "More")).stderr).toMatch(/Going on with the conversation boss#1, "Fix the build"/);
  expect(await json("fork", "boss#1", "--before", "2", "--name", "other")).toEqual({ conversation: "boss#2" });
  expect((await atn("transcript", "boss", "-c", "other")).stdout).toMatch(/Fix the build(?!.*More)/s);
  expect((await atn("transcript", "boss", "--system")).stdout).toMatch(/Be brief\..*tool read_file/s);
  expect((await atn("reset", "boss")).stdout).toBe("Archived boss#1. boss#3 takes its place.\n");
  await atn("conversations", "--remove", "other");
  expect((await atn("conversations")).stdout).toMatch(/^ID .*\nboss#3 +idle .*\nboss#1 +archived .* Fix the build\n$/);
});

it("attaches a file or a piped image, and refuses other bytes", async () => {
  const { atn, piped, dir } = setUp({ agents });
  const image: any = Buffer.from(PNG, "base64");
  writeFileSync(join(dir, "shot.png"), image);
  await piped(image, "run", "boss", "--attach", "shot.png", "-");
  expect((await atn("transcript", "boss")).stdout).toMatch(/Attached: shot.png.*Attached: standard input/s);
  const refused = [await piped("\0\x01", "run", "boss", "-"), await atn("send", "boss", "Hi", "--attach", "none.png")];
  expect(refused).toMatchObject([
    { code: 2, stderr: expect.stringMatching(/not text, an image or a PDF/) },
    { code: 2, stderr: expect.stringMatching(/none.png: there is no such file/) },
  ]);
});

it("a reset in a chat leaves another folder's conversation alone", async () => {
  const { atn, json, env, root } = setUp({ agents });
  await atn("run", "boss", "Fix the build");
  const chat = watchProcess(spawn(process.execPath, [MAIN, "chat", "boss"], { cwd: root, env }));
  chat.child.stdin?.end("/reset\nOne\n/reset\nTwo\n");
  await chat;
  const listed = (await json("conversations")).map(({ title, archived }) => [title, archived]);
  expect(listed).toEqual([
    ["Two", false],
    ["One", true],
    ["Fix the build", false],
  ]);
});
