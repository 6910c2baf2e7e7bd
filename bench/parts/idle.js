/** What finished agents in the store cost a daemon, with few of them and with many. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../lib/daemon.js";
import { HELLO } from "../lib/lab.js";
import { launch } from "../lib/launch.js";
import { interleave, median } from "../lib/rounds.js";
import { wakeMs, wakerOf } from "./wake.js";

const FEW = 100;
const PAGE = 50;
const PAGES_TIMED = 30;

async function pageMs(daemon, agents) {
  const times = [];
  while (times.length < PAGES_TIMED) {
    const began = performance.now();
    const page = await daemon.api(`/agents?limit=${PAGE}&after=user.${agents / 2}`);
    times.push(performance.now() - began);
    if (page.length !== PAGE) throw new Error(`a page has ${page.length} agents, not ${PAGE}`);
  }
  return median(times);
}

async function idlePercent(daemon, seconds) {
  // The compiler is still at work for a moment after the start.
  await sleep(1000);
  const before = (await daemon.report()).cpu_ms;
  await sleep(seconds * 1000);
  return ((await daemon.report()).cpu_ms - before) / (seconds * 10);
}

export async function idle(lab, options) {
  const sizes = { few: FEW, many: options.small ? 1000 : 100_000 };
  const idle_seconds = options.small ? 1 : 5;
  using few = lab.place();
  using many = lab.place();
  const homes = { few, many };
  for (const [name, home] of Object.entries(homes)) {
    options.say(`storing ${sizes[name]} finished agents`);
    await launch([join(import.meta.dirname, "seed.js"), home.store, sizes[name]], home).ended;
    await lab.runIn(home, "atn", HELLO);
  }

  const stores = await interleave(options, Object.keys(homes), async (name) => {
    const home = homes[name];
    const { process_ms: run_ms, disk_bytes } = await lab.runIn(home, "atn", HELLO);
    lab.furnish(home, wakerOf(options));
    await using daemon = await serve(home);
    const idle_percent = await idlePercent(daemon, idle_seconds);
    const page_ms = await pageMs(daemon, sizes[name]);
    const wake_ms = wakeMs((await lab.model.play(wakerOf(options), daemon.run)).calls);
    const { peak_bytes } = await daemon.stop();
    return { idle_percent, serve_ms: daemon.ready_ms, run_ms, wake_ms, page_ms, peak_bytes, disk_bytes };
  });
  return { sizes, idle_seconds, page: PAGE, ...stores };
}
