import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { fixture } from "../support/connectors.ts";
import { put, setUp } from "./support.ts";

it("prints and accepts without a terminal, and a running daemon takes that up", async () => {
  const { atn, text, serve, dir } = setUp({ agents: { boss: { tools: ["connectors"] } } });
  put(join(dir, "server.mjs"), readFileSync(fixture("echo-env.mjs"), "utf8"));
  put(join(dir, ".mcp.json"), { mcpServers: { s: { command: process.execPath, args: ["server.mjs"] } } });
  const { daemon } = await serve();
  expect((await atn("run", "boss", "Go.")).stderr).toContain("is not trusted, so its connectors stay off");
  expect(await text("trust")).toMatch(/files +server\.mjs\n.*Trusted\./s);
  expect(existsSync(join(dir, "started"))).toBe(false);
  expect(await text("tools")).toContain("mcp_s_env");
  await daemon.kill("SIGTERM");
});
