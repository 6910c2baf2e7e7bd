import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { workbench } from "../../test/support/workbench.ts";
import { listing } from "./listing.ts";
import { projectOf } from "./project.ts";
import { findSkills } from "./skills.ts";

const skill = (header, body = "Do it.") => `---\n${header}\n---\n${body}\n`;

async function notesOf(files) {
  const { workspace, homes } = workbench(files);
  const { items } = await findSkills(projectOf(workspace, homes));
  const written = items.filter(({ folder, isForModels }) => isForModels && folder.includes("atn-tools-"));
  return { skills: listing(written) };
}

it("finds no skill in a bare workspace", async () => {
  expect(await notesOf({ ".agents/skills": "" })).toEqual({});
});

it("finds skills in every place and in category folders, and the nearest of a name wins", async () => {
  const { skills } = await notesOf({
    "../.git/HEAD": "",
    "../user/.claude/skills/a/SKILL.md": skill("description: User's Claude"),
    "../user/.agents/skills/b/SKILL.md": skill("description: User's"),
    "../user/.agents/skills/c/SKILL.md": skill("description: Loses"),
    "../.claude/skills/office/documents/c/SKILL.md": skill("description: Top"),
    "../.claude/skills/d/SKILL.md": skill("description: Loses"),
    ".claude/skills/d/skill.md": skill("description: Workspace"),
    ".claude/skills/d/d2/SKILL.md": skill("description: In a category that is a skill"),
    ".claude/skills/d/templates/SKILL.md": skill("description: Only a template"),
    ".claude/skills/node_modules/e/SKILL.md": skill("description: A dependency's"),
  });
  expect(skills).toBe("- d: Workspace\n- d2: In a category that is a skill\n- c: Top\n- b: User's\n- a: User's Claude");
});

it("gets out of a loop of links, and passes over one that leads nowhere", async () => {
  const { at, workspace, homes } = workbench({ ".claude/skills/kind/a/SKILL.md": skill("description: A") });
  symlinkSync("..", at(".claude/skills/kind/up"));
  symlinkSync("self", at(".claude/skills/self"));
  symlinkSync("gone", at(".claude/skills/broken"));
  const { items, faults } = await findSkills(projectOf(workspace, homes));
  expect([items[0].name, faults]).toEqual(["a", []]);
});

it("lists the skills of the home and the workspace by name, and the workspace's win", async () => {
  const { skills } = await notesOf({
    "../home/skills/pdf/SKILL.md": skill("name: pdf\ndescription: From the home"),
    "../home/skills/zip/SKILL.md": skill("name: zip\ndescription: Archives"),
    "../home/skills/README.md": "",
    ".agents/skills/pdf/SKILL.md": skill("name: pdf\ndescription: From the workspace"),
    ".agents/skills/art/SKILL.md": skill("name: art\ndescription: Pictures"),
    ".agents/skills/off/SKILL.md": skill("name: off\ndescription: No\ndisable-model-invocation: true"),
  });
  expect(skills).toBe("- art: Pictures\n- pdf: From the workspace\n- zip: Archives");
});

it.each([
  [
    "every field",
    skill('name: a\ndescription: "B"\nlicense: MIT\nmetadata:\n  v: "1"\nallowed-tools: Bash(git:*)'),
    "a: B",
  ],
  ["a block of text", skill("name: a\ndescription: |\n  One\n  two"), "a: One two"],
  ["a colon without quotes", skill("name: a\ndescription: Use when: asked\n  nicely"), "a: Use when: asked nicely"],
  ["Windows line endings", `\uFEFF${skill("name: a\ndescription: B")}`.replaceAll("\n", "\r\n"), "a: B"],
  ["a number for a name", skill("name: 2048\ndescription: B"), "2048: B"],
  ["a hint that is not YAML", skill("argument-hint: [a] [b]\ndescription: |\n  B\nname: a"), "a: B"],
  ["quotes inside quotes", skill('name: a\ndescription: "Say "hi" first"'), 'a: Say "hi" first'],
  ["lines that are not indented", skill("name: a\ndescription: One\n<b>two</b>\nname: b"), "a: One <b>two</b>"],
  ["no name", skill("description: B"), "folder: B"],
])("reads a skill with %s", async (_, text, line) => {
  expect((await notesOf({ ".agents/skills/folder/SKILL.md": text })).skills).toBe(`- ${line}`);
});

it("only names the skills that do not fit in the listing", async () => {
  const text = skill(`description: ${"x".repeat(1000)}`);
  const files = Array.from({ length: 17 }, (_, index) => [`.agents/skills/s${index + 10}/SKILL.md`, text]);
  expect((await notesOf(Object.fromEntries(files))).skills).toMatch(/x\n\[And 2 more: s25, s26\]$/);
});

it("loads a linked skill's instructions, and names its files, which can be read", async () => {
  const { text, at, home } = workbench({
    "../library/SKILL.md": skill("name: pdf\ndescription: PDFs\ncompatibility: Python", "Step one.\n---\nStep two."),
    "../library/scripts/fill.py": "print(1)",
    "../home/skills/.keep": "",
  });
  const folder = `${home}/skills/pdf`;
  symlinkSync(at("../library"), folder);
  expect(await text("load_skill", { name: "pdf" })).toBe(
    `Skill: pdf\nFolder: ${folder} (its relative paths start here)\nNeeds: Python\nFiles: scripts/fill.py\n\nStep one.\n---\nStep two.`,
  );
  expect(await text("read_file", { path: `${folder}/scripts/fill.py` })).toBe("1\tprint(1)");
});

it("answers an unknown name with the skills that there are, and with why others cannot be used", async () => {
  const { run } = workbench({
    ".agents/skills/good/SKILL.md": skill("description: Fine"),
    ".agents/skills/bare/SKILL.md": "# No front matter",
    ".agents/skills/torn/SKILL.md": skill('description: "open'),
  });
  await expect(run("load_skill", { name: "../bare" })).rejects.toThrow(
    /The skills are: good.*\nUnusable: .*bare\/SKILL.md: description: put one.*\nUnusable: .*torn\/SKILL.md: Missing closing/,
  );
});
