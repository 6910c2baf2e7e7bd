/** Slack, by Socket Mode and the Web API. An event is offered again, a few times, until it is acknowledged. */
import { SocketModeClient } from "@slack/socket-mode";
import {
  type KnownBlock,
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
} from "@slack/web-api";
import type { ChannelEntry } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import { glimpse } from "../core/text.ts";
import { abortable } from "../system/abortable.ts";
import { sleep, timeoutSignal } from "../system/clock.ts";
import { ANSWER_MS, type Http } from "./http.ts";
import { type Button, type IncomingFile, type Listener, type Service, ServiceError } from "./service.ts";
import { type Envelope, incomingIn, type MessageEvent, messageIn, type SlackFile } from "./slack-events.ts";
import { escaped, toMrkdwn } from "./slack-text.ts";
import type { Styled } from "./styled.ts";

const WORKING = "eyes";
/** As long as Telegram keeps a message. */
const CATCH_UP_MS = 86_400_000;
/** Codes that are about Slack, or about the app, and not about one message. */
const OUTAGE = /ratelimited|rate_limited|internal|fatal|unavailable|timeout|migrat/;
const SET_UP = /auth|token|scope|account_inactive/;

type Page = { channel: string; oldest: string; limit: number };

/** Whatever matters reaches the channel's health as an error. */
const SILENT: Logger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

