import { spawn } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { build } from "vite";
import { expect, it, onTestFinished } from "vitest";
import { put, ROOT, setUp, watchProcess } from "./support.ts";

// The other tests run the source. This one runs what users do.
it("works as a bundle, on each real wire and with a tool that runs on another thread", async () => {
  const mock = new LLMock({ port: 0 });
  mock.on({ hasToolResult: true }, { content: "Found it." });
  mock.on({ userMessage: "Search." }, { toolCalls: [{ name: "search_files", arguments: '{"pattern": "ne+dle"}' }] });
  const url = await mock.start();
  onTestFinished(() => mock.stop());

  const paths = { anthropic: "/v1", openai: "/v1", gemini: "/v1beta", openai_compat: "/v1" };
  const entries = Object.entries(paths).map(([type, path]) => [
    type,
    { type, base_url: url + path, api_key: "dummy", default_model: "m" },
  ]);
  const agents = Object.fromEntries(Object.keys(paths).map((provider) => [provider, { provider }]));
  const { root, dir, env } = setUp({ agents, config: { defaults: {}, providers: Object.fromEntries(entries) } });
  put(join(dir, "haystack"), "a needle");

  const folder = join(root, "package");
  for (const name of ["bin", "prompts", "package.json"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  await build({ root: ROOT, build: { outDir: join(folder, "dist/cli"), emptyOutDir: true } });

  // Help and the worker threads would start slowly if they shared a file with the rest.
  const light = readdirSync(join(folder, "dist/cli")).filter((name) =>
    /^(main|thread-jobs|script-thread|page-|pdf-pages)/.test(name),
  );
  expect(light).toHaveLength(5);
  for (const name of light) {
    expect(readFileSync(join(folder, "dist/cli", name), "utf8")).not.toMatch(/ from "\.\/(command|host)-/);
  }

  for (const agent of Object.keys(paths)) {
    const args = [join(folder, "bin/atn.js"), "run", agent, "Search."];
    expect(await watchProcess(spawn(process.execPath, args, { cwd: dir, env }))).toMatchObject({
      code: 0,
      stdout: "Found it.\n",
    });
    expect(JSON.stringify(mock.getLastRequest().body)).toContain("haystack:1:a needle");
  }
});
