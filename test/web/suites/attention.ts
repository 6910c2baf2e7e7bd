import { describe, expect, it } from "vitest";
import { child, inOrder, tool, use } from "../../support/script.ts";
import { eventually, follow, mark, open, press, row, sees, shows } from "../browser.ts";

const QUESTION = { question: "Which **database**?\nBoth work.", options: ["SQLite", "PostgreSQL"] };
const roles = { boss: inOrder(use(tool("ask_owner", QUESTION)), "Thanks.") };

async function openQuestion() {
  const { d, page } = await open({ roles });
  await d.start("boss");
  await sees(page.locator(".question"), "has a question");
  const told = () => JSON.stringify(d.model.last("boss").messages.at(-1));
  return { page, box: page.getByLabel("Your answer"), isTold: (text) => eventually(told).toContain(text) };
}

/** The owner looks at another program, and the browser's notifications are collected in `shown`. */
function lookAway() {
  const shown = [];
  class Recorded {
    static permission = "default";
    static requestPermission = async () => Object.assign(Recorded, { permission: "granted" }).permission;
    constructor(title, { body }) {
      shown.push(Object.assign(this, { text: `${title}: ${body}` }));
    }
    close() {
      shown.splice(shown.indexOf(this), 1);
    }
  }
  Object.assign(window, { Notification: Recorded, shown });
  document.hasFocus = () => false;
}

export const attention = () => {
  describe("a question", () => {
    it("is shown as it was written, and answered by an option", async () => {
      const { page, isTold } = await openQuestion();
      expect(await page.locator(".question-text").innerText()).toBe(QUESTION.question);
      await mark(row(page, "boss"), "Has a question");
      await press(page, "PostgreSQL");
      await isTold('The owner answered: PostgreSQL"');
    });

    it("is not called an approval in the switcher, the timeline or a folded row", async () => {
      const { d, page } = await open({
        roles: {
          leaf: roles.boss,
          boss: inOrder("Yes.", use(child("leaf", { name: "Helper" })), use(tool("ask_owner", QUESTION))),
        },
      });
      await d.run("boss");
      await d.start("boss");
      await mark(row(page, "Helper"), "Has a question");
      await follow(page, "Timeline");
      await eventually(() => page.locator(".timeline").getByRole("img", { name: "Has a question" }).count()).toBe(2);
      await row(page, "boss").locator(".twisty").click();
      await mark(row(page, "boss"), "Has a question: 1 agent beneath it");
      const { conversation } = await d.call("create_conversation", { agent_id: "boss" });
      await page.goto(`${d.url}/#/agents/boss?${new URLSearchParams({ conversation })}`);
      await sees(page, "Another conversation has a question");
      await page.getByRole("button", { name: /^Conversation: / }).click();
      await mark(page.getByRole("menu"), "Has a question");
    });

    it("takes the owner's own lines, which outlast a visit to another view", async () => {
      const { page, box, isTold } = await openQuestion();
      await box.press("Enter");
      await box.fill("Neither.");
      await box.press("Shift+Enter");
      await box.pressSequentially("Files.");
      await follow(page, "Inbox");
      await shows(page, "Inbox");
      await box.press("Enter");
      await isTold(String.raw`answered: Neither.\nFiles.`);
    });

    it("can be declined, with what was typed as the reason", async () => {
      const { page, box, isTold } = await openQuestion();
      await box.fill("You pick.");
      await press(page, "Decline");
      await isTold("There is no answer. You pick.");
    });
  });

  describe("when something needs the owner, it", () => {
    it("says so in the tab's title, in every view, until it is dealt with", async () => {
      const { d, page } = await open({ roles });
      const title = eventually.bind(null, () => page.title());
      await title().toBe("boss · ATN");
      await d.call("post_message", { target: "user", content: "News." });
      await title().toBe("(1) boss · ATN");
      await follow(page, "Inbox");
      await press(page, "Mark all as read");
      await title().toBe("Inbox · ATN");
      await d.start("boss");
      await title().toBe("(1) Needs you · Inbox · ATN");
      await press(page, "SQLite");
      await title().not.toContain("Needs you");
    });

    it("notifies only once the owner has allowed it, and takes back what has been answered", async () => {
      const { d, page } = await open({ roles });
      await page.addInitScript(lookAway);
      await shows(page, "boss");
      await follow(page, "Inbox");
      await page.reload();
      const shown = () => page.evaluate("shown.map(({ text }) => text)");
      const tell = (content) => d.call("post_message", { target: "user", content }).then(() => sees(page, content));
      await tell("Too early.");
      await press(page, "Notifications");
      await d.start("boss");
      await eventually(shown).toEqual(["boss has a question: Which **database**? Both work."]);
      await d.call("answer_question", { approval_id: 1, text: "SQLite" });
      await eventually(shown).not.toContainEqual(expect.stringContaining("question"));
      await tell("Tea is ready.");
      await eventually(shown).toContainEqual(expect.stringContaining("Tea is ready."));
      await press(page, "Notifications");
      await tell("Muted.");
      expect(String(await shown())).not.toMatch(/early|Muted/);
    });

    it("does not notify while the owner is looking at the page", async () => {
      const { d, page } = await open({ roles });
      await page.addInitScript(`(${lookAway})(); Notification.permission = "granted"; delete document.hasFocus`);
      await shows(page, "boss");
      await page.reload();
      await d.start("boss");
      await page.getByRole("button", { name: "SQLite", exact: true, disabled: false }).waitFor();
      expect(await page.evaluate("shown.length")).toBe(0);
    });
  });
};
