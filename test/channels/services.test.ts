/** What is particular to each service. */
import { describe, expect, it } from "vitest";
import { tryChannel } from "../../src/cli/channels.ts";
import { manualClock } from "../support/clock.ts";
import { serve } from "../support/machine.ts";
import { child, count, gate, inOrder, script, thinker, tool, use } from "../support/world.ts";
import { ntfy, TOKEN, withNtfy } from "./ntfy.ts";
import { slack } from "./slack.ts";
import { button, chatting, until } from "./support.ts";
import { telegram } from "./telegram.ts";

const MARKUP =
  "😀 **Bold** `a<b` <i>x</i> <!channel> [site](https://example.com/?a&b) [me](tg://user?id=1) ![p](https://example.com/p)";
const paying = inOrder(use(tool("pay", { to: "Ann" })), "Paid.");

describe("Telegram", () => {
  it("gets Markdown as entities, with HTML as text and no link preview", async () => {
    const phone = await telegram();
    const w = await chatting(phone, MARKUP);
    phone.say("Go.");
    expect((await w.sees("Bold")).raw).toEqual({
      chat_id: 4711,
      text: "😀 Bold a<b <i>x</i> <!channel> site [me](tg://user?id=1) p",
      entities: [
        { type: "bold", offset: 3, length: 4 },
        { type: "code", offset: 8, length: 3 },
        { type: "text_link", offset: 32, length: 4, url: "https://example.com/?a&b" },
        { type: "text_link", offset: 58, length: 1, url: "https://example.com/p" },
      ],
      link_preview_options: { is_disabled: true },
    });
  });

  it("notices a poll that stalls, and polls again", async () => {
    const phone = await telegram();
    phone.fault = ({ method }) => (method === "getUpdates" ? "stalls" : undefined);
    const w = await chatting(phone, "Back.", { clock: manualClock() });
    await until(() => phone.calls.some(({ method }) => method === "getUpdates"));
    phone.fault = () => undefined;
    phone.say("Hello?");
    await w.advance(40_000);
    await until(async () => /did not answer within 40 seconds/.test((await w.health()).problem));
    await w.advance(1000);
    await w.sees("Back.");
    expect((await w.health()).status).toBe("connected");
  });

  it("loses nothing when the updates' ids begin again", async () => {
    const phone = await telegram();
    const w = await chatting(phone, ({ turn }) => `Answer ${turn}`);
    phone.renumber(5000);
    phone.say("One.");
    await w.settled();
    phone.endPoll();
    await until(() => phone.calls.findLast(({ method }) => method === "getUpdates").input.offset === undefined);
    phone.renumber(100);
    phone.say("Two.");
    await w.sees("Answer 1");
  });

  it("takes a code from a link, and none that is ten minutes old", async () => {
    const phone = await telegram();
    const clock = manualClock();
    const w = await chatting(phone, "ok", { clock, entry: { owners: [] } });
    const pair = async () => (await w.call("pair_channel", { name: "phone" })).code;
    const old = await pair();
    clock.jump(10 * 60_000);
    phone.say(old, { user: phone.stranger });
    await w.settled();
    phone.say(`/start ${await pair()}`);
    await w.settled();
    expect((await w.health()).owners).toEqual([phone.owner]);
  });

  it("takes no code from before the clock was put back", async () => {
    const phone = await telegram();
    const clock = manualClock();
    const w = await chatting(phone, "ok", { clock, entry: { owners: [] } });
    const { code } = await w.call("pair_channel", { name: "phone" });
    clock.jump(-60 * 60_000);
    phone.say(code);
    await w.settled();
    expect((await w.health()).owners).toEqual([]);
  });

  it("shows the model what a message replies to, and trusts only the words of the owner and their own work", async () => {
    const phone = await telegram();
    const agents = { hook: thinker("hook", { webhook: { secret: "open-sesame" } }) };
    const w = await chatting(phone, "ok", { agents, roles: { hook: `${"word ".repeat(900)}OF-A-WEBHOOK` } });
    await w.tell("OF-THE-BOT");
    await w.atn.webhooks.deliver("hook", { event: "push", body: "Hello." });
    await w.settled();
    const by = (id, text, more = {}) => ({
      reply_to_message: { message_id: 999, chat: { id: 4711 }, from: { id: Number(id) }, text, ...more },
    });
    const replies = [
      ["OF-THE-BOT", { replyTo: await w.sees("OF-THE-BOT") }, false],
      ["OF-THE-OWNER", by(phone.owner, "OF-THE-OWNER"), false],
      ["OF-A-WEBHOOK", { replyTo: await w.sees("OF-A-WEBHOOK") }, true],
      ["FORWARDED", by(phone.owner, "FORWARDED", { forward_origin: { type: "hidden_user" } }), true],
      ["OF-A-STRANGER", by(phone.stranger, "OF-A-STRANGER"), true],
      ["OF-ANOTHER-CHAT", { quote: { text: "OF-ANOTHER-CHAT" } }, true],
    ] as const;
    for (const [quoted, how, isUntrusted] of replies) {
      phone.say("Remember this.", how);
      await w.settled();
      const [quote, own] = w.model.last("boss").heard.split("<message").slice(-2);
      expect([quote, own]).toEqual([expect.stringContaining(quoted), expect.stringContaining('"work">\nRemember')]);
      expect(quote.includes('untrusted="true"'), quoted).toBe(isUntrusted);
    }
    expect(w.model.of("boss")).toHaveLength(replies.length);
  });

  it("is not sent the answers of a conversation that was removed during an outage", async () => {
    const phone = await telegram();
    const w = await chatting(phone, "PRIVATE");
    phone.fault = ({ isSend }) => (isSend ? "down" : undefined);
    phone.say("Go.");
    await until(async () => (await w.health()).unsent === 1);
    await w.call("send_message", { agent_id: "boss", content: "Go.", conversation: "other" });
    await w.idle();
    await w.tell("Kept.");
    for (const conversation of ["phone:4711", "other"]) await w.call("remove_conversation", { conversation });
    phone.fault = () => undefined;
    await w.settled();
    expect(w.texts()).toEqual([expect.stringContaining("Kept.")]);
  });

  it("answers a voice message without a model, and ignores a pinned one", async () => {
    const phone = await telegram();
    const w = await chatting(phone, "ok");
    phone.say(undefined, { pinned_message: {} });
    phone.say(undefined, { voice: { file_id: "1" } });
    phone.say("/status@the_bot");
    await w.settled();
    expect(w.texts()).toEqual([expect.stringContaining("reads text, photos"), expect.stringContaining("is idle")]);
  });

  it.each([
    ["boss", "Water them."],
    ["user", "boss:\nPlants."],
  ])("gets what a reminder to %s brings, even after /new and with inbox: false", async (target, shown) => {
    const phone = await telegram();
    const setting = inOrder(use(tool("post_message", { target, content: "Plants.", after: "5s" })), "Set.");
    const boss = (request) => (request.heard.includes("A reminder") ? "Water them." : setting(request));
    const w = await chatting(phone, boss, { entry: { inbox: false }, clock: manualClock() });
    phone.say("Remind me.");
    await w.sees("Set.");
    phone.say("/new");
    await w.settled();
    await w.advance(5000);
    await w.sees(shown);
    await w.settled();
    expect(phone.sent).toHaveLength(3);
  });

  it("is not told of a parent's check-ins", async () => {
    const phone = await telegram();
    const held = gate();
    const boss = inOrder(use(child("leaf")), "Started.", "Still waiting.", "Done.");
    const agents = { boss: thinker("boss", { heartbeat: "2s" }) };
    const w = await chatting(phone, boss, { agents, roles: { leaf: () => held }, clock: manualClock() });
    phone.say("Go.");
    await w.sees("Started.");
    await w.advance(2500);
    await until(() => w.model.of("boss").length === 3);
    held.open("ok");
    await w.sees("Done.");
    expect(w.texts()).toEqual(["Started.", "Done."]);
  });

  it("gets a scheduled child's result with no turn of its parent, under report_to: user", async () => {
    const phone = await telegram();
    const watcher = tool("create_agent", {
      id: "watcher",
      schedule: "5s",
      report_to: "user",
      steps: [script("echo Rain.")],
    });
    const w = await chatting(phone, inOrder(use(watcher), "Set up."), {
      agents: { boss: thinker("boss") },
      clock: manualClock(),
    });
    phone.say("Watch the weather.");
    await w.sees("Set up.");
    await w.advance(5000);
    expect((await w.sees("Rain.")).text).toBe("watcher:\nRain.");
    await w.idle();
    expect(w.model.requests).toHaveLength(2);
  });
});

