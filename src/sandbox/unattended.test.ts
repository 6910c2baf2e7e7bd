import { expect, it } from "vitest";
import { makeMachine, serve } from "../../test/support/machine.ts";
import { requires } from "../../test/support/requires.ts";
import { diagnose } from "./sandbox.ts";

const WAITS = "sleep 600 #";
const suites = [
  { suite: requires("git"), name: "an unconfined command", enabled: false },
  { suite: requires("sandbox", (await diagnose()).ok), name: "a confined command", enabled: true },
];

for (const { suite, name, enabled } of suites) {
  suite(name, () => {
    it("waits for no editor or pager, whichever the user has chosen", async () => {
      const m = makeMachine({ enabled, env: { EDITOR: WAITS, VISUAL: WAITS, GIT_EDITOR: WAITS, PAGER: WAITS } });
      m.repository();
      m.commit("project", "second");
      m.write(".gitconfig", "[user]\nname = Pat\nemail = p@example.com\n[sequence]\neditor = sleep 600\n");
      const { sh } = m.agent();
      expect(await sh("git commit --allow-empty")).toMatchObject({
        exitCode: 1,
        stdout: expect.stringContaining("with -m"),
      });
      expect((await sh("git rebase -i HEAD~")).stdout).toContain("set GIT_SEQUENCE_EDITOR");
      expect((await sh("git log -1 --format=%s | $PAGER; $EDITOR first; $VISUAL first")).stdout).toBe("Add second\n");
      await sh("GIT_SEQUENCE_EDITOR='sed -i.old s/^pick/drop/' git rebase -i HEAD~");
      expect(m.git("project", "log", "--format=%s")).toBe("Add first");
    });

    it("waits for no password", async () => {
      const { url, host } = await serve((_, response) =>
        response.writeHead(401, { "www-authenticate": "Basic" }).end(),
      );
      const m = makeMachine({ enabled });
      m.write("ask", "#!/bin/sh\nsleep 600", 0o755);
      m.write(".gitconfig", `[core]\naskpass = ${m.at("ask")}\n`);
      const { stdout } = await m.agent("project", { network: [host] }).sh(`git ls-remote ${url}`);
      expect(stdout).toContain("terminal prompts disabled");
    });
  });
}
