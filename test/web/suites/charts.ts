import { describe, expect, it } from "vitest";
import { manualClock } from "../../support/clock.ts";
import { child, fail, inOrder, never, range, thinker, use } from "../../support/script.ts";
import { eventually, feedOf, follow, open, pageOn, press, sees } from "../browser.ts";
import { startDaemon } from "../daemon.ts";

const DAY = 86_400_000;
const PRICES = { context_window: 100_000_000, prices: { input: 3, output: 15 } };

/** A reply that costs so many dollars. */
const costing = (usd, reply: object = { text: "Done." }) => ({
  ...reply,
  usage: { input: Math.round((usd / 3) * 1e6), output: 0 },
});
const goTo = (page, hash) => page.evaluate((to) => location.assign(to), hash);
const tab = (page, name) => follow(page.getByRole("navigation", { name: "Views" }), name);
const total = (page) => () => page.locator(".spend header strong").textContent();
const meters = (page, label) => () => page.getByLabel(label).locator("li > span").allTextContents();
const runs = (page) => () => page.locator(".run b").allTextContents();
const scrollTop = (page) => () => page.locator(".scroll").evaluate((element) => element.scrollTop);
const scrollTo = (locator, top) =>
  locator.evaluate((element, top) => {
    const scrolled = new Promise((resolve) => element.addEventListener("scroll", resolve));
    element.scrollTo({ top });
    return scrolled.then(() => {});
  }, top);

async function until(test) {
  await eventually(test).toBeTruthy();
}

/** A finished run with thirty children of long names, the first of which failed. */
async function openWide(width) {
  const children = range(30).map((n) =>
    child(n === 1 ? "bad" : "good", { name: `Review the changes to the payment gateway, part ${n}` }),
  );
  const roles = { boss: inOrder(use(...children), "Done."), bad: fail(404), good: "Fine." };
  const { d, page } = await open({ roles, browser: { viewport: { width, height: 700 } } });
  await d.run("boss");
  await goTo(page, "#/agents/boss/timeline");
  await sees(page.locator(".timeline"), "part 30");
  return { d, page };
}

