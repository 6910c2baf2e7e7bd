import { describe, expect, it } from "vitest";
import { inOrder, range, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, open, pageOn, press, row, say, sees, shows, titles } from "../browser.ts";
import { crowded } from "../crowd.ts";
import { startDaemon } from "../daemon.ts";

export const strain = () =>
  describe("under strain, it", () => {
    it("says that the daemon is gone, keeps what was typed, and catches up with no gap or double", async () => {
      const agents = { boss: thinker("boss"), leaving: {} };
      const { d, page } = await open({ agents, roles: { boss: ({ turn }) => `Reply ${turn + 1}.` } });
      await d.run("boss");
      await sees(page, "Reply 1.");
      await row(page, "leaving").waitFor();
      await d.stop();
      await sees(page, "The connection to ATN is lost");
      await say(page, "Still there?");
      await sees(page.getByRole("alert"), "cannot be reached");

      // On another port, where the page cannot see it happen.
      await d.open(0);
      await d.run("boss");
      await d.call("remove_agent", { agent_id: "leaving" });
      await d.call("create_agent", { id: "arrived" });
      await d.stop();
      await d.open();
      await page.getByText("The connection to ATN is lost").waitFor({ state: "detached" });
      await press(page, "Send");
      await sees(page, "Run 3 completed");
      expect((await feedOf(page).innerText()).match(/Reply \d|Still there/g)).toEqual([
        "Reply 1",
        "Reply 2",
        "Still there",
        "Reply 3",
      ]);
      await eventually(() => titles(page)).toEqual(["boss", "arrived"]);
    });

    it("sends a message once, when its answer was lost and it is sent again", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await say(page, "Only once.");
      await page.getByRole("alert").waitFor();
      await press(page, "Send");
      await eventually(() => page.locator("#message").inputValue()).toBe("");
      expect((await d.call("list_events")).filter(({ data }) => data.preview === "Only once.")).toHaveLength(1);
    });

    it("keeps markup as text wherever it comes from, and loads no image", async () => {
      const markup = '<img src="/planted" onerror="window.injected = 1"><script>window.injected = 1</script>';
      const agents = { boss: thinker("boss", { name: markup }) };
      const reply = () => `${markup}\n\n![a chart](${d.url}/planted) [run](javascript:alert(1)) [swap](#token=x) END`;
      const boss = inOrder(use(tool("read_file", { path: "page.html" })), reply);
      const { d, page } = await open({ agents, roles: { boss }, files: { "page.html": markup } });
      const asked = [];
      page.on("request", (request) => asked.push(request.url()));
      await d.run("boss", markup);
      await page.getByRole("button", { name: /^read_file/ }).click();
      await sees(page, "END");
      await sees(page.locator(".result"), markup);
      await sees(page.locator("[data-kind=text]"), markup);
      await shows(page, markup);
      expect(await page.locator("main :is(img, script), .tree img").count()).toBe(0);
      expect(await page.locator(".markdown a").allTextContents()).toEqual([" a chart"]);
      expect(await page.evaluate("window.injected")).toBeUndefined();
      expect(asked.filter((url) => url.includes("planted") || !url.startsWith(d.url))).toEqual([]);
      expect((await fetch(d.url)).headers.get("content-security-policy")).toContain("default-src 'none'");
    });

    it("shows a reply that is too tangled to parse as it is", async () => {
      const { d, page } = await open({ roles: { boss: `${"> ".repeat(5000)}DEEP` } });
      await d.run("boss");
      await sees(feedOf(page), "> > DEEP");
    });

    it("draws only what is in view of a large tree and a long thread, and reaches all of both", async () => {
      const d = await crowded({ agents: 1500, turns: 150 });
      const page = await pageOn(d);
      await page.goto(d.link);
      await sees(feedOf(page), "Turn 150:");
      await page.locator("[role=tree][aria-busy=false]").waitFor();
      expect(await page.locator(".tree-row, .item").count()).toBeLessThan(120);
      await page.getByRole("searchbox").fill("Task 1499");
      await row(page, "Task 1499").waitFor();

      const seen = new Set();
      await eventually(async () => {
        const turns = await feedOf(page).evaluate(async (feed) => {
          const found = [];
          for (let frame = 0; frame < 20; frame++) {
            feed.scrollBy(0, -300);
            await new Promise(requestAnimationFrame);
            found.push((feed.textContent.match(/(?<=Turn )\d+(?=:)/g) ?? []).map(Number));
          }
          return found;
        });
        for (const drawn of turns) expect(drawn).toEqual(drawn.map((_, index) => drawn[0] + index));
        for (const turn of turns.flat()) seen.add(turn);
        return range(150).filter((turn) => !seen.has(turn));
      }).toEqual([]);
      await press(page, "Go to the latest");
      await sees(feedOf(page), "Turn 150:");
    });

    it("hands its token to a new tab, and leaves none in the browser once the last is closed", async () => {
      const { d, page } = await open();
      await shows(page, "boss");
      const context = page.context();
      const second = await context.newPage();
      await second.goto(`${d.url}/#/agents/boss/history`);
      await sees(second, "It has not run yet");
      expect(JSON.stringify(await context.storageState())).not.toContain(d.session.address.token);
      await Promise.all([page.close(), second.close()]);

      const [third, fourth] = [await context.newPage(), await context.newPage()];
      await third.goto(d.url);
      await sees(third, "needs its token");
      await fourth.goto(d.link);
      await shows(third, "boss");
    });

    it("asks for the link when it has no token, or a wrong one", async () => {
      const d = await startDaemon({ agents: { boss: thinker("boss") } });
      const page = await pageOn(d);
      await page.goto(`${d.url}/#/agents/boss/history`);
      for (const [heading, pasted] of [
        ["needs its token", "wrong"],
        ["not the ATN that", d.link],
      ]) {
        await sees(page, heading);
        await page.getByLabel("Link or token").fill(pasted);
        await page.keyboard.press("Enter");
      }
      await sees(page, "It has not run yet");
    });
  });
