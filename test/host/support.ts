import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished, vi } from "vitest";
import { openSession } from "../../src/host/session.ts";
import { NO_OLLAMA } from "../support/no-ollama.ts";
import { put, script, tempFolder } from "../support/world.ts";

export const COMMAND = join(import.meta.dirname, "command.ts");
export const until = (test) => vi.waitUntil(test, { timeout: 40_000, interval: 20 });

/** A fresh home, with sessions in this process and commands in others. `slow` works until `finish` is called. */
export function homeWith(agents = {}) {
  const root = tempFolder();
  const home = join(root, "home");
  const env = { PATH: process.env.PATH, HOME: join(root, "user"), ATN_HOME: home, ...NO_OLLAMA };
  const notices = [];
  const read = (path) => (existsSync(join(home, path)) ? readFileSync(join(home, path), "utf8") : "");

  const h = {
    ...{ root, home, env, notices, read },
    write: (path, content) => put(join(home, path), content),
    define: (id, definition) => h.write(`agents/${id}.yaml`, definition),
    daemonFile: () => JSON.parse(read("daemon.json")),
    slow: { steps: [script(`echo begun >> ${home}/begun; until [ -e ${home}/finish ]; do sleep 0.05; done; echo ok`)] },
    finish: () => h.write("finish", ""),

    async open(mode, more = {}) {
      const onNotice = (text) => notices.push(text);
      const session = await openSession({ home, env, mode, address: { port: 0 }, onNotice, ...more });
      onTestFinished(() => session.close());
      return session;
    },

    /** `said` is the first line that it prints. */
    start(...args) {
      const child = spawn(process.execPath, ["--no-warnings", COMMAND, ...args], {
        env,
        stdio: ["ignore", "pipe", "inherit"],
      });
      const exited = once(child, "close").then(([code]) => code);
      const line = once(createInterface(child.stdout), "line").then(([text]) => JSON.parse(text));
      const kill = (signal) => child.kill(signal) && exited;
      onTestFinished(async () => void (await kill("SIGKILL")));
      return { child, exited, kill, said: Promise.race([line, exited.then((code) => ({ code }))]) };
    },
  };
  for (const [id, definition] of Object.entries(agents)) h.define(id, definition);
  return h;
}
