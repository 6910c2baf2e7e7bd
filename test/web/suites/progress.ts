import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fail, gate, inOrder, tool, use } from "../../support/script.ts";
import { eventually, feedOf, open, press, sees } from "../browser.ts";

const code = (source) => ({ type: "code", config: { source } });

export const progress = () =>
  describe("work that goes on by itself", () => {
    it("is listed while a job or a server runs", async () => {
      const job = tool("bash", { command: "until [ -e go ]; do sleep 0.05; done", background: "job" });
      const server = tool("bash", { command: "sleep 600", background: "server" });
      const last = gate();
      const { d, page } = await open({ roles: { boss: inOrder(use(job, server), "Waiting.", () => last) } });
      const listed = () => page.getByRole("list", { name: "Background commands" }).locator("b").allTextContents();
      await d.start("boss");
      await eventually(listed).toEqual(["Job 1", "Server 2"]);
      await sees(page, "Waiting.");
      writeFileSync(join(d.dir, "go"), "");
      await eventually(listed).toEqual(["Server 2"]);
      last.open("Done.");
      await eventually(listed).toEqual([]);
    });

    it("shows each step of a workflow with its own children and log, as it runs and afterwards", async () => {
      const slow = gate();
      const steps = [
        code("for (let n = 1; n <= 7; n++) log('line ' + n)"),
        code(`log("<b>Begun</b>");
          await map(["quick", "broken", "slow"], (role) => agent("Go.", { system_prompt: "[[" + role + "]]" }).catch(() => {}))`),
      ];
      const { d, page } = await open({
        agents: { boss: { steps } },
        roles: { quick: "Done.", broken: fail(404), slow: () => slow },
      });
      const [first, second] = [0, 1].map((index) => feedOf(page).locator(".workflow").nth(index));
      await d.start("boss");
      await sees(second, "1 done · 1 failed · 1 running");
      slow.open("Done.");
      await sees(second, "2 done · 1 failed");
      await page.reload();
      expect(await second.innerText()).toMatch(/^Agents: 2 done · 1 failed\s+<b>Begun<\/b>$/);
      expect(await first.locator("pre").innerText()).toMatch(/^line 3\n.*line 7$/s);
      await press(first, "Show earlier lines");
      await sees(first, "line 1");
    });
  });
