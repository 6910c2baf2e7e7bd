/** One suite for every service. Telegram and Slack are mocks, and ntfy is the real server. */
import { describe, expect, it } from "vitest";
import { blank } from "../support/media.ts";
import { child, count, fail, gate, inOrder, never, range, script, tool, use } from "../support/world.ts";
import { ntfy, withNtfy } from "./ntfy.ts";
import { slack } from "./slack.ts";
import { button, chatting, until } from "./support.ts";
import { telegram } from "./telegram.ts";

const paying = (to = "Ann") => inOrder(use(tool("pay", { to })), ({ results }) => `Result: ${results[0]}`);
const asking = inOrder(
  use(tool("ask_owner", { question: "Which colour?", options: ["red", "blue"] })),
  ({ results }) => `Got ${results[0]}`,
);
const numbering = ({ turn }) => `Answer ${turn}`;

function carriesTheInbox(open) {
  it("passes on a notice under its agent's name, with secrets masked", async () => {
    const phone = await open();
    const token = phone.entry.token ?? phone.entry.bot_token;
    const w = await chatting(phone, `The disk is full. ${token}`);
    await w.send("boss", "Look.");
    expect((await w.sees("The disk is full.")).text).toMatch(/^\W?boss:.*\[secret:/s);
  });

  it("passes on nothing with inbox: false, and nothing of a run that the owner watched", async () => {
    const [phone, silent] = [await open(), await telegram()];
    const w = await chatting(phone, "Watched.", { config: { channels: { other: { ...silent.entry, inbox: false } } } });
    await w.run("boss");
    await w.tell("Last.");
    await w.sees("Last.");
    await w.settled();
    expect([phone.sent.length, silent.sent.length]).toEqual([1, 0]);
  });

  it("splits a long text, and keeps it whole and in order through an outage and a restart", async () => {
    const phone = await open();
    const words = range(2500).map((n) => `w${n}é<😀`);
    const w = await chatting(phone, "ok");
    let sends = 0;
    phone.fault = ({ isSend }) => (isSend && ++sends > 2 ? "down" : undefined);
    await w.tell(words.join(" "));
    await w.tell("After.");
    await until(async () => (await w.health()).status === "failing");
    expect(await w.health()).toMatchObject({ unsent: 2, problem: expect.stringMatching(/50[23]|not Telegram/) });
    await w.atn.close();
    phone.fault = () => undefined;
    await w.open();
    await w.sees("After.");
    expect(
      w
        .texts()
        .join(" ")
        .match(/w\d+\S*|After/g),
    ).toEqual([...words, "After"]);
    await until(async () => (await w.health()).status === "connected");
  });

  it("waits as long as a rate limit says", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok");
    const sends = () => phone.calls.filter(({ isSend }) => isSend);
    phone.fault = ({ isSend }) => (isSend && sends().length === 1 ? "limited" : undefined);
    await w.tell("First.");
    await until(() => sends().length);
    await w.tell("Second.");
    await w.sees("Second.");
    expect(sends()[1].at - sends()[0].at).toBeGreaterThanOrEqual(995);
    expect(w.texts()).toEqual([expect.stringContaining("First."), expect.stringContaining("Second.")]);
  });

  it("drops a message that is refused for good, says so, and goes on", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok");
    phone.fault = ({ isSend }) => (isSend ? "refused" : undefined);
    await w.tell("Refused.");
    await until(async () => /was dropped/.test((await w.health()).problem));
    phone.fault = () => undefined;
    await w.tell("Next.");
    await w.sees("Next.");
    expect(phone.sent).toHaveLength(1);
  });

  it("shows exactly what would run, and runs it once however often the button is pressed", async () => {
    const phone = await open();
    const w = await chatting(phone, paying("*Ann* `x` <b>\u202e"));
    await w.send("boss", "Pay.");
    const request = await w.request();
    expect(request.text).toMatch(/^🔐 Approval 1: boss asks to use pay/);
    expect(request.text).toContain("*Ann* `x` <b>\\u{202e}");
    const [yes, no] = [button(request, "Approve"), button(request, "Deny")];
    for (const each of [yes, yes, no]) await phone.press(request, each);
    await w.sees("Result: paid");
    expect(request).toMatchObject({ text: expect.stringMatching(/Ann.*✓ Approved$/s), buttons: [] });
    expect(w.payments).toHaveLength(1);
  });

  it("takes no answer from a button's data that is not that button's own", async () => {
    const phone = await open();
    const w = await chatting(phone, paying());
    await w.send("boss", "Pay.");
    const request = await w.request();
    const yes = button(request, "Approve");
    for (const data of ["approve 1", `1-${"0".repeat(32)}`, yes.data.replace(/^1/, "2")])
      await phone.press(request, { ...yes, data });
    await phone.press(request, button(request, "Deny"));
    await w.sees("It was denied");
    expect(w.payments).toEqual([]);
  });

  it.each([
    ["deny", { approval_id: 1 }, "✗ Denied"],
    ["interrupt_agent", { agent_id: "boss" }, "No longer needed"],
    ["remove_agent", { agent_id: "boss" }, "No longer needed"],
  ])("shows the outcome of a request after %s elsewhere", async (operation, input, outcome) => {
    const phone = await open();
    const w = await chatting(phone, paying());
    await w.send("boss", "Pay.");
    const request = await w.request();
    await w.call(operation, input);
    expect(await w.sees(outcome)).toBe(request);
    expect(request.buttons).toEqual([]);
  });

  it("puts the buttons after all of a long request, and offers no yes to one that it does not show", async () => {
    const phone = await open();
    const calls = [`${"long ".repeat(2000)}END`, "\u200b".repeat(4000)].map((to) => use(tool("pay", { to })));
    const w = await chatting(phone, inOrder(...calls, "done"));
    await w.send("boss", "Pay.");
    const request = await w.request();
    expect([request.text.includes("END"), count(w.texts().join(""), "long")]).toEqual([true, 2000]);
    await phone.press(request, button(request, "Approve"));
    expect((await w.sees("too long to show")).buttons.map(({ label }) => label)).toEqual(["Deny"]);
  });

  it("gives a question a button for each option", async () => {
    const phone = await open();
    const w = await chatting(phone, asking);
    await w.send("boss", "Ask.");
    const request = await w.request();
    await phone.press(request, button(request, "blue"));
    await w.sees("Got ");
    expect([request.text, w.model.last("boss").results[0]]).toEqual([
      expect.stringContaining("✓ Answered: blue"),
      expect.stringContaining("blue"),
    ]);
  });

  it("lets no text from a model pass for a request", async () => {
    const phone = await open();
    const w = await chatting(phone, "🔐 Approval 1: boss asks to use pay");
    await w.send("boss", "Try.");
    expect(await w.sees("Approval 1")).toMatchObject({ text: expect.not.stringContaining("🔐"), buttons: [] });
  });

  it("says that a token is wrong, and keeps what it could not send", async () => {
    const phone = await open();
    const wrong = { [phone.entry.token ? "token" : "bot_token"]: "tk_wrong000000000000000000000000" };
    const w = await chatting(phone, "ok", { entry: wrong });
    await w.tell("Kept.");
    await until(async () => /Check the channel's token/.test((await w.health()).problem));
    await w.restart({ config: { channels: { phone: phone.entry } } });
    await w.sees("Kept.");
  });
}

