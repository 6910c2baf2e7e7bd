import { describe, expect, it } from "vitest";
import { child, inOrder, never, range, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, open, press, say, sees } from "../browser.ts";
import { PAUSE } from "../daemon.ts";

const browser = { permissions: ["clipboard-read", "clipboard-write"] };
const clipboard = (page) => () => page.evaluate(() => navigator.clipboard.readText());
const fenced = (language, code) => `\`\`\`${language}\n${code}\n\`\`\``;

export const text = () =>
  describe("text in the feed", () => {
    it("is the owner's own characters, and a reply's HTML, diagram and paths as they were written", async () => {
      const html = "<ul>\n  <li>\n\n    <b>One</b>\n  </li>\n</ul>";
      const diagram = `+${"-".repeat(200)}+`;
      const reply = `${html}\n\nSee [the loop](src/the%20loop.ts:12).\n\n${fenced("", diagram)}`;
      const { page } = await open({ roles: { boss: reply }, browser });
      await say(page, "Fix __init__.py and delete *.tmp and *.log");
      await sees(page, "Run 1 completed");
      await sees(page.locator(".message.own"), "Fix __init__.py and delete *.tmp and *.log");
      await sees(page, "See the loop (src/the loop.ts:12).");
      const blocks = page.locator(".code-block pre");
      expect((await blocks.first().innerText()).trimEnd()).toBe(html);
      expect(await blocks.last().evaluate((pre) => pre.scrollWidth > pre.clientWidth)).toBe(true);
      await press(page, "Copy reply");
      await eventually(clipboard(page)).toBe(reply);
    });

    it("highlights a long block of code, with a script that is fetched only then", async () => {
      const code = "const a_b_c = x[0] * y[1] * z[2] > 3;\n".repeat(450);
      const { d, page } = await open({ roles: { boss: inOrder("Plain.", `**Here:**\n\n${fenced("ts", code)}`) } });
      const isFetched = () => page.evaluate(() => performance.getEntries().some(({ name }) => /grammars/.test(name)));
      await d.run("boss");
      await sees(page, "Run 1 completed");
      expect(await isFetched()).toBe(false);
      await d.run("boss");
      await sees(feedOf(page).locator("strong"), "Here:");
      await eventually(() => page.locator(".hljs-keyword").count()).toBe(450);
      expect(await isFetched()).toBe(true);
    });

    it("shows an output's colours, and copies it and a diff", async () => {
      const edit = tool("edit_file", { path: "a.txt", old_string: "one\ntwo", new_string: "one\nthree" });
      const boss = inOrder(use(edit, tool("read_file", { path: "test.log" })), "Done.");
      const files = { "a.txt": "one\ntwo\n", "test.log": "\x1b[1;31mFAIL\x1b[0m one test" };
      const { d, page } = await open({ roles: { boss }, files, browser });
      await d.run("boss");
      await page.getByRole("button", { name: /^read_file/ }).click();
      await sees(page.locator(".result [data-colour=red]"), "FAIL");
      await press(page, "Copy output");
      await eventually(clipboard(page)).toContain("FAIL one test");
      await press(page, "Copy diff");
      await eventually(clipboard(page)).toBe(" one\n-two\n+three\n");
    });

    it("is copied whole when the selection covers many screens", async () => {
      const part = (turn) => `Part ${turn + 1}.\n\n${"A line.\n\n".repeat(20)}`;
      const boss = ({ turn }) => (turn < 12 ? { text: part(turn), ...use(tool("list_directory")) } : "The end.");
      const { d, page } = await open({ roles: { boss }, browser });
      const copied = async () => {
        await page.keyboard.press("Control+c");
        return (await clipboard(page)()).match(/(?<=Part )\d+/g)?.map(Number);
      };
      await d.run("boss");
      await page.getByText("The end.").click();
      await page.mouse.wheel(0, -100_000);
      await page.getByText("Part 1.").click({ modifiers: ["Shift"], position: { x: 0, y: 8 } });
      await eventually(copied).toEqual(range(12));
      await page.getByText("Part 1.").click();
      await eventually(() => page.getByText("Part 6.").count()).toBe(0);
      await page.keyboard.press("Control+a");
      await eventually(copied).toEqual(range(12));
    });

    it.each([
      ["a notice", ["Done."]],
      ["await_agent", [use(tool("await_agent", { agent_id: "boss.1" })), "Done."]],
    ])("has all of a child's long result that came by %s", async (how, rest) => {
      const leaf = `**Boats**\n\n${'A "line" of the report. '.repeat(2400)}THE END`;
      const boss = inOrder(use(child("leaf", { max_tokens: 64_000 })), ...rest);
      const { d, page } = await open({ roles: { boss, leaf } });
      await d.run("boss");
      const card = page.locator(how === "a notice" ? ".message:not(.own)" : ".awaited");
      await sees(card.locator("strong"), "Boats");
      await press(card, "Show more");
      await sees(card, "THE END");
      expect(await card.innerText()).not.toContain("get_output");
    });

    it("lays out the briefing, and an approval that was answered", async () => {
      const agents = { boss: thinker("boss", { briefing: true, approve: ["bash"], description: "Runs the port" }) };
      const boss = inOrder(use(tool("bash", { command: "touch pears" })), "Done.");
      const { d, page } = await open({ agents, roles: { boss } });
      await d.start("boss");
      await page.getByRole("button", { name: /^Briefing/ }).click();
      await sees(page.locator(".briefing"), "Runs the port");
      await sees(page.locator(".approval"), "touch pears");
      await d.call("deny", { approval_id: 1, reason: "Not today" });
      await follow(page, "Inbox");
      await page.getByText("Read", { exact: true }).click();
      await sees(page, "You denied: Not today");
      expect(await page.getByRole("main").innerText()).not.toMatch(/approval_id|[{}]/);
    });

    it("keeps what had streamed before an interrupt, also after a reload, and no model reads it", async () => {
      const boss = ({ heard }) => (heard.includes("Again") ? "Yes." : `Half a reply${PAUSE} and the rest.`);
      const { d, page } = await open({ roles: { boss } });
      await say(page, "Tell me.");
      await sees(page, "Half a reply");
      await d.call("interrupt_agent", { agent_id: "boss" });
      await sees(page, "Interrupted by the owner.");
      await eventually(() => page.getByText("Half a reply").count()).toBe(1);
      await page.reload();
      await eventually(() => feedOf(page).innerText()).toMatch(/Half a reply\s+Interrupted/);
      expect(JSON.stringify(await d.call("get_transcript", { agent_id: "boss" }))).not.toContain("Half");
    });

    it("keeps a message's time when it is read", async () => {
      const { d, page } = await open({ roles: { boss: inOrder(`Busy${PAUSE}.`, "Noted.") } });
      await say(page, "Tell me.");
      await sees(page, "Busy");
      await say(page, "Be brief.");
      await sees(page, "Not read yet");
      const time = () => page.locator(".message", { hasText: "Be brief." }).locator("time").getAttribute("datetime");
      const sent = await time();
      d.flow();
      await sees(page, "Noted.");
      expect(await time()).toBe(sent);
    });

    it("reaches every unread message", async () => {
      const { d, page } = await open({ roles: { boss: never } });
      await say(page, "Begin.");
      await sees(page, "Working…");
      for (const n of range(105)) await d.call("send_message", { agent_id: "boss", content: `Note ${n}.` });
      await sees(feedOf(page), "Note 105.");
      await feedOf(page).hover();
      await page.mouse.wheel(0, -100_000);
      await press(page, "Show earlier unread messages");
      await sees(feedOf(page), "Note 1.");
    });
  });