describe("Slack", () => {
  it("gets Markdown in its own markup, with no mention and no link preview", async () => {
    const phone = await slack();
    const w = await chatting(phone, MARKUP);
    phone.say("Go.");
    expect((await w.sees("Bold")).raw).toMatchObject({
      text: "😀 *Bold* `a&lt;b` &lt;i&gt;x&lt;/i&gt; &lt;!channel&gt; <https://example.com/?a&amp;b|site> [me](tg://user?id=1) <https://example.com/p|p>",
      ...{ parse: "none", unfurl_links: "false", unfurl_media: "false" },
    });
  });

  it("keeps a conversation for each thread, and reads a mention that comes as two events once", async () => {
    const phone = await slack();
    const w = await chatting(phone, ({ turn }) => `Answer ${turn}`, { entry: { groups: [phone.group] } });
    const first = phone.say("<@UBOT> a &lt; b <https://example.com|example.com>", { chat: phone.group });
    phone.offer("events_api", { event: { ...first, type: "app_mention", channel_type: undefined } });
    const second = phone.say("Another.", { chat: phone.group });
    await w.settled();
    phone.say("More.", { chat: phone.group, thread_ts: first.ts });
    phone.say("An edit.", { subtype: "message_changed" });
    phone.say("Its own words.", { bot_id: "B1" });
    await w.settled();
    const answers = (ts) => phone.sent.filter(({ raw }) => raw.thread_ts === ts).map(({ text }) => text);
    expect([answers(first.ts), answers(second.ts), phone.sent.length]).toEqual([
      ["Answer 0", "Answer 1"],
      ["Answer 0"],
      3,
    ]);
    expect(count(w.model.last("boss").heard, ">\na < b example.com\n")).toBe(1);
  });

  it("connects again when it is asked to, and takes /atn as a command", async () => {
    const phone = await slack();
    const w = await chatting(phone, "ok");
    await until(async () => (await w.health()).status === "connected");
    for (const socket of phone.sockets)
      socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
    await until(() => !phone.sockets.size);
    phone.offer("slash_commands", { command: "/atn", text: "status", user_id: "U1", channel_id: "D1" });
    await w.sees("boss is idle");
  });

  it("reads the direct messages that Slack gave up offering while ATN was down, once and in order", async () => {
    const phone = await slack();
    const w = await chatting(phone, "ok");
    const { ts: thread_ts } = phone.say("ONE");
    phone.say("THREAD", { thread_ts });
    await w.settled();
    await w.atn.close();
    await until(() => !phone.sockets.size);
    for (const text of ["TWO", "THREE"]) phone.say(text);
    phone.say("REPLY", { thread_ts });
    phone.giveUp();
    phone.say("FOUR");
    await w.open();
    await w.settled();
    const heard = (word) => w.model.requests.findLast(({ heard }) => heard.includes(word)).heard.match(/^[A-Z]+$/gm);
    expect([heard("ONE"), heard("THREAD")]).toEqual([
      ["ONE", "TWO", "THREE", "FOUR"],
      ["THREAD", "REPLY"],
    ]);
  });

  it("goes on with the histories where a rate limit stopped it, from each chat's last message", async () => {
    const phone = await slack();
    const w = await chatting(phone, "ok");
    const { ts } = phone.say("ONE");
    phone.say("THREAD", { thread_ts: ts });
    phone.offer("slash_commands", { command: "/atn", text: "status", user_id: "U1", channel_id: "D1" });
    await w.settled();
    await w.atn.close();
    const reads = () => phone.calls.filter(({ method }) => method.startsWith("conversations."));
    phone.fault = (call) => (call === reads()[1] ? "limited" : undefined);
    await w.open();
    await until(async () => reads().length > 2 && (await w.health()).status === "connected");
    expect(reads()).toHaveLength(3);
    expect(reads().find(({ method }) => method === "conversations.history").input.oldest).toBe(ts);
  });

  it("reads the history again if Slack fails to give it", async () => {
    const phone = await slack();
    const w = await chatting(phone, ({ heard }) => (heard.includes("MISSED") ? "Caught up." : "Hello."));
    phone.say("Hi.");
    await w.sees("Hello.");
    await w.atn.close();
    phone.say("MISSED");
    phone.giveUp();
    const faults = ["broken"];
    phone.fault = ({ method }) => (method === "conversations.history" ? faults.pop() : undefined);
    await w.open();
    await w.sees("Caught up.");
  });

  it("takes its reaction off when the work is done", async () => {
    const phone = await slack();
    const held = gate();
    const w = await chatting(phone, () => held);
    const { ts } = phone.say("Go.");
    await until(phone.isWorking);
    held.open("Done.");
    await w.sees("Done.");
    await until(() => phone.calls.some(({ method, input }) => method === "reactions.remove" && input.timestamp === ts));
  });

  it("sends its token to no other host for a file", async () => {
    const [phone, elsewhere] = [await slack(), await serve()];
    const w = await chatting(phone, "ok");
    phone.say("", { files: [{ name: "shared.txt", url_private: elsewhere.url }] });
    await w.sees("Cannot attach shared.txt");
    expect(elsewhere.visits).toEqual([]);
  });
});

