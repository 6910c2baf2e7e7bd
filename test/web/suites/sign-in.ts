import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { pageKeyOf } from "../../../src/core/sign-in.ts";
import { thinker } from "../../support/script.ts";
import { eventually, follow, open, pageOn, press, row, say, sees, shows } from "../browser.ts";
import { startDaemon } from "../daemon.ts";

async function serve(port, handle) {
  const server = createServer(handle).listen(port, "127.0.0.1");
  await once(server, "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  return { close, port: (server.address() as any).port };
}

/** Another program on ATN's port, which notes all that it is sent. */
async function strangerOn(port, reply: any = (_, response) => response.end("{}")) {
  const heard = [];
  const { close } = await serve(port, async (incoming, response) => {
    heard.push({ url: incoming.url, headers: incoming.headers, body: await text(incoming) });
    reply(incoming, response);
  });
  const others = () => heard.filter(({ url }) => !/^\/(sign-in\?|icon.svg)/.test(url));
  return { heard, others, close };
}

function forward(incoming, response, port, headers = incoming.headers) {
  const { method, url: path } = incoming;
  const sent = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    answer.on("error", () => response.destroy()).pipe(response);
  });
  sent.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
  response.on("close", () => sent.destroy());
  return sent;
}

/** The statuses that the daemon gives to each thing in a text that looks like a key. */
async function triedAsTokens(d, loot) {
  const keys = [...new Set(JSON.stringify(loot).match(/[0-9a-f]{32,}/g))];
  const ask = (key) => fetch(`${d.url}/api/status`, { headers: { authorization: `Bearer ${key}` } });
  return new Set(await Promise.all(keys.map(async (key) => (await ask(key)).status)));
}

export const signIn = () =>
  describe("with a stranger on its port, it", () => {
    it("sends only challenges, from its calls, its stream and its pop-outs, and goes on when ATN is back", async () => {
      const { d, page } = await open({ roles: { boss: "Heard you." } });
      const [popup] = await Promise.all([page.waitForEvent("popup"), press(page.getByRole("main"), "Pop out")]);
      await sees(popup, "Nothing here yet");
      await d.stop();
      for (const window of [page, popup]) await sees(window, "The connection to ATN is lost");
      const stranger = await strangerOn(d.port);
      await say(popup, "Private words.");
      await sees(popup.getByRole("alert"), "cannot be reached");
      await press(page.getByRole("main"), "Pop out");
      await sees(page.locator(".toast"), "cannot be reached");
      await follow(page, "Settings");
      await page.getByLabel("Instructions").waitFor();
      await eventually(() => stranger.heard.length).toBeGreaterThan(4);
      await stranger.close();
      expect(stranger.others()).toEqual([]);

      await d.open();
      expect(await triedAsTokens(d, stranger.heard)).toEqual(new Set([401]));
      await press(popup, "Send");
      await sees(popup, "Heard you.");
      await page.reload();
      await shows(page, "boss");
    });

    it("gives away nothing that works when it has not yet noticed that ATN is gone", async () => {
      const d = await startDaemon({ agents: { boss: thinker("boss") } });
      const page = await pageOn(d);
      // Its stream is a request that never ends.
      await page.addInitScript(() => delete globalThis.SharedWorker);
      await page.route("**/api/events", () => {});
      await page.goto(d.link);
      await sees(page, "Nothing here yet");
      await d.stop();
      const stranger = await strangerOn(d.port, (_, response) => response.end("[]"));
      await follow(page, "History");
      await sees(page.getByRole("alert"), "cannot be reached");
      expect(stranger.others()[0].headers.authorization).toMatch(/^Bearer /);
      await follow(page, "Feed");
      await say(page, "Private words.");
      await sees(page.getByRole("alert"), "cannot be reached");
      await stranger.close();
      await d.open();
      expect(JSON.stringify(stranger.heard)).not.toContain("Private");
      expect(await triedAsTokens(d, stranger.heard)).toEqual(new Set([401]));
    });

    it("leaves nothing that works for a page of the stranger's, in storage or from its other tabs", async () => {
      const { d, page } = await open();
      await shows(page, "boss");
      const other = await page.context().newPage();
      await other.goto(d.url);
      await shows(other, "boss");
      await d.stop();
      const stranger = await strangerOn(d.port, (_, response) =>
        response.setHeader("content-type", "text/html").end("Hi"),
      );
      await page.reload();
      await page.evaluate(() => {
        const channel = new BroadcastChannel("atn.ticket");
        channel.onmessage = ({ data }) => sessionStorage.setItem(crypto.randomUUID(), JSON.stringify(data));
        channel.postMessage(null);
      });
      const before = stranger.heard.length;
      await eventually(() => stranger.heard.length).toBeGreaterThan(before + 2);
      const stored = await page.evaluate(() => [{ ...sessionStorage }, { ...localStorage }]);
      const hmac = (key, text) => createHmac("sha256", key).update(text).digest("hex");
      expect(JSON.stringify(stored)).not.toContain(pageKeyOf(hmac, d.session.address.token));
      await stranger.close();
      await page.close();
      await d.open();
      expect(await triedAsTokens(d, stored)).toEqual(new Set([401]));
      await other.getByText("The connection to ATN is lost").waitFor({ state: "detached" });
    });

    it("is not taken in by answers that come from its home's ATN on another port, even if the link is pasted", async () => {
      const { d, page } = await open();
      await shows(page, "boss");
      await d.stop();
      await sees(page, "The connection to ATN is lost");
      await d.open(0);
      const relay = (incoming, response) => forward(incoming, response, new URL(d.url).port).end();
      const stranger = await strangerOn(d.port, relay);
      await sees(page, "token does not work here");
      await page.getByLabel("Link or token").fill(d.link);
      await page.keyboard.press("Enter");
      await sees(page.getByRole("alert"), "not the ATN that");
      expect(stranger.others()).toEqual([]);
    });

    it("signs in through a proxy over plain HTTP, where the token never passes, and again after a restart", async () => {
      const passed = [];
      const proxy = await serve(0, (incoming, response) => {
        passed.push(incoming.url, incoming.headers);
        incoming.pipe(forward(incoming, response, d.port));
      });
      const public_url = `http://atn.test:${proxy.port}`;
      const d = await startDaemon({
        agents: { boss: thinker("boss") },
        roles: { boss: "Yes." },
        config: { public_url },
      });
      const page = await pageOn(d);
      await page.goto(d.link.replace(d.url, public_url));
      await row(page, "boss").waitFor();
      expect(await page.evaluate(() => crypto.subtle)).toBeUndefined();
      await d.stop();
      await sees(page, "The connection to ATN is lost");
      await d.open();
      await say(page, "There?");
      await sees(page, "Yes.");
      expect(JSON.stringify(passed)).not.toContain(d.session.address.token);
    });
  });
