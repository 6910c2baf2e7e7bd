import axe from "axe-core";
import { describe, expect, it } from "vitest";
import { eventually, openFamily, pageOn, press, row, shows } from "../browser.ts";
import { startScene, VIEWS, visit } from "../scene.ts";

export async function faultsOn(page, view) {
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) =>
    nodes.map(({ target, failureSummary }) => `${view}: ${id} ${target} ${failureSummary}`),
  );
}

export const access = () =>
  describe("for everyone, it", () => {
    it.each([
      ["light", { width: 1400, height: 900 }],
      ["dark", { width: 390, height: 700 }],
    ])(
      "has no serious fault by axe and no sideways scroll in any view, when %s at %o",
      async (colorScheme, viewport) => {
        const d = await startScene(2);
        const page = await pageOn(d, { colorScheme, viewport });
        await page.goto(d.link);
        await page.evaluate(axe.source);
        const faults = [];
        for (const [name, view] of Object.entries(VIEWS)) {
          await visit(page, view);
          faults.push(...(await faultsOn(page, name)));
          const isWide = () =>
            [...document.querySelectorAll("html, .scroll, .feed")].some((e) => e.scrollWidth > e.clientWidth);
          if (await page.evaluate(isWide)) faults.push(`${name}: it scrolls sideways`);
        }
        await visit(page, VIEWS.child);
        await press(page, "More actions");
        faults.push(...(await faultsOn(page, "menu")));
        await page.getByRole("menuitem", { name: "Remove" }).click();
        faults.push(...(await faultsOn(page, "dialog")));
        await press(page, "Cancel");
        await press(page, viewport.width < 500 ? "Show agents" : "Dock");
        faults.push(...(await faultsOn(page, "drawer or dock")));
        expect(faults).toEqual([]);
      },
    );

    it("puts the tree in a drawer on a phone, and keeps the theme that is chosen there", async () => {
      const { page } = await openFamily();
      await page.setViewportSize({ width: 390, height: 700 });
      await press(page, "Show agents");
      await press(page, "Theme");
      await page.getByRole("menuitemradio", { name: "Dark" }).click();
      await row(page, "Count the boats").click();
      await shows(page, "Count the boats");
      expect(await page.getByRole("tree").isVisible()).toBe(false);
      await page.reload();
      await eventually(() => page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(
        "rgb(20, 20, 23)",
      );
    });
  });
