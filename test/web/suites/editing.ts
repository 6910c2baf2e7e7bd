import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { eventually, follow, open, press, sees } from "../browser.ts";

async function openSettings(text) {
  const { d, page } = await open();
  const path = join(d.home, "agents", "boss.yaml");
  const file = { path, read: () => readFileSync(path, "utf8"), write: (text) => writeFileSync(path, text) };
  const field = (label) => page.getByLabel(label, { exact: true });
  file.write(text);
  await follow(page, "Settings");
  await eventually(() => field("Name").inputValue()).toBe("Boss");
  return { d, page, file, field };
}

export const editing = () =>
  describe("an agent's file", () => {
    it("shows its error, and neither Save nor the model menu writes over it", async () => {
      const { d, page, file, field } = await openSettings("name: Boss\n");
      const typed = "name: Boss\nsystem_prompt: A long new prompt.\naprove: [bash]\n";
      file.write(typed);
      writeFileSync(join(d.home, "agents", "new.yaml"), "tools: [");
      await sees(page.getByRole("alert"), 'agents/boss.yaml:3 unknown key "aprove"');
      await page.getByText("2 agent files did not load").click();
      await sees(page, "agents/new.yaml");
      await field("Name").fill("Chief");
      await press(page, "Save");
      await sees(page.locator("form"), /Nothing was changed.*aprove/);
      await follow(page, "Feed");
      await press(page, /^Model: /);
      await page.getByRole("menuitemradio", { name: "spare:scripted" }).click();
      await sees(page.locator(".toast"), /Nothing was changed.*aprove/);
      expect(file.read()).toBe(typed);
      file.write(typed.replace("aprove", "approve"));
      await page.getByText("Its file has an error").waitFor({ state: "detached" });
    });

    it("keeps what was saved to it while the form was open, before a Save and after one", async () => {
      const { page, file, field } = await openSettings("name: Boss\nmax_turns: 5\n");
      await field("Name").fill("Chief");
      await field("Other fields").fill("max_turns: 6");
      file.write("name: Boss\nmax_turns: 5\nprompt: Mine # why\ntimeout: 1h\n");
      await eventually(() => field("Task").inputValue()).toBe("Mine");
      await press(page, "Save");
      await sees(page, "Saved.");
      expect(file.read()).toBe("name: Chief\nmax_turns: 6\nprompt: Mine # why\ntimeout: 1h\n");
      file.write("name: Later\n");
      await eventually(() => field("Name").inputValue()).toBe("Later");
    });

    it("is not changed where the form clashes with it, until Save is pressed again", async () => {
      const { page, file, field } = await openSettings("name: Boss\nmax_turns: 5\n");
      await field("Name").fill("Chief");
      await field("Other fields").fill("max_turns: 6");
      const theirs = "name: Theirs\nmax_turns: 9\ntimeout: 1h\n";
      file.write(theirs);
      await press(page, "Save");
      await sees(page.getByRole("alert"), 'name is now "Theirs"');
      await sees(page.getByRole("alert"), "max_turns is now 9");
      expect(file.read()).toBe(theirs);
      await press(page, "Save");
      await sees(page, "Saved.");
      expect(file.read()).toBe("name: Chief\nmax_turns: 6\ntimeout: 1h\n");
    });

    it("is not said to be saved when its prompt file is missing, or it cannot be written", async () => {
      const { page, file, field } = await openSettings("name: Boss\n");
      await field("Instructions").fill("role.md");
      await press(page, "Save");
      await sees(page.locator(".field", { has: field("Instructions") }), "there is no such file");
      chmodSync(file.path, 0o444);
      await field("Instructions").fill("Be brief.");
      await press(page, "Save");
      await sees(page.getByRole("alert"), "cannot be written");
      expect([file.read(), await page.getByText("Saved.").count()]).toEqual(["name: Boss\n", 0]);
    });

    it("loses its active: false when the agent is activated", async () => {
      const { page, file } = await openSettings("name: Boss\nactive: false\n");
      await press(page, "Activate");
      await page.getByRole("button", { name: "Run", exact: true }).waitFor();
      expect(file.read()).toBe("name: Boss\nactive: true\n");
    });
  });
