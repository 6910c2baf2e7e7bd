/** A real runtime in a fresh home, on a scripted model that plays the `[[role]]` named in an agent's system text. */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { expect, inject, onTestFinished, vi } from "vitest";
import { parseConfig } from "../../src/definitions/config.ts";
import { resultOf } from "../../src/runtime/client.ts";
import { openRuntime } from "../../src/runtime/runtime.ts";
import { backendFor } from "./backend.ts";
import { roleModel } from "./script.ts";

export * from "./script.ts";

export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "atn-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
}

const isUsingFiles = () => process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq)/.test(name));

export async function world({ agents = {}, roles = {}, config = {}, provider = {}, env = {}, ...options }: any = {}) {
  const root = tempFolder();
  const [home, dir] = [join(root, "home"), join(root, "work")];
  for (const folder of [home, dir]) mkdirSync(folder);
  const model = roleModel(roles);
  const backends = await backendFor(home, inject("postgres"), { hasOwnClock: Boolean(options.clock) });
  const traits = { context_window: 200_000, prices: { input: 1, output: 2 }, ...provider };
  const faults = [];

  const w: any = {
    ...{ root, home, dir, model, faults },
    define: (id, definition) => put(join(home, "agents", id, "agent.yaml"), definition),
    write: (path, content) => put(resolve(dir, path), content),
    read: (path) => (existsSync(resolve(dir, path)) ? readFileSync(resolve(dir, path), "utf8") : ""),
    call: (name, input = {}, more?) => w.atn.call(name, input, more),
    start: (agent_id, message = "Begin.", more = {}) => w.call("start_run", { agent_id, message, cwd: dir, ...more }),
    result: (started) => resultOf(w.atn, started),
    run: async (...args) => w.result(await w.start(...args)),
    send: (agent_id, content, more = {}) => w.call("send_message", { agent_id, content, cwd: dir, ...more }),
    history: (agent_id) => w.call("get_history", { agent_id, limit: 1000 }),
    statuses: async () => Object.fromEntries((await w.call("list_agents")).map(({ id, status }) => [id, status])),
    log: async (type = "") =>
      (await w.call("list_events", { after: 0, limit: 1000 })).filter((e) => e.type.startsWith(type)),
    idle: () => w.engine.idle(),

    /** Resolves to the first truthy value of `test`, which is tried again whenever anything has happened. */
    async until(test) {
      for (;;) {
        const value = await test();
        if (value) return value;
        await w.call("get_status");
      }
    },

    /**
     * Resolves once the store has been left alone for a few turns of the event loop, and no wake, file or module is on
     * its way. It does not see other processes, threads or sockets: wait for what those cause with `until`.
     */
    async quiet() {
      const state = () => `${model.requests.length} ${w.backend.commits}`;
      for (let calm = 0, last; calm < 4; await nextTick()) {
        await w.backend.pass();
        const hasWakes = await w.backend.hasWakes?.();
        // This takes a millisecond, so it is left to the last turn, and left out if no work was done to load a module.
        if (calm === 3 && state() !== w.backend.quietAt) await vi.dynamicImportSettled();
        const now = state();
        calm = now === last && !w.backend.busy && !hasWakes && !isUsingFiles() ? calm + 1 : 0;
        last = now;
        if (calm === 4) w.backend.quietAt = now;
      }
    },
    advance: (ms) => options.clock.advance(ms, w.quiet),

    async open({ host = true, ...more }: any = {}) {
      const { daemon = true, canAsk = true, clock, tools } = { ...options, ...more };
      const environment = { PATH: process.env.PATH, HOME: join(root, "user"), ...env };
      const base = { defaults: { provider: "main" }, providers: { main: traits, spare: traits }, sandbox: false };
      w.backend = await backends.open();
      w.atn = await openRuntime({
        ...{ home, env: environment, clock, tools, backend: w.backend },
        settings: parseConfig({ ...base, ...config, ...more.config }, environment),
        models: { main: model.as("main"), spare: model.as("spare") },
      });
      if (host) w.engine = await w.atn.host({ daemon, canAsk: () => canAsk, onFault: (error) => faults.push(error) });
    },
    /** Stops as on SIGTERM, and starts again. */
    async restart(more?) {
      await w.atn.close();
      await w.open(more);
    },
    /** Stops as on `kill -9`: nothing more is committed. */
    async crash(more?) {
      w.backend.cut();
      await w.restart(more);
      faults.length = 0;
    },
  };

  onTestFinished(async () => {
    await w.atn?.close();
    await backends.drop();
    expect([...model.faults, ...faults]).toEqual([]);
  });
  for (const [id, definition] of Object.entries(agents)) w.define(id, definition);
  await w.open({ host: options.host });
  return w;
}
