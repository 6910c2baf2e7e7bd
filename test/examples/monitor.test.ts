import { json } from "node:stream/consumers";
import { expect, it, vi } from "vitest";
import { manualClock } from "../support/clock.ts";
import { serve } from "../support/machine.ts";
import { requires } from "../support/requires.ts";
import { serveExample } from "./support.ts";

async function watching(env = {}) {
  const site = { status: 200, page: "All is well" };
  const pushed = [];
  const page = await serve((_, response) => response.writeHead(site.status).end(site.page));
  const phone = await serve(async (request, response) => {
    pushed.push(((await json(request)) as any).message);
    response.end();
  });
  const clock = manualClock();
  const atn = await serveExample("monitor", ({ heard }) => `Now: ${heard}`, {
    clock,
    env: { STATUS_URL: page.url, NTFY_URL: `${phone.url}topic`, ...env },
  });

  let ticks = 0;
  async function tick(change = {}) {
    Object.assign(site, change);
    await clock.advance(5 * 60_000, () => atn.call("get_status"));
    await atn.ended(`monitor@${++ticks}`);
    await vi.waitUntil(async () => !(await atn.call("list_channels"))[0].unsent, { timeout: 30_000 });
  }
  return { ...atn, pushed, tick };
}

requires("curl")("the monitor example", () => {
  it("calls the model and the phone only when the page changes, goes down or comes back", async () => {
    const { tick, pushed, model } = await watching();
    for (const change of [{}, {}, { page: "The API is slow" }, {}, { status: 503 }, {}, { status: 200 }, {}]) {
      await tick(change);
    }
    expect(pushed).toEqual([
      "monitor:\nNow: All is well",
      "monitor:\nNow: The API is slow",
      "monitor:\nNow: The page could not be fetched.",
      "monitor:\nNow: The API is slow",
    ]);
    expect(model.requests).toHaveLength(4);
  });

  it("tells the phone once that its address is not set", async () => {
    const { tick, pushed } = await watching({ STATUS_URL: undefined });
    await tick();
    await tick();
    expect(pushed).toEqual([expect.stringContaining("STATUS_URL: Set it")]);
  });
});
