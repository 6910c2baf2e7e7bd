import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { homeWith } from "../../test/definitions/home.ts";
import { render } from "./edit.ts";
import { readSpec } from "./spec.ts";
import {
  deleteAgentFile,
  draftAgentFile,
  hasAgentFile,
  hasAgentFiles,
  installAgentFile,
  writeDraft,
  writeOrchestrator,
} from "./write.ts";

const PATH = "agents/a/agent.yaml";

function draft(home, id, path, spec) {
  const current = path ? { path, text: readFileSync(join(home, path), "utf8") } : undefined;
  return draftAgentFile(home, id, current, spec, { mayRead: () => true });
}

const writeAgentFile = async (home, id, path, spec) => writeDraft(home, await draft(home, id, path, spec));

/** The text of a file after a change to its spec, which must be made in place and read back as it was given. */
async function edited(before, change) {
  const { home, load, text } = homeWith({ [PATH]: before });
  const { spec } = readSpec(change((await load()).files[0].spec));
  await writeAgentFile(home, "a", PATH, spec);
  expect((await load()).files[0].spec).toEqual(spec);
  expect(readdirSync(join(home, "agents/a"))).toEqual(["agent.yaml"]);
  return text(PATH);
}

test("a new file reads back as its spec, whatever its text holds", async () => {
  const { home, load } = homeWith();
  const piece = fc.constantFrom(
    "a",
    " ",
    "\n",
    "\r",
    "\t",
    "\u00a0",
    "“",
    "”",
    "#",
    ": ",
    "- ",
    "!",
    "---",
    "```",
    "<<",
    "1",
  );
  const text = fc.string({ unit: piece });
  await fc.assert(
    fc.asyncProperty(text, fc.dictionary(text, fc.oneof(text, fc.constant(null))), async (description, data) => {
      const { spec } = readSpec({ description, steps: [{ type: "message", config: { target: "b", data } }] });
      await deleteAgentFile(home, "agents/boss.3/agent.yaml");
      await writeAgentFile(home, "boss.3", null, spec);
      expect(await load()).toMatchObject({ ids: ["boss.3"], problems: [] });
      expect((await load()).files[0].spec).toEqual(spec);
    }),
    { numRuns: 200 },
  );
});

test("any text can be edited in place into any other", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\u00a0", "\u2028", "#", ": "), maxLength: 5 });
  const spec = fc.tuple(text, fc.dictionary(text, text, { maxKeys: 2 })).map(([description, data]) => {
    return readSpec({ description, steps: [{ type: "message", config: { target: "b", data } }] }).spec;
  });
  await fc.assert(
    fc.asyncProperty(spec, spec, async (before, after) => void (await edited(render(before), () => after))),
  );
});

test("an edit keeps comments, order, spellings and unknown keys", async () => {
  const before = `# About it

schedule: 5m # often
colour: red
active: yes
# The task
task_prompt: Look
budgets:
  # Careful
  usd: { limit: 5, period: daily }
model: opus
`;
  const budgets = { usd: { limit: 9, period: "daily" } };
  const change = (spec) => ({ ...spec, schedule: "1h", prompt: "See", model: null, budgets, tools: ["bash"] });
  expect(await edited(before, change)).toBe(
    before.replace("5m", "1h").replace("Look", "See").replace("5,", "9,").replace("model: opus", "tools:\n  - bash"),
  );
});

test("steps keep their comments when another is put before them", async () => {
  const before =
    "steps:\n  - type: script # first\n    config: { command: a }\n  # second\n  - type: script\n    config: { command: b }\n";
  const added = { type: "pull", config: { source: "b" } };
  const after = await edited(before, ({ steps }) => ({ steps: [added, ...steps] }));
  expect(after).toContain(before.replace("steps:\n", ""));
});

test("the comment at the top outlives the key beneath it, and CRLF stays", async () => {
  expect(await edited("# Mine\r\nname: A\r\nprompt: Go\r\n", () => ({ prompt: "Go" }))).toBe(
    "# Mine\r\nprompt: Go\r\n",
  );
});

test("anchors stay unless what they name changes, and a merged key can be removed", async () => {
  const before = "x-base: &base { model: opus }\n<<: *base\ntools: &risky [bash]\napprove: *risky\n";
  expect(await edited(before, (spec) => ({ ...spec, name: "A" }))).toBe(`${before}name: A\n`);
  expect(await edited(before, (spec) => ({ ...spec, tools: ["read_file"] }))).toContain("<<: *base");
  expect(await edited(before, (spec) => ({ ...spec, model: null }))).toContain("model: null");
});

test("a secret that the store has masked stays in the file, and a new one replaces it", async () => {
  const { home, text } = homeWith({ [PATH]: "webhook: { secret: open-sesame }\nprompt: Use open-sesame now\n" });
  await writeAgentFile(home, "a", PATH, { webhook: { secret: "[secret]" }, prompt: "Use [secret] now", name: "A" });
  expect(text(PATH)).toBe("webhook: { secret: open-sesame }\nprompt: Use open-sesame now\nname: A\n");
  await writeAgentFile(home, "a", PATH, { webhook: { secret: "new" } });
  expect(text(PATH)).toBe("webhook: { secret: new }\n");
});

test("a masked secret stays in a step that has moved", async () => {
  const step = (command) => ({ type: "script", config: { command } });
  const { home, load } = homeWith({ [PATH]: JSON.stringify({ steps: [step("login open-sesame")] }) });
  await writeAgentFile(home, "a", PATH, { steps: [step("date"), step("login [secret]")] });
  expect((await load()).files[0].spec.steps).toEqual([step("date"), step("login open-sesame")]);
});