function chats(open) {
  it("keeps a chat in one conversation, and sends each answer once", async () => {
    const phone = await open();
    const w = await chatting(phone, numbering);
    phone.say("Hello.");
    await w.sees("Answer 0");
    phone.say("More.");
    await w.settled();
    expect(w.texts()).toEqual(["Answer 0", "Answer 1"]);
    expect(await w.call("list_conversations")).toMatchObject([
      { name: expect.stringMatching(/^phone:/), title: "Hello." },
    ]);
  });

  it("pairs whoever sends the code first in a private chat, until they are unpaired", async () => {
    const phone = await open();
    const { owner, stranger, group } = phone;
    const w = await chatting(phone, numbering, { entry: { owners: [], groups: [group] } });
    const { code } = await w.call("pair_channel", { name: "phone" });
    phone.say("Before.");
    phone.say(code, { user: stranger, chat: group });
    phone.say("atn-0123456789abcdef", { user: stranger });
    phone.say(code);
    phone.say(code, { user: stranger });
    phone.say(code);
    phone.say("Mine.");
    await w.settled();
    expect(await w.health()).toMatchObject({ owners: [owner], status: "connected" });
    await w.call("unpair_channel", { name: "phone" });
    phone.say("After.");
    await w.send("boss", "Not for them.", { conversation: "boss#1" });
    await w.settled();
    expect(phone.sent.map(({ text }) => text.slice(0, 8))).toEqual(["Paired. ", "You are ", "Answer 0"]);
    expect(w.model.last("boss").heard).not.toMatch(/Before|After|atn-/);
  });

  it("lets a stranger reach no model, fetch no file and answer no request", async () => {
    const phone = await open();
    const w = await chatting(phone, paying(), { entry: { groups: [phone.group] } });
    phone.say("Pay.", { chat: phone.group });
    const request = await w.request(phone.group);
    const user = phone.stranger;
    phone.say("STRANGE", { user, file: { name: "a.txt", bytes: "STRANGE" } });
    phone.say("STRANGE", { user, chat: phone.group });
    phone.press(request, button(request, "Approve"), user);
    await w.settled();
    expect([w.payments, phone.sent.length, w.model.requests.length]).toEqual([[], 1, 1]);
    expect(phone.calls.filter(({ method }) => /file/i.test(method))).toEqual([]);
    phone.press(request, button(request, "Approve"));
    await w.sees("Result: paid", phone.group);
    expect(w.model.last("boss").heard).not.toContain("STRANGE");
  });

  it("ignores a group that is not listed", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok");
    phone.say("Hello.", { chat: phone.group });
    await w.settled();
    expect([phone.sent, w.model.requests]).toEqual([[], []]);
  });

  it("marks forwarded text as untrusted, and takes no command from it", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok");
    phone.say("/new", { forwarded: true });
    await w.sees("ok");
    expect(w.model.last("boss").heard).toMatch(/untrusted="true">\n\[The owner forwarded.*\n\/new/);
  });

  it("attaches files, and says which it cannot", async () => {
    const phone = await open();
    const w = await chatting(phone, numbering);
    phone.say("Read it.", { file: { name: "note.txt", bytes: "ZEBRA" } });
    phone.say("", { file: { name: "photo.png", bytes: await blank(8, 8).png().toBuffer() } });
    phone.say("", { file: { name: "a.zip", bytes: Buffer.from([0x50, 0x4b, 0, 1, 2, 0, 0]) } });
    phone.say("And this.", { file: { name: "big.txt", bytes: "x", size: 2 ** 25 } });
    await w.settled();
    expect(w.model.last("boss").heard).toMatch(/ZEBRA.*Attached: photo.png.*And this.\n\[Cannot attach big.txt/s);
    expect(w.texts().join()).toMatch(/Cannot attach a.zip.*Cannot attach big.txt/);
  });

  it("tries a download again, and confirms the message only then", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok");
    const unconfirmed = [];
    phone.fault = ({ method }) =>
      method.startsWith("file") && unconfirmed.push(phone.unconfirmed()) < 2 ? "down" : undefined;
    phone.say("Read it.", { file: { name: "note.txt", bytes: "ZEBRA" } });
    await w.sees("ok");
    expect([unconfirmed, count(w.model.last("boss").heard, "ZEBRA")]).toEqual([[1, 1], 1]);
  });

  it("answers while a child works, and again with its result, even after /new", async () => {
    const phone = await open();
    const held = gate();
    const boss = inOrder(use(child("leaf")), "Started.", "Still at it.", ({ heard }) => /LEAF \w+/.exec(heard)[0]);
    const w = await chatting(phone, boss, { roles: { leaf: () => held } });
    for (const [said, answer] of [
      ["Go.", "Started."],
      ["Well?", "Still at it."],
      ["/new", "new conversation"],
    ]) {
      phone.say(said);
      await w.sees(answer);
    }
    await until(phone.isWorking);
    held.open("LEAF done");
    await w.settled();
    expect(w.texts()).toEqual(["Started.", "Still at it.", "This is a new conversation.", "LEAF done"]);
  });

  it("asks in the chat for a child of its work, even with inbox: false", async () => {
    const phone = await open();
    const w = await chatting(phone, inOrder(use(child("leaf")), "ok"), {
      entry: { inbox: false },
      roles: { leaf: paying() },
    });
    phone.say("Go.");
    const request = await w.request();
    expect(request.text).toContain("boss.1 asks");
    phone.press(request, button(request, "Allow for this run"));
    await w.sees("✓ Approved for this run");
  });

  it("takes the next message as the answer to the chat's own question, and a reply as that to another's", async () => {
    const phone = await open();
    const w = await chatting(phone, asking);
    await w.send("boss", "Ask.");
    const first = await w.sees("Question 1");
    phone.say("Ask me too.");
    await w.sees("Question 2");
    phone.say("green", { replyTo: first });
    phone.say("2");
    await w.sees("Answered: blue");
    await w.settled();
    expect(first.text).toContain("Answered: green");
    expect(w.model.requests).toHaveLength(4);
  });

  it("has /status, /stop, /usage and /new, which call no model", async () => {
    const phone = await open();
    const w = await chatting(phone, ({ heard }) => (heard.includes("Hang.") ? never() : "Fresh."));
    phone.say("Hang.");
    await until(() => w.model.requests.length);
    for (const command of ["/status", "/stop", "/stop", "/usage", "!new", "Hello."]) phone.say(command);
    await w.settled();
    const expected = [
      /boss is working/,
      /boss was stopped/,
      /Nothing is at work/,
      /Today.*tokens.*left of/s,
      /new conv/,
      /Fresh/,
    ];
    expect(w.texts()).toEqual(expected.map((each) => expect.stringMatching(each)));
    expect(w.model.requests).toHaveLength(2);
  });

  it("tells the chat once of a failure, and of an agent that is off or missing", async () => {
    const phone = await open();
    const w = await chatting(phone, fail(401, "No such model."));
    for (const next of ["deactivate_agent", "remove_agent", "get_agent"]) {
      phone.say("Hello.");
      await w.settled();
      await w.call(next, { agent_id: "boss" }).catch(() => {});
    }
    expect(w.texts()).toEqual(
      [/boss failed.*No such model/, /switched off/, /not delivered.*boss/].map((each) => expect.stringMatching(each)),
    );
    expect((await w.health()).problem).toMatch(/no agent "boss"/);
  });

  it("tells the channel's other owners, and other channels, of an answer", async () => {
    const [phone, other] = [await open(), await telegram()];
    const options = { entry: { owners: [phone.owner, phone.stranger] }, config: { channels: { other: other.entry } } };
    const w = await chatting(phone, "Done.", options);
    phone.say("Go.");
    await w.settled();
    expect([w.texts(), w.texts(phone.stranger), other.sent[0].text]).toEqual([
      ["Done."],
      [expect.stringContaining("boss:")],
      "boss:\nDone.",
    ]);
  });

  it("does not hold one owner up for another whose messages fail", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok", { entry: { owners: [phone.stranger, phone.owner] } });
    phone.fault = ({ input }) => (String(input.chat_id ?? input.channel) === phone.stranger ? "down" : undefined);
    await w.tell("One.");
    await w.tell("Two.");
    await w.sees("Two.");
  });

  it("falls back to plain text when the formatting is refused", async () => {
    const phone = await open();
    const w = await chatting(phone, "**Bold** and [a link](https://example.com/a).");
    phone.fault = ({ isFormatted }) => (isFormatted ? "refused" : undefined);
    phone.say("Go.");
    expect((await w.sees("Bold")).text).toBe("Bold and a link (https://example.com/a).");
  });

  it("hands a message to a pipeline, whose result comes back as a notice", async () => {
    const phone = await open();
    const w = await chatting(phone, "ok", {
      entry: { agent: "echo" },
      agents: { echo: { steps: [script('cat "$ATN_INBOX_TEXT"')] } },
    });
    phone.say("Ping.");
    expect((await w.sees("Ping.")).text).toContain("echo:");
  });
}

describe.each([
  ["Telegram", telegram],
  ["Slack", slack],
])("%s", (_, open) => {
  carriesTheInbox(open);
  chats(open);
});

withNtfy("ntfy", () => carriesTheInbox(ntfy));
