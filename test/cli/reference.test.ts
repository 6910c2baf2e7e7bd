import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { GROUPS } from "../../src/cli/commands.ts";
import { put, ROOT, setUp } from "./support.ts";

const commands = Object.values(GROUPS)
  .flat()
  .flatMap((entry) => [
    entry,
    ...(entry.commands ?? []).map((each) => ({ ...each, usage: `${entry.usage} ${each.usage}` })),
  ])
  .map((entry) => ({ ...entry, name: entry.usage.replace(/ [<[].*/, "") }));

it("has a file for each command, and a command for each file", () => {
  const files = commands.map(({ name }) => `${name.replace(" ", "-")}.ts`);
  expect(readdirSync(join(ROOT, "src/cli/commands")).sort()).toEqual(files.sort());
});

it.each(commands)("has an example of $name", ({ name, examples }) => {
  expect(examples.join()).toContain(`atn ${name}`);
});

it("prints help that fits 80 columns, and loads nothing for it but commander, the version and the list", async () => {
  const { atn, env, root } = setUp();
  const hook = 'require("node:module").registerHooks({ load: (url, c, next) => (console.error(url), next(url, c)) });';
  put(join(root, "hook.cjs"), hook);
  env.NODE_OPTIONS = `--require ${join(root, "hook.cjs")}`;
  const { code, stdout, stderr } = await atn("--help");
  expect(code).toBe(0);
  expect(stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
  const loaded = stderr.split("\n").filter((url) => url.startsWith("file:") && !url.includes("/commander/"));
  expect(loaded.map((url) => url.split("/").at(-1))).toEqual(["main.ts", "package.ts", "commands.ts"]);
  expect((await atn("help", "approve")).stdout).toMatch(/every\s+agent\s+in\s+this\s+run's\s+tree/);
  expect((await atn("help", "connectors", "add")).stdout).toMatch(/Example:\n {2}atn connectors add/);
});
