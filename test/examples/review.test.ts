import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { fail } from "../support/script.ts";
import { put, tempFolder } from "../support/world.ts";
import { projectWith, TSC } from "./package.ts";
import { ROOT, serveExample } from "./support.ts";

function model({ heard }) {
  if (heard.includes("Merge these")) return /\[\{.*\}\]/.exec(heard)[0];
  if (heard.includes("Another reviewer"))
    return JSON.stringify({ is_real: heard.includes("REAL"), reason: "Read it." });
  if (heard.includes("Review broken.js")) return fail(404);
  const findings = heard.includes("Review a é.js") ? ["REAL", "imagined"] : [];
  return JSON.stringify({ findings: findings.map((problem, index) => ({ line: index + 1, problem })) });
}

it("the review example reports only findings that a second agent confirms, and the files that it missed", async () => {
  const repository = tempFolder();
  for (const name of ["a é.js", "clock.js", "broken.js", "package-lock.json"]) put(join(repository, name), "code");
  for (const args of [["init"], ["add", "."]]) execFileSync("git", args, { cwd: repository, stdio: "ignore" });
  const atn = await serveExample("review", model);

  const { text } = (await atn.run("reviewer", undefined, repository)).output;
  expect(text).toMatch(/a é\.js:1.*REAL.*broken\.js was not reviewed/s);
  expect(text).not.toContain("imagined");
  expect(atn.model.requests).toHaveLength(3 + 2 + 1);
  expect(atn.model.requests.flatMap(({ tools }) => tools).filter((name) => /bash|write|edit/.test(name))).toEqual([]);
});

const project = projectWith();

it("the shipped types fit the example's script, and catch a mistake", () => {
  function check(source) {
    put(
      join(project, "script.js"),
      `/// <reference types="atn/workflow" />\nexport async function run() {\n${source}\n}`,
    );
    const options =
      "--noEmit --allowJs --checkJs --noImplicitAny false --useUnknownInCatchVariables false --lib esnext";
    execFileSync(process.execPath, [TSC, ...options.split(" "), "--module", "nodenext", "script.js"], {
      cwd: project,
      stdio: ["ignore", 2, 2],
    });
  }
  check(readFileSync(join(ROOT, "examples/review/agents/reviewer/review.js"), "utf8"));
  expect(() => check("(await agent('Go.')).bugs")).toThrow();
});
