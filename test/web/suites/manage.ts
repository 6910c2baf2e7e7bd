import { describe, expect, it } from "vitest";
import { telegram } from "../../channels/telegram.ts";
import { inOrder, thinker, tool, use } from "../../support/script.ts";
import { eventually, follow, open, press, sees } from "../browser.ts";
import { allowHosts } from "../errands.ts";

async function openSection(name, setting = {}) {
  const { d, page } = await open(setting);
  await follow(page, "Manage");
  await follow(page, name);
  const item = (hasText) => page.locator(".records > li").filter({ hasText });
  const remove = (text, verb) => press(item(text), verb).then(() => press(page.getByRole("dialog"), verb));
  return { d, page, item, remove };
}

export const manage = () =>
  describe("under Manage, it", () => {
    it("lists, searches, adds, edits and deletes notes", async () => {
      const { d, page, item, remove } = await openSection("Memory", {
        agents: { boss: thinker("boss", { tools: ["memory"] }) },
        roles: { boss: inOrder(use(tool("remember", { text: "Tests need <i>__TZ__</i>." })), "Saved.") },
      });
      const notes = async () => (await d.call("list_memories")).map(({ text, scope }) => `${scope}: ${text}`);
      await d.run("boss");
      await sees(item("Tests need <i>__TZ__</i>."), `work in ${d.dir}`);
      await page.getByLabel("New note").fill("I like short answers.");
      await follow(page, "Inbox");
      await follow(page, "Manage");
      await page.getByRole("combobox").selectOption("boss");
      await press(page, "Add note");
      await item("short answers").waitFor();
      expect(await page.getByLabel("New note").inputValue()).toBe("");

      await page.getByLabel("Search the notes").fill("testing");
      await item("short answers").waitFor({ state: "detached" });
      await press(item("Tests"), "Edit");
      await page.getByLabel("Note", { exact: true }).fill("Tests need UTC.");
      await press(page, "Save");
      await eventually(notes).toEqual(["workspace: Tests need UTC.", "agent: I like short answers."]);
      await sees(item("UTC"), "You");
      await remove("UTC", "Delete");
      await sees(page, "No note has those words");
      expect(await notes()).toEqual(["agent: I like short answers."]);
    });

    it("sets a reminder in the browser's zone, refuses a past one without losing it, and deletes one", async () => {
      const { d, page, item, remove } = await openSection("Reminders", { browser: { timezoneId: "Asia/Tokyo" } });
      const year = new Date().getFullYear() + 2;
      await page.getByRole("textbox", { name: "Reminder" }).fill("Water the plants");
      await page.getByLabel("At", { exact: true }).fill("2001-01-01T09:00");
      await press(page, "Set reminder");
      await sees(page.getByRole("alert"), "has passed");
      await page.getByLabel("At", { exact: true }).fill(`${year}-01-31T09:00`);
      await press(page, "Set reminder");
      await item("Water the plants").waitFor();
      expect(await d.call("list_reminders")).toMatchObject([{ target: "user", due: `${year}-01-31T00:00:00.000Z` }]);
      await d.call("send_message", { agent_id: "boss", content: "Check the build", after: "1h" });
      await remove("Water the plants", "Delete");
      await item("Water the plants").waitFor({ state: "detached" });
      await sees(item("Check the build"), "For boss");
    });

    it("pairs a user on a channel, and takes them off", async () => {
      const phone = await telegram();
      const config = { channels: { phone: { ...phone.entry, owners: [] } } };
      const { d, page, item, remove } = await openSection("Channels", { config });
      await sees(page, "Connected");
      await press(page, "Pair a user");
      const code = page.getByText(/^atn-[0-9a-f]{16}$/);
      phone.say(await code.textContent());
      await item(phone.owner).waitFor();
      expect(await code.count()).toBe(0);
      await remove(phone.owner, "Unpair");
      await sees(page, "Nobody is paired");
      expect((await d.call("list_channels"))[0].owners).toEqual([]);
    });

    it("lists the hosts that are allowed always, and takes one back in one folder only", async () => {
      const { d, page, item, remove } = await openSection("Allowed hosts");
      await sees(page, "No host is always allowed");
      allowHosts(d, { "/code/a": ["one.invalid", "two.invalid"], "/code/b": ["two.invalid"] });
      await sees(page, "/code/b");
      await press(item("two.invalid").first(), "Revoke");
      await press(page.getByRole("dialog"), "Revoke");
      await eventually(() => item("two.invalid").count()).toBe(1);
      await remove("one.invalid", "Revoke");
      await eventually(() => d.call("list_hosts")).toMatchObject([{ workspace: "/code/b", host: "two.invalid" }]);
    });
  });