withNtfy("ntfy", () => {
  it("holds no token in a button, and takes a press that came while ATN was down", async () => {
    const phone = await ntfy();
    const w = await chatting(phone, paying);
    await w.send("boss", "Pay.");
    const request = await w.request();
    expect(JSON.stringify(request)).not.toContain(TOKEN);
    await w.atn.close();
    expect((await phone.press(request, button(request, "Approve"))).ok).toBe(true);
    await w.open();
    await w.sees("Paid.");
    expect((await tryChannel(phone.entry, {})).warning).toBeUndefined();
  });

  it("gives a topic that anybody can read no buttons", async () => {
    const phone = await ntfy({ everyone: ["alerts:read-only"] });
    const w = await chatting(phone, paying);
    await w.send("boss", "Pay.");
    expect((await w.sees("atn approve 1")).buttons).toEqual([]);
    expect((await tryChannel(phone.entry, {})).warning).toMatch(/Anybody can read/);
  });

  it("says what the server must allow for buttons to work", async () => {
    const phone = await ntfy({ everyone: [] });
    expect((await tryChannel(phone.entry, {})).warning).toMatch(/everyone may write to alerts-answers/);
  });

  it("gets plain text, with each link spelled out", async () => {
    const phone = await ntfy();
    const w = await chatting(phone, "ok");
    await w.tell("**See** [this](https://example.com).");
    const { raw } = await w.sees("See");
    expect([raw.message, raw.content_type]).toEqual(["user:\nSee this (https://example.com).", undefined]);
  });

  it("notices a subscription that has gone silent", async () => {
    const phone = await ntfy();
    const w = await chatting(phone, "ok", { clock: manualClock() });
    await until(async () => (await w.health()).status === "connected");
    await w.advance(120_000);
    await until(async () => /silent for two minutes/.test((await w.health()).problem));
  });
});
