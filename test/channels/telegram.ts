/** The part of Telegram's Bot API that ATN uses, on loopback, with a phone's view of it. */
import { json } from "node:stream/consumers";
import { serve } from "../support/machine.ts";

export const TOKEN = "1:dummy-telegram-token";
const BOT = { id: 1, is_bot: true, first_name: "Bot", username: "the_bot" };

export async function telegram() {
  let [serial, updates] = [0, []];
  const files = new Map();
  const polls = new Set<() => void>();
  const person = (id) => ({ id: Number(id), is_bot: false, first_name: "P" });
  const chatOf = (id) => ({ id: Number(id), type: Number(id) < 0 ? "supergroup" : "private" });

  function offer(update) {
    updates.push({ update_id: ++serial, ...update });
    for (const answer of polls) answer();
  }

  const phone: any = {
    owner: "4711",
    stranger: "666",
    group: "-100",
    /** All that was sent, as it now stands. */
    sent: [],
    calls: [],
    /** May answer a call with `down`, `limited`, `refused` or `stalls`. */
    fault: () => undefined,
    unconfirmed: () => updates.length,
    isWorking: () => phone.calls.some(({ method }) => method === "sendChatAction"),
    shown: (to = phone.owner) => phone.sent.filter(({ chat }) => chat === to),
    say(text, { user = phone.owner, chat = user, file, forwarded, replyTo, ...more }: any = {}) {
      const message_id = ++serial;
      if (file) files.set(`file${message_id}`, file.bytes);
      const document = file && { file_id: `file${message_id}`, file_name: file.name, file_size: file.size };
      const message = {
        ...{ message_id, chat: chatOf(chat), from: person(user), document, [file ? "caption" : "text"]: text },
        forward_origin: forwarded && { type: "hidden_user", sender_user_name: "Somebody" },
        reply_to_message: replyTo && { message_id: replyTo.id, chat: chatOf(chat), from: BOT, text: replyTo.text },
      };
      offer({ message: { ...message, ...more } });
    },
    press({ id, chat }, { data }, user = phone.owner) {
      offer({ callback_query: { id: "1", from: person(user), message: { message_id: id, chat: chatOf(chat) }, data } });
    },
    /** Numbers the next updates from here, as Telegram does after a quiet week. */
    renumber(from) {
      serial = from;
    },
  };

  const { url } = await serve(async (request, response) => {
    const reply = (status, body) => void response.writeHead(status).end(JSON.stringify(body));
    const answer = (result) => reply(200, { ok: true, result });
    const refuse = (error_code, description, parameters?) => reply(error_code, { error_code, description, parameters });
    const method = request.url.split("/").at(-1);
    if (!request.url.includes(`/bot${TOKEN}/`)) return refuse(401, "Unauthorized");
    const input: any = await json(request).catch(() => ({}));
    const isSend = method === "sendMessage" || method === "editMessageText";
    const call = { method, input, isSend, isFormatted: Boolean(input.entities), at: Date.now() };
    phone.calls.push(call);
    const fault = phone.fault(call);
    if (fault === "stalls") return;
    if (fault === "down") return void response.writeHead(502).end("<html>Bad Gateway</html>");
    if (fault === "limited") return refuse(429, "Too Many Requests", { retry_after: 1 });
    if (fault === "refused") return refuse(400, "Bad Request");

    if (files.has(method)) return void response.end(files.get(method));
    if (method === "getMe") return answer(BOT);
    if (method === "getFile") return answer({ file_path: `documents/${input.file_id}` });
    if (method === "getUpdates") {
      const poll = () => {
        updates = updates.filter(({ update_id }) => update_id >= (input.offset ?? 0));
        if (polls.delete(poll)) answer(updates);
      };
      polls.add(poll);
      response.on("close", () => polls.delete(poll));
      updates = updates.filter(({ update_id }) => update_id >= (input.offset ?? 0));
      phone.endPoll = poll;
      return updates.length || !input.timeout ? poll() : undefined;
    }
    if (!isSend) return answer(true);

    const { chat_id, message_id = ++serial, text, entities = [], reply_markup } = input;
    const buttons = (reply_markup?.inline_keyboard ?? []).flat().map((b) => ({ label: b.text, data: b.callback_data }));
    const isWrong =
      !text.trim() ||
      text.length > 4096 ||
      !text.isWellFormed() ||
      entities.some(({ offset, length }) => length < 1 || offset + length > text.length) ||
      buttons.some(({ data }) => Buffer.byteLength(data) > 64);
    if (isWrong) return refuse(400, "Bad Request");
    const shown = { id: message_id, chat: String(chat_id), text, buttons, raw: input };
    Object.assign(phone.sent.find(({ id }) => id === message_id) ?? phone.sent[phone.sent.push({}) - 1], shown);
    answer({ message_id, chat: chatOf(chat_id) });
  });
  phone.entry = { type: "telegram", token: TOKEN, api_url: url, owners: [Number(phone.owner)] };
  return phone;
}
