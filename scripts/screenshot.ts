/** Makes the README's picture. Given a folder, it makes one of every view there, in both themes and at phone width. */
import { join } from "node:path";
import { launch } from "../test/web/daemon.ts";
import { ERRAND_VIEWS, startErrands } from "../test/web/errands.ts";
import { startScene, VIEWS, visit } from "../test/web/scene.ts";

const LOOKS = {
  light: { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
  dark: { viewport: { width: 1280, height: 800 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 700 }, colorScheme: "light", isMobile: true, hasTouch: true },
} as const;

/** Views that have no address, and what to press for each. */
const PRESSES = { call: ["edit_file"], menu: ["Model: "], dialog: ["More actions", "Remove"], docked: ["Dock"] };

const folder = process.argv[2];
const browser = await launch();
const daemon = await startScene();

async function open(look: keyof typeof LOOKS) {
  const page = await browser.newPage({ ...LOOKS[look], reducedMotion: "reduce" });
  await page.goto(daemon.link);
  await visit(page, VIEWS.feed);
  return page;
}

async function pictureErrands(folder: string) {
  const errands = await startErrands();
  try {
    for (const [look, options] of Object.entries(LOOKS)) {
      const page = await browser.newPage({ ...options, reducedMotion: "reduce" });
      await page.goto(errands.link);
      for (const [name, view] of Object.entries(ERRAND_VIEWS)) {
        await visit(page, view);
        await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
      }
      await page.close();
    }
  } finally {
    await errands.close();
  }
}

try {
  if (folder) {
    for (const look of ["light", "dark", "phone"] as const) {
      const page = await open(look);
      for (const [name, view] of Object.entries(VIEWS)) {
        await visit(page, view);
        await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
      }
      await visit(page, VIEWS.child);
      for (const [name, press] of Object.entries(look === "phone" ? { drawer: ["Show agents"] } : PRESSES)) {
        await page.keyboard.press("Escape");
        for (const label of press)
          await page
            .getByLabel(label)
            .or(page.getByText(label, { exact: true }))
            .first()
            .click();
        if (name === "docked") await page.locator(".timeline").waitFor();
        await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
      }
      await page.close();
    }
    await pictureErrands(folder);
  } else {
    const page = await open("light");
    await page.screenshot({ path: join(import.meta.dirname, "..", "docs", "images", "page.png") });
  }
} finally {
  await browser.close();
  await daemon.close();
}
