import { describe, expect, it } from "vitest";
import { script, thinker } from "../../support/script.ts";
import { eventually, feedOf, follow, mark, open, openFamily, press, row, shows, titles } from "../browser.ts";

/** Notes each depth transition's animations as they begin. */
function watchTransitions() {
  const start = document.startViewTransition.bind(document);
  (window as any).seen = [];
  document.startViewTransition = (update) => {
    const transition = start(update);
    transition.ready.then(() => {
      const effects = document.getAnimations().map(({ effect }) => effect as KeyframeEffect);
      const of = (side) => {
        const effect = effects.find(({ pseudoElement }) => pseudoElement === `::view-transition-${side}(panel)`)!;
        const frames = effect.getKeyframes();
        const path = frames.map(({ scale, opacity }) => `${scale} ${opacity}`).join(" > ");
        return `${path}, ${effect.getTiming().duration} ms ${frames[0].easing}`;
      };
      (window as any).seen.push({ old: of("old"), new: of("new") });
    });
    return transition;
  };
}

export const tree = () =>
  describe("the tree", () => {
    it("grows live, by depth, with each agent's status, activity and cost", async () => {
      const { page, finish } = await openFamily();
      const leaf = row(page, "Count the boats");
      expect(await leaf.getAttribute("aria-level")).toBe("3");
      const lefts = await page.locator(".tree-title").evaluateAll((all) => all.map((e) => e.getBoundingClientRect().x));
      expect(lefts[0] < lefts[1] && lefts[1] < lefts[2]).toBe(true);
      await eventually(() => page.url()).toMatch(/\/#\/agents\/boss\?conversation=boss%231$/);
      finish();
      await mark(leaf, "Completed");
      await mark(row(page, "boss"), "Idle");
      await eventually(() => row(page, "boss").innerText()).toMatch(/boss\s+4\s+\$0\.\d\d/);
    });

    it("marks an error, a stopped agent and one that is off, and drops one that is removed", async () => {
      const agents = { boss: thinker("boss"), broken: { steps: [script("exit 1")] }, off: { active: false } };
      const { d, page } = await open({ agents });
      await mark(row(page, "off"), "Off");
      await d.run("broken");
      await mark(row(page, "broken"), "Error");
      await d.call("kill_agent", { agent_id: "boss" });
      await mark(row(page, "boss"), "Stopped");
      await d.call("remove_agent", { agent_id: "broken" });
      await eventually(() => titles(page)).toEqual(["boss", "off"]);
    });

    it("is searched, folded and walked by keyboard alone", async () => {
      const { page } = await openFamily();
      const keys = async (...all) => {
        for (const key of all) await page.keyboard.press(key);
      };
      await keys("/", "ArrowDown", "ArrowDown", "ArrowLeft");
      await eventually(() => titles(page)).toEqual(["boss", "Survey the coast"]);
      await keys("ArrowRight", "ArrowRight", "Enter");
      await shows(page, "Count the boats");
      await keys("ArrowLeft", "Enter");
      await shows(page, "Survey the coast");
      await press(page, "Collapse all");
      await eventually(() => titles(page)).toEqual(["boss"]);

      await keys("/");
      await page.keyboard.type("COAST");
      await eventually(() => titles(page)).toEqual(["boss", "Survey the coast"]);
      await page.getByRole("searchbox").fill("boats");
      await eventually(() => titles(page)).toHaveLength(3);
      await keys("Enter");
      await shows(page, "Count the boats");
    });

    it("is entered through a delegation, and left by breadcrumbs and Back, with a URL for each agent", async () => {
      const { page, finish } = await openFamily();
      const delegation = page.locator(".delegation");
      await eventually(() => delegation.innerText()).toMatch(/🚀\s+Survey the coast\s+↗.*Waiting/s);
      await delegation.click();
      await shows(page, "Survey the coast");
      await eventually(() => delegation.innerText()).toMatch(/Count the boats.*Running/s);
      finish();
      await eventually(() => delegation.innerText()).toContain("Completed");
      await follow(feedOf(page), /Count the boats/);
      await shows(page, "Count the boats");
      await page.reload();
      await follow(page.getByRole("navigation", { name: "Breadcrumbs" }), "boss");
      await shows(page, "boss");
      await page.goBack();
      await shows(page, "Count the boats");
    });

    it("zooms in and out over 400 ms, and not at all for one who wants less motion", async () => {
      const { page } = await openFamily({ reducedMotion: "no-preference" });
      const seen = () => page.evaluate(() => (window as any).seen);
      await page.evaluate(watchTransitions);
      expect(await page.locator(".tree .mark i").evaluate((dot) => dot.getAnimations().length)).toBe(1);
      await page.locator(".delegation").click();
      await eventually(seen).toHaveLength(1);
      await page.goBack();
      await eventually(seen).toEqual([
        { old: "none 1 > 1.08 0, 400 ms ease-in-out", new: "0.92 0 > none 1, 400 ms ease-in-out" },
        { old: "none 1 > 0.92 0, 400 ms ease-in-out", new: "1.08 0 > none 1, 400 ms ease-in-out" },
      ]);
      await page.emulateMedia({ reducedMotion: "reduce" });
      await row(page, "Count the boats").click();
      await shows(page, "Count the boats");
      expect(await seen()).toHaveLength(2);
    });
  });
