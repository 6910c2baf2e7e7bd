import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { createSecrets } from "../../src/core/secrets.ts";
import { createSandbox } from "../../src/sandbox/sandbox.ts";
import { builtinTools } from "../../src/tools/builtin.ts";
import type { ToolContext } from "../../src/tools/tool.ts";

/** One pixel. */
export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** An unconfined workspace that holds `files`, with a home beside it, for the length of a test. */
export function workbench(files: Record<string, string | Buffer> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "atn-tools-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const [root, home] = [join(folder, "work"), join(folder, "home")];
  const homes = { home, userHome: join(folder, "user") };
  const at = (path: string) => join(root, path);
  const write = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  };
  mkdirSync(root);
  for (const [path, content] of Object.entries(files)) write(path, content);

  const sandbox = createSandbox({ enabled: false, home, env: { PATH: process.env.PATH }, secrets: createSecrets() });
  const workspace = sandbox.open({ agentId: "tester", root, within: [], readOnly: false, network: [] });
  const { signal } = new AbortController();
  const context: ToolContext = {
    agentId: "tester",
    executionId: "1",
    signal,
    workspace,
    maxChars: 30_000,
    restore: (text) => text,
  };
  const run = (name: string, input: unknown, changes: Partial<ToolContext> = {}) =>
    builtinTools(homes)
      .find((tool) => tool.name === name)!
      .run(input, { ...context, ...changes });
  const text = async (...call: Parameters<typeof run>) => (await run(...call)).text;
  const read = (path: string, encoding: BufferEncoding = "utf8") => readFileSync(at(path), encoding);
  return { root, home, homes, workspace, context, at, write, read, run, text };
}

/** Serves on loopback for the length of a test, and returns the address. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  onTestFinished(() => server.close().closeAllConnections());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Whether a process runs. One that has ended but was never reaped does not. */
export function isAlive(pid: number | string): boolean {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${Number(pid)}/stat`, "utf8"));
  } catch {
    return false;
  }
}
