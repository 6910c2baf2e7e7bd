import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { child, gate, inOrder, never, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, open, press, say, sees, shows } from "../browser.ts";

const box = (page) => page.getByRole("textbox", { name: /^Message/ });
const typed = (page) => () => box(page).inputValue();
const posted = async (d) =>
  (await d.call("list_events")).filter(({ type }) => type === "message.posted").map(({ data }) => data.preview);
const fromEnd = (page) => () => feedOf(page).evaluate((feed) => feed.scrollHeight - feed.scrollTop - feed.clientHeight);
const tall = (turn) => `Part ${turn}.\n\n${"A line of the report.\n\n".repeat(30)}`;

/** The browser animates Home, and can stop short when an item above is measured on the way. */
const toTopByKey = (page) =>
  eventually(async () => {
    await feedOf(page).press("Home");
    return feedOf(page).getByText("Begin.").isVisible();
  }).toBe(true);

async function popOut(page) {
  const [popup] = await Promise.all([page.waitForEvent("popup"), press(page.getByRole("main"), "Pop out")]);
  await shows(popup, "boss");
  return popup;
}

async function choose(page, name) {
  await press(page, "New, fork or rename");
  await page.getByRole("menuitem", { name }).click();
}

export const typedText = () => {
  describe("typed text", () => {
    it("moves into a pop-out and back, and Dock leaves other tabs alone", async () => {
      const { d, page } = await open();
      await box(page).fill("Begun here");
      const other = await page.context().newPage();
      await other.goto(`${d.url}/#/inbox`);
      await shows(other, "Inbox");
      const popup = await popOut(page);
      await eventually(typed(popup)).toBe("Begun here");
      expect(await typed(page)()).toBe("");

      await box(page).fill("An older thought");
      await box(popup).fill("Finished there");
      await Promise.all([popup.waitForEvent("close"), press(popup, "Dock").catch(() => {})]);
      await eventually(typed(page)).toBe("Finished there");
      await sees(page.getByRole("list", { name: "Outbox" }), "An older thought");
      expect(other.url()).toMatch(/#\/inbox$/);

      const again = await popOut(page);
      await eventually(typed(again)).toBe("Finished there");
      await again.evaluate(() => close()).catch(() => {});
      await eventually(typed(page)).toBe("Finished there");
    });

    it("outlasts another view, a reload and a link with a wrong token, here or in another tab", async () => {
      const { d, page } = await open({ roles: { boss: "Still here." } });
      await box(page).fill("Half a thought");
      await follow(page, "Inbox");
      await page.goBack();
      await page.reload();
      await box(page).waitFor();
      const address = page.url();
      await page.goto(`${d.url}/#token=wrong`);
      await sees(page, "That link’s token does not work here.");
      const other = await page.context().newPage();
      await other.goto(`${d.url}/#token=wrong`);
      await other.getByLabel(/token/i).waitFor();
      await d.run("boss");
      await sees(page, "Still here.");
      expect([await typed(page)(), page.url().split("?")[0]]).toEqual(["Half a thought", address]);
    });

    it("leaves the box at once while the daemon hangs, and each message arrives once, in order", async () => {
      const { d, page } = await open({ roles: { boss: never } });
      const hang = Promise.withResolvers<void>();
      await page.route("**/messages", (route) => hang.promise.then(() => route.continue()));
      await say(page, "First.");
      await sees(page, "Sending…");
      expect(await typed(page)()).toBe("");
      await follow(page, "History");
      await follow(page, "Feed");
      await say(page, "First.");
      await say(page, "Second.");
      hang.resolve();
      await page.getByRole("list", { name: "Outbox" }).waitFor({ state: "detached" });
      expect(await posted(d)).toEqual(["First.", "Second."]);
    });

    it("goes to the new conversation after a running agent is reset", async () => {
      const late = gate();
      const boss = ({ heard }) => (heard.includes("apples") ? late : "Plenty of pears.");
      const { page } = await open({ roles: { boss } });
      await say(page, "About apples.");
      await sees(page, "Working…");
      await press(page, "More actions");
      await page.getByRole("menuitem", { name: "Reset conversation" }).click();
      await press(page.getByRole("dialog"), "Reset");
      await sees(page, "Nothing here yet");
      await say(page, "And now?");
      await sees(page, "Plenty of pears.");
      late.open("Seven apples.");
      await page.getByRole("tree").getByRole("img", { name: "Idle" }).waitFor();
      await page.reload();
      await eventually(() => feedOf(page).innerText()).toMatch(/And now\?.*Plenty of pears/s);
      expect(await feedOf(page).innerText()).not.toContain("apples");
    });
  });

  describe("the place in a feed", () => {
    it("is the same after a visit to a child, with what was unfolded, until a message is sent", async () => {
      const step = (turn) => (turn === 4 ? child("leaf", { name: "Helper" }) : tool("list_directory"));
      const boss = ({ turn }) => (turn < 7 ? { text: tall(turn), ...use(step(turn)) } : "Done.");
      const { d, page } = await open({ roles: { boss, leaf: "Seven boats." } });
      await d.run("boss", "A long task.\n".repeat(30));
      await sees(page, "Run 1 completed");
      await feedOf(page).hover();
      await page.mouse.wheel(0, -100_000);
      await press(page, "Show more");
      const link = page.locator(".delegation");
      await eventually(async () => {
        await feedOf(page).evaluate((feed) => feed.scrollBy(0, 400));
        return link.isVisible();
      }).toBe(true);
      await link.evaluate((element) => element.scrollIntoView({ block: "center" }));
      await link.hover();
      // Playwright's own click scrolls when it has to try again.
      const y = await link.evaluate((element) => {
        element.click();
        return element.getBoundingClientRect().y;
      });
      await shows(page, "Helper");
      await page.goBack();
      await eventually(async () => Math.abs((await link.boundingBox()).y - y)).toBeLessThan(2);
      await feedOf(page).hover();
      await page.mouse.wheel(0, -100_000);
      await sees(page, "Show less");

      await say(page, "One more thing.");
      await sees(feedOf(page), "One more thing.");
      await eventually(fromEnd(page)).toBeLessThan(2);
    });

    it.each([
      ["the wheel", (page) => page.mouse.wheel(0, -100_000), "Begin."],
      ["a key", toTopByKey, "Begin."],
      ["a message", (page) => say(page, "One more thing."), "One more thing."],
    ])("can be left by %s after a return, while its items change size", async (_, leave, text) => {
      const boss = ({ turn }) => (turn < 7 ? { text: tall(turn), ...use(tool("list_directory")) } : "Done.");
      const { d, page } = await open({ roles: { boss } });
      await d.run("boss", "Begin.");
      await sees(page, "Run 1 completed");
      await feedOf(page).hover();
      await page.mouse.wheel(0, -2500);
      await page.getByRole("button", { name: "Go to the latest" }).waitFor();
      await follow(page, "History");
      await feedOf(page).waitFor({ state: "detached" });
      // As a reply does while it streams.
      await page.evaluate(() => {
        const sheet = new CSSStyleSheet();
        document.adoptedStyleSheets = [sheet];
        let height = 0;
        const change = () => {
          height = 1 - height;
          sheet.replaceSync(`[data-kind="text"] { border-bottom: ${height}px solid }`);
          requestAnimationFrame(change);
        };
        change();
      });
      await follow(page, "Feed");
      await page.getByRole("button", { name: "Go to the latest" }).waitFor();
      await feedOf(page).hover();
      await leave(page);
      await sees(feedOf(page), text);
    });

    it("is the same deep in a long reply, when the reader left before its size was noted", async () => {
      const long = Array.from({ length: 100 }, (_, line) => `Line ${line}.`).join("\n\n");
      const boss = ({ turn }) =>
        turn < 40 ? { text: turn === 3 ? long : "On.", ...use(tool("list_directory")) } : "Done.";
      const { d, page } = await open({ roles: { boss } });
      await d.run("boss");
      await page.reload();
      await sees(page, "Run 1 completed");
      const y = await feedOf(page).evaluate(async (feed) => {
        const frame = () => new Promise(requestAnimationFrame);
        const line = () => [...feed.querySelectorAll("p")].find((each) => each.textContent === "Line 60.");
        const top = () => line().getBoundingClientRect().y;
        const distance = () => (line()?.checkVisibility({ visibilityProperty: true }) ? top() - 400 : -300);
        while (Math.abs(distance()) > 1) {
          feed.scrollBy(0, distance());
          await frame().then(frame).then(frame);
        }
        location.hash = "#/inbox";
        return top();
      });
      await shows(page, "Inbox");
      await page.goBack();
      await eventually(async () => Math.abs((await page.getByText("Line 60.").boundingBox()).y - y)).toBeLessThan(2);
    });
  });

  describe("a conversation", () => {
    it("begins in a chosen folder, is renamed, and is forked", async () => {
      const agents = { boss: thinker("boss", { workspace: undefined }) };
      const { d, page } = await open({ agents, roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await sees(page, "Run 1 completed");
      await choose(page, "New conversation");
      await page.getByLabel("Folder").fill(join(d.dir, "typo"));
      await press(page, "Begin");
      await sees(page.getByRole("alert"), "is not a folder");
      await page.getByLabel("Folder").fill(d.dir);
      await press(page, "Begin");
      await sees(page, "Nothing here yet");
      await say(page, "About pears.");
      await sees(page, "Run 2 completed");
      await choose(page, "Rename");
      await page.getByLabel("Title").fill("Orchard");
      await press(page, "Rename");
      await page.getByRole("button", { name: "Conversation: Orchard" }).waitFor();
      await choose(page, "Fork");
      await sees(page, "Forked here");
      expect((await d.call("list_conversations")).slice(0, 2)).toEqual(
        Array(2).fill(expect.objectContaining({ title: "Orchard", workspace: d.dir })),
      );
      expect((await d.run("boss", "More.", { cwd: d.dir })).conversation).toBe("boss#2");
    });

    it("is rewound to before a message, with the files if they are asked for", async () => {
      const boss = inOrder("Yes.", use(tool("write_file", { path: "pears.txt", content: "Two" })), "Written.");
      const { d, page } = await open({ roles: { boss } });
      await d.run("boss", "About apples.");
      await d.run("boss", "Write of pears.");
      await sees(page, "Run 2 completed");
      await box(page).fill("Half a thought");
      await press(page.locator(".message", { hasText: "pears" }), "Rewind to here");
      await page.getByLabel(/1 file changed since: pears.txt/).check();
      await press(page, "Rewind");
      await sees(page, "Forked here");
      expect((await feedOf(page).innerText()).match(/apples|pears/g)).toEqual(["apples"]);
      expect([await typed(page)(), existsSync(join(d.dir, "pears.txt"))]).toEqual(["Write of pears.", false]);
      await sees(page.getByRole("list", { name: "Outbox" }), "Half a thought");
    });

    it("is rewound with the message's attachments, which can be sent again", async () => {
      const { d, page } = await open({ roles: { boss: ({ heard }) => `Read: ${heard.match(/Seven \S+/g)}` } });
      const attachments = [{ name: "count.txt", data: Buffer.from("Seven böats").toString("base64") }];
      await d.run("boss", "", { attachments });
      await press(page, "Rewind to here");
      await press(page, "Rewind");
      await sees(page.getByRole("list", { name: "Files to send" }), "count.txt");
      await page.getByText("Run 1 completed").waitFor({ state: "detached" });
      await press(page, "Send");
      await sees(page, "Run 2 completed");
      await sees(page, /^Read: Seven böats$/);
    });

    it("is made once when Fork, New conversation or Rewind is tried again after a lost answer", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await d.run("boss", "About apples.");
      await sees(page, "Run 1 completed");
      const loseAnswer = (path) => page.route(path, (route) => route.fetch().then(() => route.abort()), { times: 1 });
      const shown = () => new URLSearchParams(page.url().split("?")[1]).get("conversation");

      await loseAnswer("**/fork");
      await choose(page, "Fork");
      await sees(page, "cannot be reached");
      await choose(page, "Fork");
      await sees(page, "Forked here");
      expect(shown()).toBe("boss#2");

      await loseAnswer("**/fork");
      await press(page, "Rewind to here");
      await press(page, "Rewind");
      await sees(page.getByRole("dialog"), "cannot be reached");
      await press(page, "Rewind");
      await eventually(shown).toBe("boss#3");

      await loseAnswer("**/boss/conversations");
      await choose(page, "New conversation");
      await press(page, "Begin");
      await sees(page.getByRole("dialog"), "cannot be reached");
      await press(page, "Begin");
      await eventually(shown).toBe("boss#4");
    });
  });

  describe("attachments", () => {
    const transfer = (page, type, name) =>
      box(page).evaluate(
        (target, [type, name]) => {
          const data = new DataTransfer();
          data.items.add(new File([`In ${name}`], name));
          const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
          target.dispatchEvent(type === "paste" ? new ClipboardEvent(type, init) : new DragEvent(type, init));
        },
        [type, name],
      );

    it("come by paste, drop and picker, and reach the model", async () => {
      const { d, page } = await open({ roles: { boss: ({ heard }) => `Read: ${heard.match(/In \w+/g)}` } });
      await transfer(page, "paste", "pasted.txt");
      await sees(page, "pasted.txt");
      await transfer(page, "drop", "dropped.txt");
      await transfer(page, "drop", "unwanted.txt");
      await press(page, "Remove unwanted.txt");
      writeFileSync(join(d.dir, "picked.txt"), "In picked");
      const [picker] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Attach files")]);
      await picker.setFiles(join(d.dir, "picked.txt"));
      await sees(page, "picked.txt");
      await press(page, "Send");
      await sees(page, "Read: In pasted,In dropped,In picked");
    });

    it("that are refused say why, and stay in the box with the text", async () => {
      const { page } = await open();
      const pick = (name, buffer) => page.locator("[type=file]").setInputFiles({ name, mimeType: "x/y", buffer });
      await pick("program.bin", Buffer.from([0, 159, 146, 150, 0]));
      await sees(page, "program.bin");
      await say(page, "Look at this.");
      await sees(page.getByRole("alert"), "Cannot attach program.bin");
      expect(await typed(page)()).toBe("Look at this.");
      await sees(page.getByRole("list", { name: "Files to send" }), "program.bin");
    });
  });
};
