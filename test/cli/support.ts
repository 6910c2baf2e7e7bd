import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { NO_OLLAMA } from "../support/no-ollama.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const MAIN = join(ROOT, "src/cli/main.ts");

export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 40_000, interval: 50 });
/** For a check that presses keys. A busy process needs time to show that it took them, or it gets them twice. */
export const untilTaken = (press: () => void) => vi.waitFor(press, { timeout: 40_000, interval: 1000 });

export const call = (name: string, input: object) => ({ calls: [{ name, input }] });
export const script = (command: string) => ({ steps: [{ type: "script", config: { command } }] });

/** A command that says that it has begun, and goes on when the file `go` is in the same folder. */
export const gated = (dir: string) =>
  `touch '${dir}/begun'; for i in $(seq 1200); do [ -e '${dir}/go' ] && break; sleep 0.05; done; echo through`;

export function put(path: string, content: unknown): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

export function watchProcess(child: ChildProcess) {
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text) => (seen[name] += text));
  }
  const ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((done) =>
    child.on("close", (code) => done({ ...seen, code })),
  );
  onTestFinished(() => {
    child.kill("SIGKILL");
  });
  const kill = (signal: NodeJS.Signals) => child.kill(signal) && ended;
  return Object.assign(ended, { child, seen, kill: kill as (signal: NodeJS.Signals) => typeof ended });
}

interface Setting {
  agents?: Record<string, unknown> | ((dir: string) => Record<string, unknown>);
  replies?: unknown[] | ((dir: string) => unknown[]);
  config?: object;
}

/** A home of its own, a folder to work in, and the real command on a scripted provider. */
export function setUp({ agents = {}, replies = ["Done."], config }: Setting = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "atn-cli-")));
  const [home, dir] = [join(root, "home"), join(root, "work")];
  for (const folder of [home, dir]) mkdirSync(folder, { mode: 0o700 });
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

  const providers = { play: { type: "scripted", file: "replies.yaml" } };
  put(join(home, "config.yaml"), { defaults: { provider: "play" }, providers, sandbox: false, ...config });
  put(join(home, "replies.yaml"), typeof replies === "function" ? replies(dir) : replies);
  for (const [id, definition] of Object.entries(typeof agents === "function" ? agents(dir) : agents)) {
    put(join(home, "agents", `${id}.yaml`), definition);
  }

  const env: NodeJS.ProcessEnv = {
    ...{ PATH: process.env.PATH, HOME: root, ATN_HOME: home },
    ...NO_OLLAMA,
    // So that each process need not strip the types of all the source again.
    NODE_COMPILE_CACHE: join(ROOT, "node_modules/.cache/atn-tests"),
  };
  const atn = (...args: string[]) => watchProcess(spawn(process.execPath, [MAIN, ...args], { cwd: dir, env }));

  return {
    ...{ root, home, dir, env, atn },
    piped(input: string, ...args: string[]) {
      const started = atn(...args);
      started.child.stdin?.end(input);
      return started;
    },
    async json(...args: string[]) {
      const { code, stdout, stderr } = await atn(...args, "--json");
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    },
    async text(...args: string[]) {
      const { code, stdout, stderr } = await atn(...args);
      expect(code, stderr).toBe(0);
      return stdout;
    },
    /** Wrapped, as awaiting the process itself would wait for its end. */
    async serve() {
      const daemon = atn("serve", "--port", "0");
      await until(() => expect(daemon.seen.stdout).toContain("serving"));
      return { ...JSON.parse(readFileSync(join(home, "daemon.json"), "utf8")), daemon };
    },
    /** Sets the clock of later commands to noon in UTC, so that no daily or monthly budget renews between them. */
    setClockToNoon() {
      const shift = new Date().setUTCHours(12, 0, 0, 0) - Date.now();
      put(join(root, "noon.cjs"), `const { now } = Date; Date.now = () => now() + ${shift};`);
      env.NODE_OPTIONS = `--require "${join(root, "noon.cjs")}"`;
    },
    begun: () => until(() => readFileSync(join(dir, "begun"))),
    go: () => put(join(dir, "go"), ""),
  };
}
