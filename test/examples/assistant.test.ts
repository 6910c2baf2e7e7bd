import { expect, it } from "vitest";
import { button, until } from "../channels/support.ts";
import { TOKEN, telegram } from "../channels/telegram.ts";
import { manualClock } from "../support/clock.ts";
import { tool, use } from "../support/world.ts";
import { serveExample } from "./support.ts";

function assistant({ messages }) {
  const { role, text } = messages.at(-1);
  if (role === "tool") return `Done: ${text}`;
  if (text.includes("[A reminder")) return "Take the bread out.";
  if (text.includes("Dinner?")) return text.includes("is vegetarian") ? "Lentils." : "Steak.";
  if (text.includes("Remind me"))
    return use(tool("post_message", { target: "assistant", content: "Bread.", after: "5s" }));
  if (text.includes("Count")) return use(tool("bash", { command: "echo $((6 * 7))" }));
  return use(tool("remember", { text: "The owner is vegetarian." }));
}

it("remembers past /new, reminds in the chat, and asks before it runs a command", async () => {
  const phone = await telegram();
  const clock = manualClock();
  const entry = { type: "telegram", token: TOKEN, agent: "assistant", api_url: phone.entry.api_url };
  const { call } = await serveExample("assistant", assistant, {
    clock,
    config: { sandbox: false, channels: { phone: entry } },
  });
  async function answerTo(text) {
    const before = phone.sent.length;
    phone.say(text);
    return until(() => phone.sent[before]);
  }

  await answerTo((await call("pair_channel", { name: "phone" })).code);
  await answerTo("I'm vegetarian.");
  await answerTo("Remind me in a moment.");
  await answerTo("/new");
  expect((await answerTo("Dinner?")).text).toBe("Lentils.");

  await clock.advance(5000, () => call("get_status"));
  await until(() => phone.sent.at(-1).text === "Take the bread out.");

  const request = await answerTo("Count.");
  phone.press(request, button(request, "Approve"));
  await until(() => phone.sent.at(-1).text.includes("Done: 42"));
});
