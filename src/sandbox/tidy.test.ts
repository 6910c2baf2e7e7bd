import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { makeMachine } from "../../test/support/machine.ts";
import { requires } from "../../test/support/requires.ts";
import { createAtn } from "../index.ts";
import { diagnose } from "./sandbox.ts";

/** Another host, in the middle of a command that has planted settings. */
async function planting(m) {
  const command = `git init -q new; git -C new config core.pager planted; touch new/.git/hooks/pre-commit
    echo elsewhere > .git/commondir; touch ready; sleep 600`;
  const script = `import { createSandbox } from ${JSON.stringify(import.meta.resolve("./sandbox.ts"))};
    const [home, root, command] = process.argv.slice(1);
    const sandbox = createSandbox({ enabled: true, home, env: process.env, secrets: { within: () => false } });
    await sandbox.open({ agentId: "a", root, within: [], readOnly: false, network: [] })
      .run({ command, timeoutMs: 60000, maxBytes: 100, signal: new AbortController().signal });`;
  const args = ["--input-type=module", "-e", script, m.home, m.at("project"), command];
  const host = spawn(process.execPath, args, { env: m.env });
  onTestFinished(() => void host.kill("SIGKILL"));
  await expect.poll(() => m.read("project/ready"), { timeout: 30_000 }).toBe("");
  return host;
}

requires("sandbox", (await diagnose()).ok)("git settings that a command planted", () => {
  it("are undone by the next host after kill -9, and the owner's own stay", async () => {
    const m = makeMachine();
    m.repository();
    m.git("project", "config", "core.pager", "mine");
    const host = await planting(m);
    host.kill("SIGKILL");
    await once(host, "exit");
    m.write(".atn/commands/cut-short.json", "{");
    expect(m.git("project/new", "config", "--list")).toContain("planted");

    const atn = await createAtn({ home: m.home, env: m.env });
    onTestFinished(() => atn.close());
    expect(m.git("project/new", "config", "--list")).not.toContain("planted");
    expect([m.read("project/new/.git/hooks/pre-commit"), m.read("project/.git/commondir")]).toEqual([
      undefined,
      undefined,
    ]);
    expect(m.git("project", "config", "core.pager")).toBe("mine");
    expect(readdirSync(m.at(".atn/commands"))).toEqual([]);
  });

  it("are left to another node for as long as it lives", async () => {
    const m = makeMachine();
    m.repository();
    const host = await planting(m);
    expect(await m.sandbox.recover(false)).toEqual([]);
    host.kill("SIGKILL");
    await once(host, "exit");
    expect(await m.sandbox.recover(false)).toEqual([expect.stringContaining(m.at("project/new"))]);
  });
});
