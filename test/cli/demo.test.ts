import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { put, setUp, until } from "./support.ts";

function setUpDemo() {
  const world = setUp();
  const tmp = join(world.root, "tmp");
  mkdirSync(tmp);
  Object.assign(world.env, { ATN_HOME: join(world.root, "untouched"), TMPDIR: tmp });
  const isTidy = () =>
    !existsSync(join(world.root, "untouched")) && !readdirSync(tmp).some((name) => /demo/.test(name));
  return { ...world, isTidy };
}

it("surveys a folder with three levels of agents, gets its figures right, and leaves nothing behind", async () => {
  const { atn, dir, isTidy } = setUpDemo();
  const files = ["src/a.ts", "src/deep/b.ts", "src/c.css", '日本 "語"/x.md', "~/y", "ignored/z.log"];
  for (const file of files) put(join(dir, file), "");
  put(join(dir, "README.md"), "# Widgets\n");
  put(join(dir, ".gitignore"), "ignored\n");
  const { code, stdout, stderr } = await atn("demo");
  expect(code).toBe(0);
  expect(stderr).toMatch(/scripted.*survey\.1\.1: completed/s);
  expect(stdout).toMatch(/# Survey of Widgets\n\nIt holds 7 files/);
  expect(stdout).toMatch(/\| src\/ +\| +3 \| 2 \.ts, 1 \.css/);
  expect(stdout).toMatch(/\| 日本 "語"\/ +\| +1 \|/);
  expect(isTidy()).toBe(true);
});

it("works in an empty folder", async () => {
  const { status, output } = await setUpDemo().json("demo");
  expect([status, output.text]).toEqual(["completed", expect.stringContaining("It holds 0 files")]);
});

it("says where a folder is too large for it to count to the end", async () => {
  const { text, dir } = setUpDemo();
  for (let index = 0; index < 1100; index++) put(join(dir, "big", `${index}.txt`), "");
  for (let index = 0; index < 20; index++) put(join(dir, `more-${index}`, "one.txt"), "");
  expect(await text("demo")).toMatch(/at least 1,013 files.*1,000\+.*7 more folders/s);
});

it("hosts the page with --web until it is stopped", async () => {
  const { atn, isTidy } = setUpDemo();
  const demo = atn("demo", "--web");
  await until(() => expect(demo.seen.stdout).toMatch(/#token=\w+\n/));
  const [url, token] = demo.seen.stdout.trim().split("/#token=");
  await until(async () => {
    const response = await fetch(`${url}/api/agents/survey/output`, { headers: { authorization: `Bearer ${token}` } });
    expect(await response.text()).toContain("It holds 0 files");
  });
  expect((await demo.kill("SIGINT")).code).toBe(0);
  expect(isTidy()).toBe(true);
});

it("reports each folder once after a scout has been asked again", async () => {
  const { atn, dir } = setUpDemo();
  put(join(dir, "src", "a.ts"), "");
  const demo = atn("demo", "--web");
  await until(() => expect(demo.seen.stdout).toMatch(/#token=\w+\n/));
  const [url, token] = demo.seen.stdout.trim().split("/#token=");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const output = async (id) => (await fetch(`${url}/api/agents/${id}/output`, { headers })).text();
  await until(async () => expect(await output("survey")).toContain("It holds 1 file,"));
  await fetch(`${url}/api/agents/survey.1.2/messages`, { method: "POST", headers, body: '{"content": "Again."}' });
  await until(async () => expect(await output("survey")).toContain("survey@2"));
  expect(await output("survey")).toContain("It holds 1 file,");
  await demo.kill("SIGINT");
});
