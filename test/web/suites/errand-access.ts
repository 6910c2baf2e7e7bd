import axe from "axe-core";
import { expect, it } from "vitest";
import { pageOn } from "../browser.ts";
import { ERRAND_VIEWS, startErrands } from "../errands.ts";
import { visit } from "../scene.ts";
import { faultsOn } from "./access.ts";

export const errandAccess = () =>
  it.each([
    ["light", { width: 1280, height: 800 }],
    ["dark", { width: 390, height: 700 }],
  ])(
    "shows changes, questions, workflows and Manage with no fault by axe, when %s at %o",
    async (colorScheme, viewport) => {
      const d = await startErrands();
      const page = await pageOn(d, { colorScheme, viewport });
      await page.goto(d.link);
      await page.evaluate(axe.source);
      const isWide = () =>
        [...document.querySelectorAll("html, .scroll, .feed, .tabs")].some((e) => e.scrollWidth > e.clientWidth);
      for (const [name, view] of Object.entries(ERRAND_VIEWS)) {
        await visit(page, view);
        expect(await faultsOn(page, name)).toEqual([]);
        expect(await page.evaluate(isWide), `${name} scrolls sideways`).toBe(false);
      }
    },
  );
