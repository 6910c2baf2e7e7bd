import { describe, expect, it } from "vitest";
import { count, gate, inOrder, script, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, mark, open, openFamily, press, say, sees } from "../browser.ts";
import { PAUSE } from "../daemon.ts";

export const feed = () =>
  describe("the feed", () => {
    it("streams Markdown and thinking, and takes a message while the agent runs", async () => {
      const boss = inOrder(
        { thinking: "Let me weigh it.", text: `The **first** half${PAUSE}, and the rest.` },
        "Noted.",
      );
      const { d, page } = await open({ roles: { boss } });
      await say(page, "Tell me.");
      await feedOf(page).locator("strong", { hasText: "first" }).waitFor();
      await sees(feedOf(page).getByRole("button", { name: /Thinking/ }), "Let me weigh it.");
      await page
        .context()
        .newPage()
        .then(async (late) => {
          await late.goto(page.url());
          await sees(late, "The first half");
          await late.close();
        });
      await say(page, "Be brief.");
      await sees(page, "Not read yet");
      d.flow();
      await sees(page, "Run 1 completed");
      const text = await feedOf(page).innerText();
      expect(text).toMatch(/Tell me.*The first half, and the rest.*Be brief.*Noted/s);
      expect(["first half", "Be brief", "Not read"].map((part) => count(text, part))).toEqual([1, 1, 0]);
    });

    it("follows its end as it grows, until the reader scrolls away", async () => {
      const lines = "A line of the report.\n\n".repeat(40);
      const boss = ({ turn }) =>
        turn < 8 ? { text: lines, ...use(tool("list_directory")) } : `${lines}Nearly${PAUSE} there.`;
      const { d, page } = await open({ roles: { boss } });
      const fromEnd = () => feedOf(page).evaluate((feed) => feed.scrollHeight - feed.scrollTop - feed.clientHeight);
      await say(page, "Report.");
      await sees(page, "Nearly");
      await eventually(fromEnd).toBeLessThan(2);
      await feedOf(page).hover();
      await page.mouse.wheel(0, -400);
      await eventually(fromEnd).toBeGreaterThan(300);
      d.flow();
      await page.getByText("Working…").waitFor({ state: "detached" });
      await sees(page, "Nearly there.");
      expect(await fromEnd()).toBeGreaterThan(300);
      await press(page, "Go to the latest");
      await eventually(fromEnd).toBeLessThan(2);
    });

    it("opens a tool call to its input and result, and shows an edit as a diff", async () => {
      const edit = tool("edit_file", { path: "a.txt", old_string: "one\ntwo", new_string: "one\nthree" });
      const boss = inOrder(use(edit, tool("bash", { command: "echo $((6 * 7))" }), tool("nonsense")), "Done.");
      const { d, page } = await open({ roles: { boss }, files: { "a.txt": "one\ntwo\n" } });
      await d.run("boss");
      await page.getByRole("button", { name: /^bash/ }).click();
      await sees(page.locator(".result"), "42");
      await sees(page.locator(".fields"), "echo $((6 * 7))");
      expect(await page.locator(".diff > *").allTextContents()).toEqual(["  one", "− two", "+ three"]);
      await mark(page.getByRole("button", { name: /^nonsense/ }), "Failed");
    });

    it("shows a pipeline's steps as they run, and the one that failed", async () => {
      const thought = gate();
      const steps = [
        { name: "fetch", ...script("echo fetched") },
        { name: "judge", type: "cognitive", config: { system: "[[judge]]", prompt: "Judge: {prev}" } },
        script("echo refused >&2; exit 1"),
      ];
      const { d, page } = await open({ agents: { job: { steps } }, roles: { judge: () => thought } });
      const step = (name) => page.locator(".step", { hasText: name });
      await d.start("job");
      await mark(step("fetch"), "Completed");
      await mark(step("judge"), "Running");
      thought.open("Fine.");
      await mark(step("Step 2"), "Failed");
      expect(await feedOf(page).innerText()).toMatch(
        /step 0.*fetched.*judge.*Fine\..*Step 2.*Step 2 \(script\).*refused.*Run 1 failed/s,
      );
    });

    it("names the sender of each notice, and draws who woke whom and what each subtree spent", async () => {
      const { page, finish } = await openFamily();
      finish();
      await eventually(() => page.locator(".message:not(.own)").innerText()).toMatch(
        /Survey the coast\s+completed.*done/s,
      );
      await follow(page, "Run 1 completed");
      await eventually(() => page.locator(".timeline li b").allTextContents()).toEqual([
        "boss",
        "Survey the coast",
        "Count the boats",
      ]);
      const drawn = [".lane-bar [data-kind=waiting]", ".lanes .start", ".lanes .wake"];
      expect(await Promise.all(drawn.map((what) => page.locator(what).count()))).toEqual([2, 2, 2]);
      await sees(page.locator(".timeline li").first(), "Woken by user, boss.1");

      await follow(page.getByRole("navigation", { name: "Pages" }), "Spend");
      await sees(page, /\$0\.\d\d of \$50\.00/);
      expect(await page.locator(".days-plot button").last().getAttribute("aria-label")).toMatch(/\$0\.(?!00)/);
      for (const name of ["boss", "Survey the coast"]) await follow(page.getByLabel("Spend by subtree"), name);
      await sees(page.getByLabel("Spend by subtree"), "Count the boats");
    });
  });