export function charts() {
  describe("a timeline", () => {
    it("gives the longest bar to the agent that worked longest, and not to those that waited for a slot", async () => {
      const clock = manualClock();
      const took = (seconds) => () => new Promise((resolve) => clock.after(seconds * 1000, () => resolve("Fine.")));
      const children = [
        child("slow", { name: "Slow" }),
        ...range(4).map((n) => child("quick", { name: `Quick ${n}` })),
      ];
      const { d, page } = await open({
        clock,
        agents: { boss: thinker("boss") },
        config: { providers: { main: { ...PRICES, max_concurrent: 2 }, spare: PRICES } },
        roles: { boss: inOrder(use(...children), "Done."), slow: took(8), quick: took(3) },
      });
      const started = await d.start("boss");
      await until(() => d.model.of("slow").length);
      // Each step ends one call, and the next in line takes its slot.
      for (const [calls, ms] of [
        [1, 3000],
        [2, 3000],
        [3, 2000],
        [4, 1000],
      ]) {
        await until(() => d.model.of("quick").length === calls);
        await clock.advance(ms);
      }
      await until(async () => (await d.call("get_agent", { agent_id: "boss.4" })).status === "completed");
      await clock.advance(2000);
      await d.call("get_result", { execution_id: started.execution_id });

      await goTo(page, "#/agents/boss/timeline");
      await sees(page.getByRole("link", { name: /Quick 3/ }), "Ran 3 s, waited 6 s for a slot");
      const widths = await page
        .locator(".lanes li")
        .evaluateAll((rows) =>
          rows.map((row) =>
            Math.max(...[...row.querySelectorAll("[data-kind=running]")].map((bar) => bar.clientWidth)),
          ),
        );
      expect(widths.slice(2).map((width) => (width / widths[1]) * 8)).toEqual(range(4).map(() => expect.closeTo(3, 0)));
    });

    it("shows the time that ATN was down as a wait", async () => {
      const clock = manualClock();
      let calls = 0;
      const { d, page } = await open({ clock, roles: { boss: () => (calls++ ? "Done." : never()) } });
      await d.start("boss");
      await goTo(page, "#/agents/boss/timeline");
      await sees(page.locator(".timeline"), "Ran");
      await d.stop();
      clock.skip(60_000);
      await d.open();
      await sees(page, "Ran 0 ms, waited 1 min while ATN was down");
    });

    it.each([390, 1280])("has whole names, durations, a red failure and its axis in view at %i px", async (width) => {
      const { page } = await openWide(width);
      const lanes = page.locator(".lanes li");
      const isCut = (name) => name.scrollWidth > name.clientWidth || name.getBoundingClientRect().right > innerWidth;
      expect(await lanes.last().locator("b").evaluate(isCut)).toBe(false);
      expect(
        await lanes
          .last()
          .getByText(/^Ran \d/)
          .isVisible(),
      ).toBe(true);
      const colourOf = (n) =>
        lanes
          .nth(n)
          .locator("[data-kind=running]")
          .first()
          .evaluate((bar) => getComputedStyle(bar).backgroundColor);
      expect([await colourOf(1), await colourOf(2)]).toEqual(["rgb(190, 42, 42)", "rgb(34, 169, 90)"]);

      await scrollTo(page.locator(".scroll"), 700);
      const [axis, view] = [await page.locator(".axis").boundingBox(), await page.locator(".scroll").boundingBox()];
      expect(axis.y).toBeCloseTo(view.y, -1);
    });

    it("leads from a bar to its agent, and comes back to the same place", async () => {
      const { page } = await openWide(1280);
      await scrollTo(page.locator(".scroll"), 700);
      await page
        .getByRole("link", { name: /part 20\b/ })
        .locator("[data-kind=running]")
        .last()
        .click();
      await sees(feedOf(page), "Fine.");
      await page.goBack();
      await eventually(scrollTop(page)).toBe(700);
    });

    it("opens on the run that is being read", async () => {
      const { d, page } = await open({ roles: { boss: range(40).join("\n\n") } });
      for (const conversation of ["old", "old", "new"]) await d.run("boss", "Count.", { conversation });
      const opens = async (name) => {
        await tab(page, "Timeline");
        await sees(page.locator(".timeline figcaption"), name);
      };
      await goTo(page, "#/agents/boss?conversation=old");
      await sees(feedOf(page), "Run 2 completed");
      await opens("Run 2");

      await tab(page, "Feed");
      await feedOf(page).hover();
      await until(async () => {
        await page.mouse.wheel(0, -2000);
        return feedOf(page).evaluate((feed) => feed.scrollTop === 0);
      });
      await page.getByRole("button", { name: "Go to the latest" }).waitFor();
      await opens("Run 1");

      await goTo(page, "#/agents/boss?execution=boss@2");
      await sees(page, "Showing only run 2");
      await opens("Run 2");
    });
  });

  describe("spend", () => {
    it("shows the dearest agent and model of today, or of a day that is picked", async () => {
      const clock = manualClock();
      const { d, page } = await open({
        clock,
        agents: { boss: thinker("boss"), old: thinker("old", { provider: "spare" }) },
        roles: {
          old: costing(9),
          boss: inOrder(costing(0.3, use(child("leaf", { name: "Count the boats" }))), costing(0.0003)),
          leaf: costing(3),
        },
      });
      await d.run("old");
      clock.skip(DAY);
      await d.run("boss");
      await goTo(page, "#/spend");
      await eventually(total(page)).toBe("$12.30");
      await press(page, "Today");
      await eventually(total(page)).toBe("$3.30");
      await eventually(meters(page, "Most expensive agents")).toEqual(["Count the boats", "$3.00", "boss", "$0.30"]);
      expect(await meters(page, "Spend by model")()).toEqual(["main:scripted", "$3.30"]);
      await follow(page.getByLabel("Spend by subtree"), "boss");
      await page.getByRole("button", { name: "Today", pressed: true }).waitFor();
      await eventually(meters(page, "Most expensive agents")).toEqual([]);

      await goTo(page, "#/spend");
      await press(page, "7 days");
      await press(page, "Jan 7: $9.00");
      await eventually(meters(page, "Spend by model")).toEqual(["spare:scripted", "$9.00"]);
    });

    it("has one total after a call was cut off, and says what budgets set aside", async () => {
      const clock = manualClock();
      let calls = 0;
      const { d, page } = await open({ clock, roles: { boss: () => (calls++ ? costing(3) : never()) } });
      const { execution_id } = await d.start("boss");
      await until(() => calls);
      await goTo(page, "#/spend");
      await eventually(total(page)).toBe("$0.00");
      clock.skip(60_000);
      await d.stop();
      await d.open();
      const { usage } = await d.call("get_result", { execution_id });
      const figure = `$${usage.cost_usd.toFixed(2)}`;
      await eventually(total(page)).toBe(figure);
      await sees(page, `${figure} today`);
      await sees(page, `${figure} of $50.00`);
      await sees(page, /as \$0\.\d\d is set aside for calls that were cut off/);
    });

    it("lists every agent's budgets, and leads from a run that ran out to how to go on", async () => {
      const agents = {
        boss: thinker("boss", { budgets: { usd: { limit: 1, period: "daily" } } }),
        other: thinker("other", { budgets: { tokens: 90_000 } }),
      };
      const { d, page } = await open({
        clock: manualClock(),
        agents,
        roles: { boss: costing(3) },
        browser: { viewport: { width: 390, height: 700 } },
      });
      await d.run("boss");
      await d.run("boss");
      await follow(feedOf(page), "See its budgets");
      await sees(page, /Used up\. Renews Jan [78], 2030/);
      expect((await page.getByText("Used up").boundingBox()).y).toBeLessThan(660);
      await goTo(page, "#/spend");
      await eventually(meters(page, "Budgets")).toEqual([
        ...["Daily, all agents", "$3.00 of $50.00"],
        ...["Daily, boss", "$3.00 of $1.00"],
        ...["Per run, other", "0 tokens of 90K tokens"],
      ]);
      await sees(page, "To raise it, set budgets.usd in config.yaml");
      await follow(page, "Raise it in Settings");
      await eventually(() => page.url()).toContain("#/agents/boss/settings");
    });

    it("follows a limit that is raised, and the turn of the day", async () => {
      const clock = manualClock("2030-01-07T23:59:30Z");
      const agents = { boss: thinker("boss", { budgets: { usd: 5 } }) };
      const d = await startDaemon({ clock, agents, roles: { boss: costing(3) }, hasConfigFile: true });
      const page = await pageOn(d);
      await page.clock.install({ time: clock.now() - 25_000 });
      await page.goto(d.link);
      await d.run("boss");
      await follow(page.getByRole("navigation", { name: "Pages" }), "Spend");
      await press(page, "Today");
      await sees(page, "$3.00 of $5.00");
      await d.call("update_agent", { agent_id: "boss", budgets: { usd: 7 } });
      await sees(page, "$3.00 of $7.00");
      d.configure({ budgets: { usd: { limit: 80, period: "daily" } } });
      await d.call("reload");
      await sees(page, "$3.00 of $80.00");

      clock.skip(60_000);
      await page.clock.fastForward(60_000);
      await sees(page, "$0.00 of $80.00");
      await eventually(total(page)).toBe("$0.00");
      await eventually(() => page.getByText("$3.00 today").count()).toBe(0);
    });

    it("shows an error, and not the last period's figures, while ATN is away", async () => {
      const { d, page } = await open({ roles: { boss: costing(3) } });
      await d.run("boss");
      await goTo(page, "#/spend");
      await eventually(total(page)).toBe("$3.00");
      await d.stop();
      await press(page, "7 days");
      await sees(page.locator(".spend").getByRole("alert"), "cannot be reached");
      expect(await page.locator(".spend").innerText()).not.toContain("$");
      await d.open();
      await eventually(total(page)).toBe("$3.00");
    });

    it("shows a model with no price in tokens", async () => {
      const { d, page } = await open({
        agents: { boss: thinker("boss"), free: thinker("boss", { provider: "spare" }) },
        config: { providers: { main: PRICES, spare: { context_window: 100_000_000 } } },
        // A scripted model is known to be free.
        spareModel: { provider: "unlisted" },
        roles: { boss: costing(3) },
      });
      for (const id of ["boss", "free"]) await d.run(id);
      await goTo(page, "#/spend");
      await eventually(meters(page, "Spend by model")).toEqual([
        ...["main:scripted", "$3.00"],
        ...["spare:scripted", "1M tokens · no known price"],
      ]);
    });
  });

  describe("history", () => {
    it("lists every run across a restart, goes on updating, and keeps its place", async () => {
      const watch = { steps: [{ type: "pull", config: { source: "boss" }, stop_if: "unchanged" }] };
      const { d, page } = await open({ agents: { boss: thinker("boss"), watch }, roles: { boss: "Yes." } });
      const runMore = async (times) => {
        for (const _ of range(times)) await d.run("watch", "");
      };
      const upTo = (last) => range(last).map((n) => `Run ${last + 1 - n}`);
      await d.run("boss");
      await runMore(55);
      await goTo(page, "#/agents/watch/history");
      await sees(page.getByRole("link", { name: /Run 55/ }), "Nothing new, so stop_if ended it");
      await press(page, "Show earlier runs");
      await eventually(runs(page)).toEqual(upTo(55));
      await runMore(8);
      await eventually(runs(page)).toEqual(upTo(63));
      await d.stop();
      await sees(page, "The connection to ATN is lost");
      await d.open();
      await runMore(2);
      await eventually(runs(page)).toEqual(upTo(65));
      // The runs can arrive before the stream is back, and this banner changes how far the list can scroll.
      await page.getByText("The connection to ATN is lost").waitFor({ state: "detached" });

      await page.getByRole("link", { name: /Run 4\b/ }).scrollIntoViewIfNeeded();
      const place = (await scrollTop(page)()) - 10;
      await scrollTo(page.locator(".scroll"), place);
      // Playwright's own click scrolls when it has to try again.
      await page.getByRole("link", { name: /Run 6\b/ }).dispatchEvent("click");
      await sees(page, "Showing only run 6");
      await page.goBack();
      await eventually(runs(page)).toEqual(upTo(65));
      await eventually(scrollTop(page)).toBe(place);
    });
  });

  describe("a long message", () => {
    it("stays open after a visit to another view", async () => {
      const { d, page } = await open({ roles: { boss: "Yes." } });
      await d.run("boss", range(30).join("\n"));
      await press(page, "Show more");
      await tab(page, "History");
      await sees(page, "By you");
      await tab(page, "Feed");
      await page.getByRole("button", { name: "Show less" }).waitFor();
    });
  });
}
