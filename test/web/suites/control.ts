import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { serve } from "../../support/machine.ts";
import { inOrder, never, thinker, tool, use } from "../../support/script.ts";
import { eventually, follow, mark, open, press, row, say, sees, shows, titles } from "../browser.ts";

async function choose(page, name) {
  await press(page, "More actions");
  await page.getByRole("menuitem", { name }).click();
}

const definitionOf = async (d, agent_id) => (await d.call("get_agent", { agent_id })).definition;

export const control = () =>
  describe("control", () => {
    it("runs, interrupts, deactivates, activates, kills and removes, and asks before any loss", async () => {
      const { d, page } = await open({
        agents: { boss: thinker("boss", { protected: true }) },
        roles: { boss: never },
      });
      const [boss, dialog] = [row(page, "boss"), page.getByRole("dialog")];
      await press(page, "Run");
      await press(page, "Interrupt");
      await press(dialog, "Cancel");
      expect((await d.call("get_agent", { agent_id: "boss" })).status).toBe("running");
      await press(page, "Interrupt");
      await press(dialog, "Interrupt");
      await sees(page, "Interrupted by the owner.");
      await choose(page, "Deactivate");
      await mark(boss, "Stopped");
      await press(page, "Activate");
      await press(page, "Run");
      await mark(boss, "Running");
      await choose(page, "Kill");
      await press(dialog, "Kill");
      await sees(page, "Killed by the owner.");
      await choose(page, "Remove");
      await press(dialog, "Remove");
      await sees(dialog.getByRole("alert"), "boss is protected");
      await dialog.getByRole("checkbox").check();
      await press(dialog, "Remove");
      await sees(page.getByRole("main"), "No agents yet");
    });

    it("changes an agent's model, and keeps its fallbacks", async () => {
      const agents = { boss: thinker("boss", { provider: ["main:big", "main:small"] }) };
      const { d, page } = await open({ agents, roles: { boss: "Yes." } });
      await press(page, "Model: big");
      await page.getByRole("menuitemradio", { name: "spare:scripted" }).click();
      await press(page, "Model: scripted");
      await d.run("boss");
      expect(d.model.last("boss").provider).toBe("spare");
      await page.getByRole("menuitem", { name: "Another model…" }).click();
      await page.getByRole("dialog").getByRole("textbox").fill("huge");
      await page.keyboard.press("Enter");
      await eventually(async () => (await definitionOf(d, "boss")).provider).toEqual(["spare:huge", "main:small"]);
    });

    it.each([
      ["nothing mentions it", () => ({}), 0],
      ["it is found", (url) => ({ variables: { ATN_FIND_OLLAMA: url }, keyless: true }), 1],
      ["OLLAMA_HOST is set", (url) => ({ variables: { OLLAMA_HOST: url }, keyless: true }), 1],
      [
        "it is set up, and another is the default",
        (url) => ({
          variables: { OLLAMA_HOST: url, OPENAI_API_KEY: "dummy-key" },
          keyless: true,
          config: { defaults: { provider: "openai" } },
        }),
        1,
      ],
    ])("offers Ollama only once it is set up: %s", async (_, setting, count) => {
      const { url } = await serve((_, response) => response.end('{"models": [{"name": "qwen3:latest"}]}'));
      const { page } = await open(setting(url));
      await press(page, /^Model: /);
      await sees(page, "Another model…");
      expect(await page.getByRole("menuitemradio", { name: /^ollama/ }).count()).toBe(count);
    });

    it("creates an agent, with each error beside its field", async () => {
      const { d, page } = await open();
      const field = (label) => page.getByLabel(label, { exact: true });
      const faultOf = (label) => page.locator(".field", { has: field(label) }).getByRole("alert");
      await follow(page, "New agent");
      await field("Name").fill("Night watch");
      for (const [label, bad, fault, good] of [
        ["Id", "boss", "is taken", "watch"],
        ["Schedule", "sometimes", "schedule", "1h"],
        ["Other fields", "aprove: [bash]", "approve", ""],
        ["Other fields", "a: [", "line 1", "approve: [bash]"],
      ]) {
        await field(label).fill(bad);
        await press(page, "Create");
        await sees(faultOf(label), fault);
        await field(label).fill(good);
      }
      await press(page, "Create");
      await shows(page, "Night watch");
      expect(await definitionOf(d, "watch")).toMatchObject({ schedule: "1h", approve: ["bash"] });
    });

    it("edits an agent, and leaves alone what was not edited", async () => {
      const { d, page } = await open({ agents: { boss: thinker("boss", { webhook: { secret: "a-long-secret" } }) } });
      await follow(page, "Settings");
      await page.getByLabel("Name", { exact: true }).fill("Chief");
      await page.getByLabel("Instructions").fill("");
      await d.call("update_agent", { agent_id: "boss", max_turns: 7 });
      await press(page, "Save");
      await eventually(() => titles(page)).toEqual(["Chief"]);
      const definition = await definitionOf(d, "boss");
      expect([definition.max_turns, definition.system_prompt]).toEqual([7, undefined]);
      await eventually(() => readFileSync(join(d.home, "agents", "boss.yaml"), "utf8")).toMatch(
        /a-long-secret.*Chief/s,
      );
    });

    it("answers approvals in the inbox, and clears its messages", async () => {
      const touch = (name) => use(tool("bash", { command: `touch ${name}` }));
      const boss = inOrder(
        touch("no"),
        touch("yes"),
        use(tool("post_message", { target: "user", content: "All set." })),
        "Done.",
      );
      const { d, page } = await open({ agents: { boss: thinker("boss", { approve: ["bash"] }) }, roles: { boss } });
      await shows(page, "boss");
      await follow(page, "Inbox");
      await d.start("boss");
      await mark(row(page, "boss"), "Needs approval");
      await row(page, "boss").click();
      await follow(page, "Timeline");
      await mark(page.locator(".timeline"), "Needs approval");
      await follow(page, "Inbox");
      await page.getByLabel("Reason").fill("Not that one.");
      await press(page, "Deny");
      await press(page.locator(".approval", { hasText: "touch yes" }), "Approve");
      await sees(page, "All set.");
      await sees(page, "Done.");
      expect(["no", "yes"].filter((name) => existsSync(join(d.dir, name)))).toEqual(["yes"]);
      expect(d.model.last("boss").results[0]).toContain("Not that one.");
      await press(page, "Mark all as read");
      await sees(page, "No new messages");
      await eventually(() => page.locator(".badge").count()).toBe(0);
    });

    it("says how to add a provider when there is none", async () => {
      const { page } = await open({ keyless: true });
      await sees(page.locator(".setup"), "ANTHROPIC_API_KEY");
      expect(await page.getByRole("button", { name: /^Model: / }).count()).toBe(0);
      await say(page, "Hello?");
      await sees(page, "Run 1 failed");
      await sees(page.locator(".message"), "Hello?");
    });
  });
