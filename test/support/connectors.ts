import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createConnectors } from "../../src/connectors/connectors.ts";
import { createSecrets } from "../../src/core/secrets.ts";
import { manualClock } from "./clock.ts";
import { workbench } from "./workbench.ts";

export const fixture = (name: string) => join(import.meta.dirname, "../fixtures/connectors", name);
export const official = (name: string) =>
  join(import.meta.dirname, "../../node_modules/@modelcontextprotocol", name, "dist/index.js");
export const node = (...args: string[]) => ({ command: process.execPath, args });
export const unruly = (tools: object[] = []) => node(fixture("unruly.mjs"), JSON.stringify(tools));

/** Connectors in a new home, on a clock that only `advance` moves, for the length of a test. */
export function connect(entries, env = {}) {
  const { home, context } = workbench();
  const clock = manualClock();
  function advance(ms: number) {
    const end = clock.now() + ms;
    while (clock.step(end));
    clock.skip(end - clock.now());
  }

  const secrets = createSecrets();
  const connectors = createConnectors({ entries, home, secrets, env: { PATH: process.env.PATH, ...env }, clock });
  onTestFinished(() => connectors.close());
  const tools = (id = "a") => connectors.tools(id, context.signal);
  const tool = async (name: string, id = "a") => (await tools(id)).find((one) => one.name === `mcp_${id}_${name}`)!;
  const call = async (name: string, input = {}, { id = "a", signal = context.signal } = {}) =>
    (await tool(name, id)).run(input, { ...context, signal });
  const text = async (...given: Parameters<typeof call>) => (await call(...given)).text;
  const at = (name: string) => join(home, "connectors/a", name);
  /** The lines of a file in the folder of the connector `a`. */
  const noted = (name: string) => (existsSync(at(name)) ? readFileSync(at(name), "utf8").trim().split("\n") : []);
  return { connectors, home, context, secrets, timers: clock.timers, advance, tools, tool, call, text, at, noted };
}