test("a file that is saved between the drafting and the writing is left as it was saved", async () => {
  const { home, put, text } = homeWith({ [PATH]: "name: A\n" });
  const edit = await draft(home, "a", PATH, { name: "B" });
  put(PATH, "name: Mine\n");
  await expect(writeDraft(home, edit)).rejects.toThrow("saved by somebody else");
  expect([text(PATH), readdirSync(join(home, "agents/a"))]).toEqual(["name: Mine\n", ["agent.yaml"]]);
});

test("an edit goes through a link, and keeps the file's mode", async () => {
  const { home, text } = homeWith({ "mine.yaml": "name: A\n", "agents/.keep": "" });
  chmodSync(join(home, "mine.yaml"), 0o640);
  symlinkSync("../mine.yaml", join(home, "agents/a.yaml"));
  await writeAgentFile(home, "a", "agents/a.yaml", { name: "B" });
  expect(lstatSync(join(home, "agents/a.yaml")).isSymbolicLink()).toBe(true);
  expect([text("mine.yaml"), statSync(join(home, "mine.yaml")).mode & 0o777]).toEqual(["name: B\n", 0o640]);
});

test("deleting takes the definition and an empty folder, never a person's other files", async () => {
  const files = { [PATH]: "{}", "agents/a/run.sh": "", "agents/b/agent.yaml": "{}", "project/agent.yaml": "{}" };
  const { home } = homeWith(files);
  symlinkSync("../project", join(home, "agents/c"));
  for (const id of ["a", "b", "c", "a", "b", "c"]) await deleteAgentFile(home, `agents/${id}/agent.yaml`);
  expect(readdirSync(join(home, "agents"), { recursive: true })).toEqual(["a", "a/run.sh"]);
  expect(existsSync(join(home, "project/agent.yaml"))).toBe(true);
});

test("installing copies a file with its prompts, and replaces only when told", async () => {
  const { home, load, put } = homeWith({ "bot.yaml": "system_prompt: p/role.md # mine", "p/role.md": "Be brief" });
  const install = (replace) => installAgentFile(home, join(home, "bot.yaml"), { replace });
  const installed = async () => (await load()).files.map((file) => ({ ...file, beside: ["p/role.md"] }));
  expect([await install(false)]).toEqual(await installed());
  put("p/role.md", "Be kind");
  await expect(install(false)).rejects.toThrow('"bot" exists');
  expect([await install(true)]).toEqual(await installed());
  expect((await load()).files[0].files).toEqual({ "p/role.md": "Be kind" });
});

test("installing touches neither another agent's file nor its prompts", async () => {
  const { home, load, text } = homeWith({
    ...{ "agents/a/agent.yaml": "id: other", "agents/b.yaml": "{}", "agents/role.md": "Theirs" },
    ...{ "a.yaml": "{}", "b.yaml": "system_prompt: role.md", "role.md": "Mine" },
  });
  await expect(installAgentFile(home, join(home, "a.yaml"), { replace: true })).rejects.toThrow('"other"');
  await installAgentFile(home, join(home, "b.yaml"), { replace: true });
  expect([text("agents/role.md"), (await load()).problems]).toEqual(["Theirs", []]);
});

const pipeline = (command) => JSON.stringify({ steps: [{ type: "script", config: { command } }] });

test("installing brings the files that scripts name, and none from outside the definition's folder", async () => {
  const { home, text } = homeWith({
    "in/job.yaml": pipeline(`echo "$(./a.sh)" | node 'lib/b c.js' --with=d.json ../out /unnamed lib agent.yaml`),
    ...{ "in/a.sh": "", "in/lib/b c.js": "b", "in/d.json": "", "in/unnamed": "", "in/agent.yaml": "", out: "" },
  });
  const { beside } = await installAgentFile(home, join(home, "in/job.yaml"));
  expect([beside.sort(), text("agents/job/lib/b c.js")]).toEqual([["a.sh", "d.json", "lib/b c.js"], "b"]);
});

test("a pipeline that is installed over itself stays with its scripts", async () => {
  const { home } = homeWith({ "agents/job.yaml": pipeline("sh job.sh"), "agents/job.sh": "" });
  const { path } = await installAgentFile(home, join(home, "agents/job.yaml"), { replace: true });
  expect(path).toBe("agents/job.yaml");
});

test("a pipeline is not installed if a file that it names is too large to copy", async () => {
  const { home } = homeWith({ "job.yaml": pipeline("tail big.log"), "big.log": "x".repeat(3e6) });
  await expect(installAgentFile(home, join(home, "job.yaml"))).rejects.toThrow(/big.log .* full path/);
  expect(hasAgentFiles(home)).toBe(false);
});

test("a broken file is not installed", async () => {
  const { home } = homeWith({ "bot.yaml": "aprove: []" });
  await expect(installAgentFile(home, join(home, "bot.yaml"))).rejects.toThrow(/bot.yaml:1: unknown key/);
  expect(hasAgentFiles(home)).toBe(false);
});

test("the orchestrator is an ordinary file, written only if there is none", async () => {
  const { home, load, put } = homeWith();
  await writeOrchestrator(home);
  const spec = {
    tools: ["sdk_builtin", "web_search", "atn_full", "connectors"],
    heartbeat: "4m",
    briefing: true,
    protected: true,
  };
  expect(await load()).toMatchObject({ files: [{ id: "orchestrator", spec }], problems: [] });
  expect([hasAgentFiles(home), hasAgentFile(home, "orchestrator"), hasAgentFile(home, "a")]).toEqual([
    true,
    true,
    false,
  ]);
  put("agents/orchestrator/agent.yaml", "name: Mine");
  await writeOrchestrator(home);
  expect((await load()).files[0].spec).toEqual({ name: "Mine" });
});
