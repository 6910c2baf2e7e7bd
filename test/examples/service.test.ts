import { spawn } from "node:child_process";
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { MAIN, put, ROOT, until, watchProcess } from "../cli/support.ts";
import { reader } from "../guides/reader.ts";
import { NO_OLLAMA } from "../support/no-ollama.ts";
import { tool } from "../support/script.ts";
import { projectWith, TSC } from "./package.ts";

describe("the service example", () => {
  const project = projectWith("zod", "hono", "@hono", "@types");
  const env = { PATH: process.env.PATH, HOME: project, PORT: "0", ATN_HOME: ".atn", ...NO_OLLAMA };
  const node = (...args) => watchProcess(spawn(process.execPath, args, { cwd: project, env }));
  const filter = (path) => !["node_modules", ".atn"].includes(basename(path));
  beforeAll(() => cpSync(join(ROOT, "examples/service"), project, { recursive: true, filter }));

  it("type-checks against the built declarations, which infer the types of tools and operations", async () => {
    put(
      join(project, "inference.ts"),
      `import { createAtn, defineTool } from "atn";
      import { z } from "zod";
      const input = z.object({ count: z.number() });
      defineTool({ name: "a", description: "", input, run: ({ count }) => count.toFixed() });
      // @ts-expect-error
      defineTool({ name: "a", description: "", input, run: ({ count }) => count.trim() });
      // @ts-expect-error
      const atn = await createAtn({ agents: [{ id: "a", aprove: [] }] });
      // @ts-expect-error
      await atn.killAgent({ id: "a" });
      // @ts-expect-error
      (await atn.run("a")).usage.total_tokens.trim();
      (await atn.run("a")).output?.text?.trim();`,
    );
    expect(await node(TSC)).toMatchObject({ stdout: "", code: 0 });
  });

  it("passes its own tests", async () => {
    expect(await node("--test", "--test-reporter=tap")).toMatchObject({
      stdout: expect.stringMatching(/# pass [1-9]/),
      code: 0,
    });
  });

  it("keeps a ticket through kill -9, and takes its approval from the command line", async () => {
    const refund = { name: "refund", input: { order: "18", dollars: 400, reason: "Broken" } };
    put(join(project, ".atn/config.yaml"), { providers: { offline: { type: "scripted", file: "replies.yaml" } } });
    put(join(project, ".atn/replies.yaml"), [{ calls: [refund] }, "Your money is on its way."]);
    async function start() {
      const service = node("main.ts");
      const url = await until(() => /http:\S+/.exec(service.seen.stdout)[0]);
      return { service, url };
    }

    const first = await start();
    const posted = await fetch(`${first.url}/tickets`, { method: "POST", body: "Order 18 arrived broken." });
    const { ticket } = await posted.json();
    await until(async () => expect((await node(MAIN, "approvals")).stdout).toContain("refund"));
    await first.service.kill("SIGKILL");

    const { service, url } = await start();
    expect(await node(MAIN, "approve", "1")).toMatchObject({ code: 0 });
    await until(async () => {
      const answer = await (await fetch(`${url}/tickets/${ticket}`)).json();
      expect(answer).toEqual({ status: "completed", reply: "Your money is on its way." });
    });
    expect((await node(MAIN, "transcript", "support")).stdout).toContain("Refunded $400.");
    expect((await fetch(`${url}/tickets/support@9`)).status).toBe(404);
    expect(await service.kill("SIGTERM")).toMatchObject({ code: 0 });
  });

  it("does what its guide says", async () => {
    const refund = tool("refund", { order: "18", dollars: 400, reason: "Broken" });
    const { follow, requests } = await reader(({ results }) => results[0] ?? refund, { PORT: "0" });
    await follow("service", { replace: { "cd examples/service\nnpm install": `cd '${project}' && rm -rf .atn` } });
    expect(requests.at(-1).results).toEqual(["Refunded $400."]);
  });
});
