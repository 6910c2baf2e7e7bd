/** Follows a guide as its reader would: in one shell and an empty home, with a loopback model behind the key. */
import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished } from "vitest";
import { MAIN, put, ROOT, until } from "../cli/support.ts";
import { NO_OLLAMA } from "../support/no-ollama.ts";
import { blocksOf, patternOf, read } from "../support/pages.ts";
import { tempFolder } from "../support/world.ts";

/** The last line of a block that goes on running, which the reader gives a terminal of its own. */
const SERVER = /^(atn serve.*?|npm start)( &)?\n$/m;
/** The reader looks again if the daemon has not got there yet. */
const LOOK = /^atn (inbox|approvals)\n$/m;

/** `model` is given the whole request as text, and the results of its calls. It returns text, or one call. */
async function startModel(model) {
  const requests = [];
  const api = new LLMock({ port: 0, host: "127.0.0.1" });
  api.on({ predicate: () => true }, ({ messages }) => {
    const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    const request = { text: JSON.stringify(messages), last: JSON.stringify(messages.at(-1)), results };
    requests.push(request);
    const reply = model(request);
    if (typeof reply === "string") return { content: reply };
    return { toolCalls: [{ name: reply.name, arguments: JSON.stringify(reply.input) }] };
  });
  const url = await api.start();
  onTestFinished(() => api.stop());
  return { url, requests };
}

/** Each block's output goes to a file of its own. */
function startShell(root, env) {
  const [bin, cwd] = [join(root, "bin"), join(root, "checkout")];
  put(join(bin, "atn"), `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n`);
  chmodSync(join(bin, "atn"), 0o755);
  mkdirSync(cwd);
  symlinkSync(join(ROOT, "examples"), join(cwd, "examples"));
  const shell = spawn("bash", [], {
    cwd,
    detached: true,
    env: {
      PATH: `${bin}:${process.env.PATH}`,
      HOME: root,
      NODE_COMPILE_CACHE: join(ROOT, "node_modules/.cache/atn-tests"),
      ...NO_OLLAMA,
      ...env,
    },
  });
  onTestFinished(() => void process.kill(-shell.pid, "SIGKILL"));
  const statuses = createInterface(shell.stdout)[Symbol.asyncIterator]();
  shell.stdin.write("trap 'failed=1' ERR\n");

  let count = 0;
  return function type(code) {
    const log = join(root, `${++count}.log`);
    shell.stdin.write(`failed=0; {\n${code}\n} </dev/null >'${log}' 2>&1; echo $failed\n`);
    return { failed: statuses.next().then(({ value }) => value !== "0"), output: () => read(log) };
  };
}

export async function reader(model, env = {}) {
  const root = tempFolder();
  const api = await startModel(model);
  const type = startShell(root, { ANTHROPIC_BASE_URL: api.url, ...env });
  let port: string;

  /** A test's servers are on free ports of loopback, so it must replace every other address. */
  function onLoopback(code, replace) {
    const all = { "API_KEY=…": "API_KEY=a-dummy-key", "atn serve\n": "atn serve --port 0\n", ...replace };
    const typed = Object.entries<string>(all).reduce((text, [from, to]) => text.replaceAll(from, to), code);
    const untouched = Object.keys(replace).reduce((text, from) => text.replaceAll(from, ""), code);
    expect(untouched).not.toMatch(/https?:\/\//);
    return typed.replace(/localhost:\d+/g, `127.0.0.1:${port}`).replace(SERVER, "$1 &\n");
  }

  async function run({ code, prints = "", place }, meanwhile) {
    const { failed, output } = type(code);
    await meanwhile?.(output);
    const hasFailed = await failed;
    expect(output(), place).toMatch(patternOf(prints));
    expect(hasFailed, `${place}\n${output()}`).toBe(prints.includes("failed"));
    if (SERVER.test(code)) port = await until(() => /http:\/\/127\.0\.0\.1:(\d+)/.exec(output())[1]);
    if (code.startsWith("kill")) await type("wait").failed;
  }

  /**
   * `replace` maps a block's text to what is typed instead. `meanwhile` and `after` map a block's text
   * to what the reader does away from the terminal, while that block runs or once it has.
   */
  async function follow(guide, { replace = {}, meanwhile = {}, after = {} } = {}) {
    const page = `docs/guides/${guide}.md`;
    for (const text of Object.keys({ ...replace, ...meanwhile, ...after })) expect(read(page)).toContain(text);
    for (const block of blocksOf(page)) {
      if (block.saveAs) put(join(root, block.saveAs), block.code);
      if (block.language !== "sh") continue;
      const find = (actions) => actions[Object.keys(actions).find((text) => block.code.includes(text))];
      const step = () => run({ ...block, code: onLoopback(block.code, replace) }, find(meanwhile));
      await (LOOK.test(block.code) ? until(step) : step());
      await find(after)?.();
    }
  }
  return { ...api, root, follow };
}
