import { join } from "node:path";
import { expect, it } from "vitest";
import { put, setUp } from "./support.ts";

it("adds, searches and removes notes, and carries them to another home", async () => {
  const { atn, json, dir } = setUp({ agents: { boss: { tools: ["memory"] } } });
  expect((await atn("memory", "add", "I", "like", "tea.")).stdout).toBe("Saved as note 1, for every agent.\n");
  await atn("memory", "add", "--scope", "workspace", "Backups\nrun \x1b]0;title\x07nightly.");
  await atn("memory", "add", "--agent", "boss", "Be brief.");
  const found = (await atn("memory", "search", "backup")).stdout;
  expect(found).toMatch(`2 · by user · for the workspace ${dir} ·`);
  expect(found).not.toContain("\x1b");
  const exported = (await atn("memory", "export")).stdout;
  expect(await json("memory", "remove", "2")).toEqual({ removed: 2 });
  expect(await atn("memory", "remove", "2")).toMatchObject({ code: 2, stderr: expect.stringContaining("no note 2") });

  const other = setUp();
  expect(await other.piped(exported, "memory", "import")).toMatchObject({
    code: 1,
    stdout: 'Added 2 notes.\nSkipped "Be brief.". There is no agent boss.\n',
  });
  expect((await other.json("memory", "list")).reverse()).toEqual(JSON.parse(exported).slice(0, 2));
  expect((await other.piped(exported, "memory", "import")).stdout).toMatch(/^Added 0 notes. Passed over 2/);
});

it("imports Markdown as it is really saved, and nothing of a file with a mistake", async () => {
  const { atn, json, dir } = setUp();
  put(join(dir, "bad.json"), [{ text: "Fine." }, { text: "Where?", scope: "workspace" }]);
  expect(await atn("memory", "import", "bad.json")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/note 2: workspace/),
  });
  put(
    join(dir, "a.md"),
    "\ufeff# Memory\r\n\r\nOne\r\nparagraph.\r\n\r\n---\r\n\r\n## Food\r\n- Tea\r\n  - green\r\n- Rice\r\n```\r\n# a\r\n\r\nb\r\n```\r\n",
  );
  await atn("memory", "import", "a.md");
  expect((await json("memory")).map(({ text }) => text).reverse()).toEqual([
    "One\nparagraph.",
    "Food: Tea\n  - green",
    "Food: Rice\n```\n# a\n\nb\n```",
  ]);
});
