/** The part of Slack's Web API and Socket Mode that ATN uses, on loopback, with a phone's view of it. */
import { once } from "node:events";
import { text as bodyOf } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { serve } from "../support/machine.ts";

const TOKENS = { app_token: "xapp-1-dummy-token", bot_token: "xoxb-1-dummy-token" };

const unescaped = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
/** A user's id stands for the direct messages with them. */
const channelOf = (id) => id.replace(/^U/, "D");

export async function slack() {
  let serial = 0;
  const unacknowledged = new Map();
  const files = new Map();
  const history = [];
  const seconds = Math.floor(Date.now() / 1000);
  const nextTs = () => `${seconds}.${String(++serial).padStart(6, "0")}`;

  const sockets = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(sockets, "listening");
  onTestFinished(() => {
    for (const client of sockets.clients) client.terminate();
    sockets.close();
  });
  sockets.on("connection", (socket) => {
    socket.on("message", (data) => unacknowledged.delete(JSON.parse(data).envelope_id)).on("error", () => {});
    for (const envelope of [{ type: "hello" }, ...unacknowledged.values()]) socket.send(JSON.stringify(envelope));
  });

  function offer(type, payload) {
    const envelope = { envelope_id: `envelope${++serial}`, type, payload };
    unacknowledged.set(envelope.envelope_id, envelope);
    [...sockets.clients].at(-1)?.send(JSON.stringify(envelope));
  }

  const phone: any = {
    owner: "U1",
    stranger: "U666",
    group: "C1",
    sent: [],
    calls: [],
    fault: () => undefined,
    offer,
    /** As Slack does after a few minutes. */
    giveUp: () => unacknowledged.clear(),
    sockets: sockets.clients,
    unconfirmed: () => unacknowledged.size,
    isWorking: () => phone.calls.some(({ method }) => method === "reactions.add"),
    shown: (to = phone.owner) => phone.sent.filter(({ chat }) => chat === channelOf(to)),
    say(text, { user = phone.owner, chat = user, file, forwarded, replyTo, ...more }: any = {}) {
      const ts = nextTs();
      if (file) files.set(`file${ts}`, file.bytes);
      const event = {
        ...{ type: "message", user, ts, channel: channelOf(chat), channel_type: chat === user ? "im" : "channel" },
        ...(forwarded ? { text: "", attachments: [{ is_share: true, text }] } : { text }),
        ...(file && {
          subtype: "file_share",
          files: [{ name: file.name, size: file.size, url_private: `${url}file${ts}` }],
        }),
        thread_ts: replyTo?.id,
        ...more,
      };
      history.push(event);
      offer("events_api", { event });
      return event;
    },
    press({ id, chat, raw }, { data }, user = phone.owner) {
      const message = { ts: id, thread_ts: raw.thread_ts };
      offer("interactive", {
        type: "block_actions",
        user: { id: user },
        channel: { id: chat },
        message,
        actions: [{ value: data }],
      });
    },
  };

  const { url } = await serve(async (request, response) => {
    const answer = (body) =>
      void response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
    const method = request.url.slice(1);
    const token = method === "apps.connections.open" ? TOKENS.app_token : TOKENS.bot_token;
    if (request.headers.authorization !== `Bearer ${token}`) return answer({ ok: false, error: "invalid_auth" });
    const input = Object.fromEntries(new URLSearchParams(await bodyOf(request).catch(() => "")));
    const isSend = method === "chat.postMessage" || method === "chat.update";
    const call = { method, input, isSend, isFormatted: input.mrkdwn === "true", at: Date.now() };
    phone.calls.push(call);
    const fault = phone.fault(call);
    if (fault === "stalls") return;
    if (fault === "down") return void response.writeHead(503).end();
    if (fault === "limited") return void response.writeHead(429, { "retry-after": "1" }).end();
    if (fault === "broken") return answer({ ok: false, error: "internal_error" });
    if (fault === "refused") return answer({ ok: false, error: "invalid_arguments" });

    if (files.has(method)) return void response.end(files.get(method));
    if (method === "auth.test") return answer({ ok: true, user_id: "UBOT", user: "atn", team: "Team" });
    if (method === "apps.connections.open")
      return answer({ ok: true, url: `ws://127.0.0.1:${sockets.address().port}` });
    if (method.startsWith("conversations.")) {
      const isWanted = ({ channel, thread_ts, ts }) =>
        channel === input.channel && thread_ts === input.ts && ts > input.oldest;
      return answer({
        ok: true,
        messages: history
          .filter(isWanted)
          .map(({ channel, channel_type, ...rest }) => rest)
          .reverse(),
      });
    }
    if (!isSend) return answer({ ok: true });

    if (input.text.length > 4000) return answer({ ok: false, error: "msg_too_long" });
    const { ts = nextTs(), blocks = "[]" } = input;
    const actions = JSON.parse(blocks).find(({ type }) => type === "actions")?.elements ?? [];
    const buttons = actions.map(({ text, value }) => ({ label: text.text, data: value }));
    const shown = { id: ts, chat: channelOf(input.channel), text: unescaped(input.text), buttons, raw: input };
    Object.assign(phone.sent.find(({ id }) => id === ts) ?? phone.sent[phone.sent.push({}) - 1], shown);
    answer({ ok: true, channel: shown.chat, ts });
  });
  phone.entry = { type: "slack", ...TOKENS, api_url: url, owners: [phone.owner] };
  return phone;
}
