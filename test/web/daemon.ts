/** A real daemon on a scripted model, and a real Chromium to look at its page. */

import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { parseConfig } from "../../src/definitions/config.ts";
import { openSession } from "../../src/host/session.ts";
import { resultOf } from "../../src/runtime/client.ts";
import { NO_OLLAMA } from "../support/no-ollama.ts";
import { roleModel } from "../support/script.ts";

const ROOT = join(import.meta.dirname, "..", "..");

/** In a scripted reply, the place where its stream halts until `flow` is called. */
export const PAUSE = "⏸";

function buildIfStale() {
  const changed = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (globSync(["web/**", "src/core/*"], { cwd: ROOT }).every((path) => changed(path) < changed("dist/web/index.html")))
    return;
  const env = { ...process.env, NODE_ENV: "production" };
  execFileSync(process.execPath, ["node_modules/vite/bin/vite.js", "build", "web"], { cwd: ROOT, env });
}

export function launch() {
  buildIfStale();
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  // A page under any name but localhost is as insecure to the browser as one on a LAN.
  return chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP atn.test 127.0.0.1", "--no-proxy-server"],
  });
}

function halting(model, halted: () => Promise<unknown>) {
  async function* parts(stream) {
    for await (const part of stream) {
      if (part.type !== "text-delta") yield part;
      else {
        for (const [index, delta] of part.delta.split(PAUSE).entries()) {
          if (index) await halted();
          yield { ...part, delta };
        }
      }
    }
  }
  const doStream = async (options) => ({ stream: ReadableStream.from(parts((await model.doStream(options)).stream)) });
  return { ...model, doStream };
}

export async function startDaemon({
  agents = {},
  roles = {},
  files = {},
  config = {},
  keyless,
  clock,
  variables,
  hasConfigFile,
  spareModel,
}: any = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "atn-web-")));
  const [home, dir] = [join(root, "home"), join(root, "work")];
  for (const folder of [join(home, "agents"), dir]) mkdirSync(folder, { recursive: true });
  for (const [id, spec] of Object.entries<object>(agents)) {
    writeFileSync(join(home, "agents", `${id}.yaml`), JSON.stringify({ workspace: dir, ...spec }));
  }
  for (const [name, text] of Object.entries<string>(files)) writeFileSync(join(dir, name), text);

  const model = roleModel(roles);
  const env = { PATH: process.env.PATH, HOME: join(root, "user"), ...NO_OLLAMA, ...variables };
  const traits = { context_window: 100_000_000, prices: { input: 3, output: 15 } };
  const providers = { defaults: { provider: "main", agent: "boss" }, providers: { main: traits, spare: traits } };
  const whole = { sandbox: false, ...(!keyless && providers), ...config };
  const configure = (more = {}) => writeFileSync(join(home, "config.yaml"), JSON.stringify({ ...whole, ...more }));
  if (hasConfigFile) configure();
  const settings = hasConfigFile ? undefined : parseConfig(whole, env);
  let halt = Promise.withResolvers<void>();
  const modelOf = (name) => halting(model.as(name), () => halt.promise);
  const models = keyless ? undefined : { main: modelOf("main"), spare: { ...modelOf("spare"), ...spareModel } };

  const d: any = {
    ...{ home, dir, model, configure, port: 0 },
    call: (name, input = {}) => d.session.call(name, input),
    start: (agent_id, message = "Begin.", more = {}) => d.call("start_run", { agent_id, message, ...more }),
    run: async (...args) => resultOf(d.session, await d.start(...args)),
    flow() {
      halt.resolve();
      halt = Promise.withResolvers();
    },
    /** Again on the same port, unless given another. */
    async open(port = d.port) {
      d.session = await openSession({
        home,
        env,
        mode: "daemon",
        address: { port },
        runtime: { models, settings, clock },
      });
      d.url = new URL(d.session.address.url).origin;
      d.port ||= Number(new URL(d.url).port);
      d.link = `${d.url}/#token=${d.session.address.token}`;
    },
    stop: () => d.session.close(),
    async close() {
      d.flow();
      await d.stop();
      rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  await d.open();
  return d;
}
