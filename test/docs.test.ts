import { spawn } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { LLMock } from "@copilotkit/aimock";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { type CommandEntry, GROUPS } from "../src/cli/commands.ts";
import { Config } from "../src/core/config.ts";
import { Fields } from "../src/core/definition.ts";
import { readConfig } from "../src/definitions/config.ts";
import { readSuite } from "../src/eval/suite.ts";
import { parseScript } from "../src/testing/script-file.ts";
import { MAIN, put, ROOT, setUp, until, watchProcess } from "./cli/support.ts";
import { homeWith } from "./definitions/home.ts";
import { projectWith, TSC } from "./examples/package.ts";
import { NO_OLLAMA } from "./support/no-ollama.ts";

const PAGES = globSync(["*.md", "docs/**/*.md", "examples/README.md", "examples/*/README.md"], { cwd: ROOT }).sort();
const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;

const read = (page) => readFileSync(resolve(ROOT, page), "utf8");
const proseOf = (page) => read(page).replace(FENCE, "");
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

/** A page's code blocks. A `text` block straight after one is what that one prints. */
function blocksOf(page) {
  const source = read(page);
  return [...source.matchAll(FENCE)].map(({ 0: whole, 2: language, 3: code, index }) => ({
    ...{ language, code, place: `${page}:${source.slice(0, index).split("\n").length}` },
    prints: /^\s*```text\n(.*?)\n```/s.exec(source.slice(index + whole.length))?.[1],
  }));
}

/** What matches output that holds these lines. `…` stands for anything, and counts of tokens may differ. */
function patternOf(prints) {
  const escaped = prints.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(
    escaped
      .replace(/\d+\\\.\dk/g, "\\S+")
      .replace(/\s*…\s*/g, ".*")
      .replace(/\s+/g, "\\s+"),
    "s",
  );
}

describe("YAML in the docs", () => {
  const blocks = PAGES.flatMap(blocksOf).filter(({ language }) => language === "yaml");

  it.each(blocks)("is valid at $place", async ({ code }) => {
    const data = parse(code, { merge: true });
    const known = ({ shape }) => Object.keys(data).filter((key) => key in shape).length;
    if (Array.isArray(data)) {
      expect(() => parseScript(code, "replies.yaml")).not.toThrow();
    } else if (data.tasks) {
      expect(readSuite(join(homeWith({ "suite.yaml": code }).home, "suite.yaml")).warnings).toEqual([]);
    } else if (known(Config) > known(Fields)) {
      expect((await readConfig(homeWith({ "config.yaml": code }).home, {})).warnings).toEqual([]);
    } else {
      expect((await homeWith({ "agents/a.yaml": code }).load(() => false)).problems).toEqual([]);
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

  it("type-check in docs/library.md", async () => {
    const options = ["--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
    const files = programsOf("docs/library.md").map(save);
    expect(await node(TSC, ...options, ...files)).toMatchObject({ code: 0, stdout: "" });
  });
});

describe("the tutorial", () => {
  /** One bash, as a reader has one terminal. Each block's output goes to a file of its own. */
  function terminal(more) {
    const { root, dir, env } = setUp();
    const shell = spawn("bash", [], { cwd: dir, env: { ...env, ...more }, detached: true });
    onTestFinished(() => void process.kill(-shell.pid, "SIGKILL"));
    const statuses = createInterface(shell.stdout)[Symbol.asyncIterator]();
    shell.stdin.write(`atn() { '${process.execPath}' '${MAIN}' "$@"; }; trap 'failed=1' ERR\n`);
    let count = 0;
    async function type(code) {
      const log = join(root, `${++count}.log`);
      shell.stdin.write(`failed=0; {\n${code}\n} </dev/null >'${log}' 2>&1; echo $failed\n`);
      const failed = (await statuses.next()).value !== "0";
      return { failed, output: () => read(log) };
    }
    return { root, type };
  }

  it("does what it says, from the demo to a model's API", async () => {
    const api = new LLMock({ port: 0, host: "127.0.0.1" });
    api.on({ predicate: () => true }, { content: "A quiet week." });
    const ANTHROPIC_BASE_URL = await api.start();
    onTestFinished(() => api.stop());
    const { root, type } = terminal({ ANTHROPIC_BASE_URL });

    const [install, ...blocks] = blocksOf("docs/tutorial.md");
    expect(install.code).toBe("npm ci\nnpm link\n");
    for (const { language, code, prints = "", place } of blocks) {
      if (language === "yaml") put(join(root, /^# ~\/(\S+)/.exec(code)[1]), code);
      if (language !== "sh") continue;
      async function step() {
        const { failed, output } = await type(code.replace("API_KEY=…", "API_KEY=a-dummy-key"));
        expect(output(), place).toMatch(patternOf(prints));
        expect(failed, `${place}\n${output()}`).toBe(prints.includes("failed"));
        if (code.endsWith("&\n")) await until(() => expect(output()).toContain("serving"));
        if (code.startsWith("kill")) await type("wait");
      }
      // A reader looks again if the daemon has not got there yet.
      await (/^atn (inbox|approvals)\n$/.test(code) ? until(step) : step());
    }
    expect((await type("atn output editor")).output()).toBe("A quiet week.\n");
  }, 300_000);
});
