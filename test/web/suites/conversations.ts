import { describe, expect, it } from "vitest";
import { child, gate, inOrder, never, script, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, mark, open, press, say, sees, shows } from "../browser.ts";
import { PAUSE } from "../daemon.ts";

const switcher = (page) => page.getByRole("button", { name: /^Conversation: / });
const choice = (page, name) => page.getByRole("menuitemradio", { name });
const fruit = (page) => async () => (await feedOf(page).innerText()).match(/apples|pears|plums|figs/g);
const listed = (d) => d.call("list_conversations", { agent_id: "boss" });

async function switchTo(page, name) {
  await switcher(page).click();
  await choice(page, name).click();
}

async function reset(page) {
  await press(page, "More actions");
  await page.getByRole("menuitem", { name: "Reset conversation" }).click();
  await press(page.getByRole("dialog"), "Reset");
}

/** With no workspace of its own, it has a conversation in each folder. */
const roaming = { boss: thinker("boss", { workspace: undefined }) };

export const conversations = () =>
  describe("conversations", () => {
    it("stay on show while another has a message, also after a reload, and get what is typed", async () => {
      const { d, page } = await open({ agents: roaming, roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await sees(page, "Run 1 completed");
      expect(await switcher(page).count()).toBe(0);
      await page.getByRole("textbox").fill("And figs?");
      await d.run("boss", "About pears.", { cwd: d.dir });
      await switcher(page).waitFor();
      await page.keyboard.press("Enter");
      await eventually(fruit(page)).toEqual(["apples", "figs"]);
      await sees(page, "Run 3 completed");

      await d.run("boss", "About plums.", { cwd: d.dir });
      await follow(page, "History");
      await follow(page, "Feed");
      await page.reload();
      await eventually(fruit(page)).toEqual(["apples", "figs"]);
      await page.goto(`${d.url}/#/agents/boss`);
      await eventually(fruit(page)).toEqual(["pears", "plums"]);
      await switcher(page).click();
      await sees(choice(page, "About pears."), /\/work$/);
    });

    it("stay on show in a docked panel, which leaves the address alone", async () => {
      const { d, page } = await open({ agents: roaming, roles: { boss: "Yes." } });
      await press(page, "Dock");
      await follow(page, "Inbox");
      await shows(page, "Inbox");
      await say(page, "About apples.");
      await sees(page, "Run 1 completed");
      await d.run("boss", "About pears.", { cwd: d.dir });
      await switcher(page).waitFor();
      await say(page, "And figs?");
      await eventually(fruit(page)).toEqual(["apples", "figs"]);
      expect(page.url()).toMatch(/#\/inbox$/);
    });

    it("keep their streams and unread messages apart, and are interrupted one at a time", async () => {
      const boss = ({ heard }) => (heard.includes("apples") ? `Counting apples${PAUSE}` : `Counting pears${PAUSE}`);
      const { d, page } = await open({ roles: { boss } });
      await say(page, "About apples.");
      await sees(page, "Counting apples");
      await d.start("boss", "About pears.", { conversation: "orchard" });
      await d.call("send_message", { agent_id: "boss", content: "And figs.", conversation: "orchard" });
      await switchTo(page, "orchard");
      await sees(page, "Counting pears");
      await sees(page, "And figs.");
      await switchTo(page, "About apples.");
      await eventually(fruit(page)).toEqual(["apples", "apples"]);

      await press(page, "Interrupt");
      await press(page.getByRole("dialog"), "Interrupt");
      await sees(page, "Interrupted by the owner.");
      await page.getByRole("button", { name: "Run", exact: true }).waitFor();
      expect(await page.getByText("Working…").count()).toBe(0);
      await switcher(page).click();
      await mark(choice(page, "orchard"), "Running");
      await mark(choice(page, "About apples."), "Idle");
    });

    it("are reset one at a time, and an archived one is taken up again by a message", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await d.run("boss", "About pears.", { conversation: "orchard" });
      await page.goto(`${d.url}/#/agents/boss?conversation=orchard`);
      await eventually(fruit(page)).toEqual(["pears"]);
      await reset(page);
      await sees(page, "Nothing here yet");
      await say(page, "About plums.");
      await eventually(fruit(page)).toEqual(["plums"]);
      expect((await listed(d)).filter(({ archived }) => archived)).toMatchObject([{ title: "About pears." }]);

      await switchTo(page, /About pears.*Archived/);
      await sees(page, "This conversation is archived");
      await say(page, "And figs?");
      await eventually(fruit(page)).toEqual(["pears", "figs"]);
      await page.getByText("This conversation is archived").waitFor({ state: "detached" });
    });

    it("are listed in History with their runs, and each run's model", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await d.run("boss", "About pears.", { conversation: "orchard" });
      await d.run("boss", "About plums.");
      await follow(page, "History");
      await eventually(async () =>
        (await page.locator(".scroll").innerText()).match(/About \w+|orchard|Run \d/g),
      ).toEqual(["About apples", "Run 3", "Run 1", "orchard", "Run 2"]);
      await sees(page.getByRole("link", { name: /Run 2/ }), "main:scripted");
      await follow(page.getByRole("heading", { name: "orchard" }), "Read it");
      await eventually(fruit(page)).toEqual(["pears"]);
      await page.goBack();
      await follow(page, /Run 3/);
      await eventually(fruit(page)).toEqual(["plums"]);
    });

    it("show a fork with the history of its source, and nothing that the source did later", async () => {
      const late = gate();
      const { d, page } = await open({
        roles: { boss: inOrder("Yes.", ({ heard }) => (heard.includes("figs") ? "Yes." : late)) },
      });
      await d.run("boss", "About apples.");
      await d.start("boss", "About pears.");
      await eventually(fruit(page)).toEqual(["apples", "pears"]);
      const { conversation } = await d.call("fork_conversation", { conversation: "boss#1" });
      await page.goto(`${d.url}/#/agents/boss?${new URLSearchParams({ conversation })}`);
      await sees(page, "Forked here");
      expect(await page.getByText("Working…").count()).toBe(0);
      late.open("Plenty of plums.");
      await mark(page.getByRole("tree"), "Idle");
      await say(page, "And figs?");
      await sees(page, "Run 3 completed");
      expect((await feedOf(page).innerText()).match(/apples|pears|plums|figs|Run \d|Forked/g)).toEqual([
        "apples",
        "Run 1",
        "pears",
        "Forked",
        "figs",
        "Run 3",
      ]);
    });

    it("show a forked child what its creator had seen", async () => {
      const boss = inOrder(use(child("leaf", { context: "fork", name: "Helper", prompt: "Count the figs." })), "Done.");
      const { d, page } = await open({ roles: { boss, leaf: never } });
      await d.start("boss", "About apples.");
      await follow(feedOf(page), /Helper/);
      await shows(page, "Helper");
      await eventually(() => feedOf(page).innerText()).toMatch(/apples.*Forked here.*Count the figs/s);
    });

    it("lead to an approval that another one waits for", async () => {
      const boss = ({ heard }) => (heard.includes("pears") ? use(tool("bash", { command: "touch pears" })) : "Yes.");
      const { d, page } = await open({ agents: { boss: thinker("boss", { approve: ["bash"] }) }, roles: { boss } });
      await d.run("boss", "About apples.");
      await d.start("boss", "About pears.", { conversation: "orchard" });
      await sees(page, "Another conversation needs your approval");
      await eventually(fruit(page)).toEqual(["apples"]);
      await follow(page, "Another conversation needs your approval");
      await sees(page.locator(".approval"), "touch pears");
      await mark(switcher(page), "Needs approval");
      expect(await page.getByText("Another conversation").count()).toBe(0);
    });

    it.each([
      ["conversation: fresh", thinker("boss", { conversation: "fresh" })],
      ["concurrency above 1", thinker("boss", { concurrency: 2 })],
      ["a webhook", thinker("boss", { webhook: { secret: "a-long-secret" } })],
      ["steps", { steps: [script("true")] }],
    ])("give way to one feed of all runs, for an agent with %s", async (_, boss: any) => {
      const { d, page } = await open({ agents: { boss }, roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await d.run("boss", "About pears.", boss.steps ? {} : { conversation: "orchard" });
      await eventually(fruit(page)).toEqual(["apples", "pears"]);
      expect(await switcher(page).count()).toBe(0);
    });

    it("show a guest's message under the guest's name, and attachments by theirs, all as text", async () => {
      const markup = '<img src="planted">';
      const { d, page } = await open({ roles: { boss: "Yes." } });
      const attachments = [{ name: `${markup}.txt`, data: btoa("Seven boats.") }];
      await d.run("boss", `[Pay here](https://example.com) ${markup}`, { from: "You" });
      await d.run("boss", "", { from: "You", attachments });
      await d.run("boss", "", { from: "You", data: { child_id: "(guest)", type: "child_completed" } });
      await sees(page, "Nothing here yet");
      await switchTo(page, /You\s*Guest/);
      const messages = page.locator(".message");
      await eventually(() => messages.locator("header").allTextContents()).toEqual(
        Array(3).fill(expect.stringMatching(/^GuestYou\d/)),
      );
      await sees(messages, `[Pay here](https://example.com) ${markup}`);
      await sees(page.getByRole("list", { name: "Attachments" }), `${markup}.txt`);
      expect(await page.locator(".message.own, main img, .message a").count()).toBe(0);
    });

    it("say when the one in the address is gone, and lead to the others", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await page.goto(`${d.url}/#/agents/boss?conversation=boss%239`);
      await sees(page.getByRole("alert"), 'boss has no conversation "boss#9"');
      await switchTo(page, "About apples.");
      await eventually(fruit(page)).toEqual(["apples"]);
    });
  });
