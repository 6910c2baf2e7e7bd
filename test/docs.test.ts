import { spawn } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { type CommandEntry, GROUPS } from "../src/cli/commands.ts";
import { Config } from "../src/core/config.ts";
import { Fields } from "../src/core/definition.ts";
import { readConfig } from "../src/definitions/config.ts";
import { readSuite } from "../src/eval/suite.ts";
import { parseScript } from "../src/testing/script-file.ts";
import { put, ROOT, watchProcess } from "./cli/support.ts";
import { homeWith } from "./definitions/home.ts";
import { projectWith, TSC } from "./examples/package.ts";
import { NO_OLLAMA } from "./support/no-ollama.ts";
import { blocksOf, patternOf, proseOf, read } from "./support/pages.ts";

const PAGES = globSync(["*.md", "docs/**/*.md", "examples/README.md", "examples/*/README.md"], { cwd: ROOT }).sort();

const found = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

describe("quotations in the docs", () => {
  it.each(PAGES.flatMap(blocksOf).filter(({ quotes }) => quotes))("match their file at $place", ({ code, quotes }) => {
    expect(read(quotes)).toMatch(patternOf(code.slice(code.indexOf("\n"))));
  });
});

describe("YAML in the docs", () => {
  const blocks = PAGES.flatMap(blocksOf).filter(({ language, quotes }) => language === "yaml" && !quotes);

  it.each(blocks)("is valid at $place", async ({ code, place }) => {
    const data = parse(code, { merge: true });
    const known = ({ shape }) => Object.keys(data).filter((key) => key in shape).length;
    if (Array.isArray(data)) {
      expect(() => parseScript(code, "replies.yaml")).not.toThrow();
    } else if (data.tasks) {
      expect(readSuite(join(homeWith({ "suite.yaml": code }).home, "suite.yaml")).warnings).toEqual([]);
    } else if (known(Config) > known(Fields)) {
      expect((await readConfig(homeWith({ "config.yaml": code }).home, {})).warnings).toEqual([]);
    } else {
      const scripts = blocksOf(place.split(":")[0]).filter(({ saveAs }) => saveAs?.endsWith(".js"));
      const beside = Object.fromEntries(scripts.map(({ saveAs, code }) => [`agents/${basename(saveAs)}`, code]));
      expect((await homeWith({ ...beside, "agents/a.yaml": code }).load(() => false)).problems).toEqual([]);
    }
  });
});

describe("command lines in the docs", () => {
  /** The words after each `atn` that stands where a command does. */
  function commandsIn(page): string[][] {
    const blocks = blocksOf(page).filter(({ language }) => /^(sh|bash|console)$/.test(language));
    const lines = [...blocks.flatMap(({ code }) => code.split("\n")), ...found(proseOf(page), /`([^`\n]+)`/g)];
    const bare = lines.map((line) => line.replace(/'[^']*'|"(?!\$\()[^"]*"/g, "TEXT").replace(/(^|\s)#.*/, ""));
    const command = /(?:^|[|;&($]|\s--|\w=\S+|\bnode)\s*(?:atn|\S*bin\/atn\.js|npm run atn --) ([^|;&)>]+)/g;
    return bare.flatMap((line) => found(line, command)).map((rest) => rest.match(/[^\s[\],]+/g) ?? []);
  }

  function isReal(words: string[], among: CommandEntry[] = Object.values(GROUPS).flat()): boolean {
    const [name, ...rest] = words.filter((word) => !/^(--json|--help|-h|--version|-V|help|…)$/.test(word));
    if (!name || /^[A-Z]+$/.test(name)) return true;
    const entry = among.find(({ usage }) => usage.split(" ")[0] === name);
    if (!entry || entry.commands) return Boolean(entry) && isReal(rest, entry.commands);
    const flags = (entry.options ?? []).flatMap(([flags]) => flags.split(/,? /));
    return rest.every((word) => !/^--?\w/.test(word) || flags.includes(word.split("=")[0]));
  }

  it.each(PAGES)("name real commands and options in %s", (page) => {
    expect(commandsIn(page).filter((words) => !isReal(words))).toEqual([]);
  });

  it("would be caught if they were wrong", () => {
    const page = "`atn stop a`\n\n```sh\nA=1 atn run a --fast\natn agents --json | atn connectors drop a\n```\n";
    const commands = commandsIn(join(homeWith({ "page.md": page }).home, "page.md"));
    expect(commands.map((words) => isReal(words))).toEqual([false, true, false, false]);
  });

  it.each(PAGES)("never install ATN by its name in %s", (page) => {
    expect(read(page)).not.toMatch(/\b(npm (i|install|add)( -\S+)*|npx) atn\b/);
  });
});

describe("links in the docs", () => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-");

  it.each(PAGES)("lead somewhere from %s", (page) => {
    const links = found(proseOf(page), /(?:\]\(|\b(?:src|href|srcset)=")(?!\w+:)([^)"\s]+)/g);
    const broken = links.filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? resolve(ROOT, dirname(page), path) : join(ROOT, page);
      if (!existsSync(target)) return true;
      return (
        anchor &&
        target.endsWith(".md") &&
        !found(proseOf(target), /^#+ (.*)/gm)
          .map(slug)
          .includes(anchor)
      );
    });
    expect(broken).toEqual([]);
  });
});

describe("programs in the docs", () => {
  const project = projectWith("zod", "@types");
  const node = (...args) =>
    watchProcess(spawn(process.execPath, args, { cwd: project, env: { PATH: process.env.PATH, ...NO_OLLAMA } }));
  const programsOf = (page) =>
    blocksOf(page).filter(({ language, code }) => language === "ts" && /^import /.test(code));
  function save({ place, code }) {
    const file = `${place.replace(/\W/g, "-")}.ts`;
    put(join(project, "package.json"), { name: "mine", type: "module" });
    put(join(project, file), code);
    return file;
  }

  it.each(["docs/library.md", "docs/testing.md"].flatMap(programsOf))("run at $place", async (program) => {
    const stdout = expect.stringMatching(patternOf(program.prints ?? ""));
    expect(await node(save(program))).toMatchObject({ code: 0, stdout });
  });

  it("type-check in the README and docs/library.md", async () => {
    const options = ["--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
    const files = ["README.md", "docs/library.md"].flatMap(programsOf).map(save);
    expect(await node(TSC, ...options, ...files)).toMatchObject({ code: 0, stdout: "" });
  });
});