export function slack({ app_token, bot_token, api_url }: ChannelEntry & { type: "slack" }, http: Http): Service {
  const slackApiUrl = api_url ?? "https://slack.com/api/";
  const options = { slackApiUrl, fetch: http.fetch, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  const web = new WebClient(bot_token, { ...options, logger: SILENT });

  function fileOf({ name, size, mimetype, url_private_download, url_private }: SlackFile): IncomingFile {
    async function download(): Promise<Buffer> {
      const url = URL.parse(url_private_download ?? url_private ?? "");
      const isSlacks =
        url?.origin === new URL(slackApiUrl).origin || /^https:\/\/[\w.-]+\.slack\.com$/.test(url?.origin ?? "");
      // The token goes along, so it must not go to where a shared file is kept.
      if (!url || !isSlacks) throw new ServiceError("it is stored outside Slack", { isFinal: true });
      const response = await http.download(url.href, { authorization: `Bearer ${bot_token}` });
      if (response.headers.get("content-type")?.startsWith("text/html") && mimetype !== "text/html")
        throw new ServiceError("the Slack app lacks the scope files:read", { isFinal: true });
      return Buffer.from(await response.arrayBuffer());
    }
    return { name: name ?? "file", size, download };
  }

  /** A rate limit is waited out here. To begin again with the first chat could reach it every time. */
  async function historyOf(page: Page, thread: string | undefined, signal: AbortSignal): Promise<MessageEvent[]> {
    for (;;) {
      try {
        const asked = thread ? web.conversations.replies({ ...page, ts: thread }) : web.conversations.history(page);
        return ((await asked).messages ?? []) as MessageEvent[];
      } catch (error) {
        // An app that may not read a history can still chat.
        if (error instanceof WebAPIPlatformError && !OUTAGE.test(error.data.error)) return [];
        if (!(error instanceof WebAPIRateLimitedError)) rethrow(error);
        await sleep(http.clock, 1000 * error.retryAfter, signal);
      }
    }
  }

  /** Slack offers an event for only a few minutes, so the rest is read from the history of direct messages. */
  async function catchUp({ privateChats, receive }: Listener, bot: string, signal: AbortSignal): Promise<void> {
    const since = http.clock.now() - CATCH_UP_MS;
    for (const { id: channel, thread, message = "" } of await privateChats(since)) {
      const [, last = ""] = message.split(":");
      const page = { channel, oldest: Number(last) > since / 1000 ? last : (since / 1000).toFixed(6), limit: 200 };
      const missed = (await historyOf(page, thread, signal)).filter(({ ts }) => Number(ts) > Number(page.oldest));
      for (const event of missed.toSorted((a, b) => Number(a.ts) - Number(b.ts))) {
        // In a history, the first message of a thread names itself as its thread.
        const thread_ts = event.thread_ts === event.ts ? undefined : event.thread_ts;
        const incoming = messageIn({ ...event, type: "message", channel, thread_ts }, bot, fileOf);
        if (incoming) await receive(incoming);
      }
    }
  }

  return {
    room: { size: 2800, sizeOf: (character) => escaped(character).length },

    async check() {
      const { user, team } = await web.auth.test().catch(rethrow);
      await new WebClient(app_token, { ...options, logger: SILENT }).apps.connections.open({}).catch(rethrow);
      return { identity: `@${user} in ${team}` };
    },

    async listen(listener, signal) {
      const { onConnected, receive } = listener;
      const { user_id: bot = "" } = await abortable(web.auth.test(), signal).catch(rethrow);
      // The client's own reconnection can fail where nobody catches it.
      const socket = new SocketModeClient({
        appToken: app_token,
        autoReconnectEnabled: false,
        clientOptions: { ...options },
        dispatcher: http.proxy,
        logger: SILENT,
      });
      const ended = Promise.withResolvers<void>();
      const opened = Promise.withResolvers<void>();
      // Only once the socket is open can nothing fall between the history and the events.
      const caughtUp = opened.promise.then(() => abortable(catchUp(listener, bot, signal), signal));
      let taken = caughtUp;

      async function take(envelope: Envelope): Promise<void> {
        const incoming = incomingIn(envelope, bot, fileOf);
        const text = incoming && (await receive(incoming));
        await envelope.ack().catch(() => {});
        if (!text) return;
        const { id: channel, user, thread: thread_ts } = incoming.from;
        web.chat.postEphemeral({ channel, user, thread_ts, text }).catch(() => {});
      }
      socket.on("slack_event", (envelope: Envelope) => {
        taken = taken.then(() => take(envelope));
        taken.catch(ended.reject);
      });
      socket.on("disconnected", () => ended.resolve());
      ended.promise.catch(() => {});

      const deadline = timeoutSignal(http.clock, ANSWER_MS);
      try {
        await abortable(socket.start(), AbortSignal.any([signal, deadline.signal]))
          .catch(rethrow)
          .finally(deadline.cancel);
        opened.resolve();
        await caughtUp;
        onConnected();
        await abortable(ended.promise, signal);
      } finally {
        opened.reject();
        await taken.catch(() => {});
        await socket.disconnect();
      }
    },

    async send({ id, thread }, piece, controls) {
      const content =
        controls || piece.isExact
          ? exactly(piece, controls?.buttons ?? [])
          : { text: toMrkdwn(piece), mrkdwn: piece.marks.length > 0 };
      const sent = await web.chat
        .postMessage({
          channel: id,
          thread_ts: thread,
          ...content,
          parse: "none",
          unfurl_links: false,
          unfurl_media: false,
        })
        .catch(rethrow);
      return `${sent.channel}:${sent.ts}`;
    },

    async edit(ref, piece) {
      const [channel = "", ts = ""] = ref.split(":");
      await web.chat.update({ channel, ts, ...exactly(piece, []), parse: "none" }).catch(rethrow);
    },

    /** A bot cannot be seen typing, so the owner's message gets a reaction. */
    async showWork({ message }, signal) {
      const [channel, timestamp] = message?.split(":") ?? [];
      if (!channel || !timestamp) return;
      const reaction = { channel, timestamp, name: WORKING };
      // A crash may have left it there.
      await web.reactions.add(reaction).catch(() => {});
      await abortable(new Promise(() => {}), signal).catch(() => {});
      await web.reactions.remove(reaction);
    },
  };
}

/** In rich text no character is markup, so a request shows just what would run. */
function exactly({ text, marks }: Styled, buttons: Button[]): { text: string; blocks: KnownBlock[] } {
  const parts = [];
  let at = 0;
  const prose = (end: number) => ({
    type: "rich_text_section" as const,
    words: text.slice(at, end).replace(/^\n|\n$/g, ""),
  });
  for (const { start, end } of marks.filter(({ style }) => style === "block")) {
    parts.push(prose(start), { type: "rich_text_preformatted" as const, words: text.slice(start, end) });
    at = end;
  }
  const elements = [...parts, prose(text.length)]
    .filter(({ words }) => words)
    .map(({ type, words }) => ({ type, elements: [{ type: "text" as const, text: words }] }));
  const actions = buttons.map(({ label, data }, index) => ({
    type: "button" as const,
    action_id: `answer-${index}`,
    text: { type: "plain_text" as const, text: label, emoji: false },
    value: data,
  }));
  return {
    text: escaped(text),
    blocks: [
      { type: "rich_text", elements },
      ...(actions.length ? [{ type: "actions" as const, elements: actions }] : []),
    ],
  };
}

function rethrow(error: unknown): never {
  if (error instanceof WebAPIRequestError) throw error.original;
  if (error instanceof WebAPIRateLimitedError)
    throw new ServiceError("Slack's rate limit was reached", { waitMs: 1000 * error.retryAfter });
  if (!(error instanceof WebAPIPlatformError))
    throw new ServiceError(`Slack failed: ${error ? glimpse(messageOf(error)) : "it closed the connection"}`);
  const code = error.data.error;
  const advice = SET_UP.test(code) ? ". Check the channel's tokens, and the app's scopes" : "";
  throw new ServiceError(`Slack answered ${code}${advice}`, { isFinal: !OUTAGE.test(code) && !SET_UP.test(code) });
}
