import { describe, expect, it } from "vitest";
import { count, inOrder, range, tool, use } from "../support/world.ts";
import { slack } from "./slack.ts";
import { button, chatting, until } from "./support.ts";
import { telegram } from "./telegram.ts";

const WORDS = range(1200).map((n) => `w${n}x`);

describe.each([
  ["Telegram", telegram],
  ["Slack", slack],
])("a crash before any commit of a chat on %s with an approval", { timeout: 600_000 }, (_, open) => {
  it("loses no message in either direction, reads none twice, and repeats only the piece in flight", async () => {
    const seen = new Set();
    for (let nth = 1, isDead = true; isDead; nth++) {
      const phone = await open();
      const w = await chatting(phone, inOrder(use(tool("pay", { to: "Ann" })), WORDS.join(" "), "Goodbye."));
      await until(async () => (await w.health()).status === "connected");
      const first = w.backend.commits;
      let recovered: Promise<void> | undefined;
      let pressed = false;
      w.backend.onCommit = (number) => {
        if (number - first !== nth) return;
        w.backend.cut();
        // A dead process is heard by nobody.
        phone.fault = () => "down";
        recovered = w.atn.close().then(() => {
          phone.fault = () => undefined;
          // A button that is on the phone is pressed, whether or not its sending was recorded.
          press();
          return w.open();
        });
      };
      function press() {
        const request = !pressed && phone.sent.find(({ buttons }) => buttons.length);
        if (request) phone.press(request, button(request, "Approve"));
        pressed ||= Boolean(request);
        return pressed;
      }

      phone.say("FIRST");
      await until(press);
      await w.sees(WORDS.at(-1));
      phone.say("SECOND");
      await w.sees("Goodbye.");
      await until(() => !phone.unconfirmed());
      await until(async () => !(await w.health().catch(() => ({ unsent: 1 }))).unsent || recovered);
      w.backend.onCommit = () => {};
      await recovered;
      await w.settled();
      isDead = Boolean(recovered);
      if (isDead) w.faults.length = 0;

      const { heard, messages } = w.model.last("boss");
      const result = messages.find(({ role }) => role === "tool").text;
      expect([count(heard, "FIRST"), count(heard, "SECOND")], `commit ${nth}`).toEqual([1, 1]);
      expect(result === "paid" ? [1] : [0, 1], `commit ${nth}`).toContain(w.payments.length);
      const texts = w.texts().map((text) => (text.startsWith("🔐") ? "REQUEST" : text));
      const once = texts.filter((text, index) => text !== texts[index - 1]);
      expect(once.join(" ").split(/\s+/), `commit ${nth}`).toEqual(["REQUEST", ...WORDS, "Goodbye."]);
      expect(texts.length - once.length, `commit ${nth}`).toBeLessThanOrEqual(isDead ? 1 : 0);
      expect(
        phone.sent.filter(({ buttons }) => buttons.length),
        `commit ${nth}`,
      ).toEqual([]);
      seen.add(texts.length > once.length ? "repeated" : result === "paid" ? "paid" : /unknown/.exec(result)[0]);
      await w.atn.close();
    }
    expect(seen).toEqual(new Set(["paid", "unknown", "repeated"]));
  });
});
