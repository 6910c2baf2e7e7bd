import { describe, expect, it } from "vitest";
import { inOrder, range, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, open, press, sees, shows } from "../browser.ts";

const HIDDEN = /[\u202a-\u202e\u2066-\u2069\u200b\r]/;

/** Three agents ask at once, and the inbox shows their cards, which are all of one size. */
async function openThree() {
  const ids = range(3).map((n) => `agent-${n}`);
  const agents = Object.fromEntries(ids.map((id) => [id, thinker("asker", { approve: ["bash"] })]));
  const { d, page } = await open({
    agents,
    roles: { asker: inOrder(use(tool("bash", { command: "true" })), "Done.") },
  });
  await shows(page, "agent-1");
  await follow(page, "Inbox");
  for (const id of ids) await d.start(id);
  const cards = page.locator(".approval");
  await eventually(() => cards.count()).toBe(3);
  const sent = [];
  page.on("request", (request) => request.url().endsWith("/approve") && sent.push(request.url()));
  const approve = cards.first().getByRole("button", { name: "Approve" });
  const isReady = () => eventually(() => approve.getAttribute("aria-disabled")).toBe("false");
  await isReady();
  return { d, page, cards, approve, isReady, sent };
}

export const approvals = () =>
  describe("a request for approval", () => {
    it("spells out what cannot be seen: on its card, in the feed's calls and in the inbox's copy", async () => {
      const command = "echo ok \u202e\u2066; touch hidden.txt\u2069 \u2066#\u2069\u202c";
      const boss = inOrder(
        use(tool("bash", { command })),
        use(tool("write_file", { path: "a\u202etxt.sh", content: "\tone\u200b\rtwo\n" })),
        "Done.",
      );
      const agents = { boss: thinker("boss", { approve: ["bash", "write_file"] }) };
      const { d, page } = await open({ agents, roles: { boss } });
      const spelled = String.raw`echo ok \u{202e}\u{2066}; touch hidden.txt\u{2069} \u{2066}#\u{2069}\u{202c}`;
      const isClean = async () => expect(await page.getByRole("main").textContent()).not.toMatch(HIDDEN);
      const card = page.locator(".approval");
      await d.start("boss");
      await sees(card, spelled);
      expect((await card.locator("mark").first().boundingBox()).width).toBeGreaterThan(50);
      await sees(feedOf(page).getByRole("button", { name: /^bash/ }), spelled);
      await isClean();
      await press(card, "Deny");
      await sees(card, String.raw`a\u{202e}txt.sh`);
      expect(await card.locator("ins").textContent()).toBe("+ \tone\\u{200b}\\rtwo");
      await isClean();
      await press(card, "Deny");
      await sees(page, "Done.");
      await follow(page, "Inbox");
      await page.getByText("Read", { exact: true }).click();
      await sees(page.locator(".message"), "hidden.txt");
      await isClean();
    });

    it("shows a question with its lines, and takes an option as the answer", async () => {
      const ask = tool("ask_owner", { question: "Which?\n- <b>red</b>", options: ["red", "blue"] });
      const { d, page } = await open({ roles: { boss: inOrder(use(ask), ({ results }) => `Got: ${results[0]}`) } });
      await d.start("boss");
      const card = page.locator(".approval");
      expect(await card.locator(".question-text").innerText()).toBe("Which?\n- <b>red</b>");
      await press(card, "blue");
      await sees(page, "Got: The owner answered: blue");
    });

    it("says that a yes for the run covers every agent in the tree", async () => {
      const { cards } = await openThree();
      const button = { name: "Allow for this run", description: /every agent in the run’s tree/ };
      await cards.first().getByRole("button", button).waitFor();
    });

    it("is not approved by the second click of a double-click, however slow that is", async () => {
      const { page, cards, approve, isReady, sent } = await openThree();
      await approve.click();
      await eventually(() => cards.count()).toBe(2);
      await isReady();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      await press(cards.last(), "Deny");
      await eventually(() => cards.count()).toBe(1);
      expect(sent).toHaveLength(1);
    });

    it("is not approved by a click that comes just as it slides under the pointer", async () => {
      const { d, page, cards, sent } = await openThree();
      await page.evaluate(() => {
        const clickAtOnce = new MutationObserver(() => {
          if (document.querySelectorAll(".approval").length !== 2) return;
          clickAtOnce.disconnect();
          document.querySelector<HTMLElement>(".approval .primary").click();
        });
        clickAtOnce.observe(document.body, { childList: true, subtree: true });
      });
      await d.call("deny", { approval_id: 1 });
      await eventually(() => cards.count()).toBe(2);
      await press(cards.last(), "Deny");
      await eventually(() => cards.count()).toBe(1);
      expect(sent).toEqual([]);
    });

    it("is not approved by a key that is still held down", async () => {
      const { page, cards, approve, isReady, sent } = await openThree();
      await approve.focus();
      await page.keyboard.down("Enter");
      await eventually(() => cards.count()).toBe(2);
      await isReady();
      await approve.focus();
      await page.keyboard.down("Enter");
      await page.keyboard.up("Enter");
      await press(cards.last(), "Deny");
      await eventually(() => cards.count()).toBe(1);
      expect(sent).toHaveLength(1);
    });
  });
