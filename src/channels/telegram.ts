/** Telegram's Bot API, by long polling. An update is offered again until a later poll's offset confirms it. */
import { Api, GrammyError, HttpError } from "grammy";
import type { Message, MessageEntity, Update, UserFromGetMe } from "grammy/types";
import type { ChannelEntry } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import { sleep } from "../system/clock.ts";
import { SUMMARIES } from "./commands.ts";
import type { Http } from "./http.ts";
import {
  type Address,
  type IncomingFile,
  type IncomingMessage,
  type Listener,
  type Service,
  ServiceError,
} from "./service.ts";
import type { Mark, Styled } from "./styled.ts";

/** Well within the time that `Http` waits for an answer. */
const POLL_SECONDS = 25;
/** Telegram shows "typing" for five seconds. */
const TYPING_MS = 4000;

const ENTITIES = {
  bold: "bold",
  italic: "italic",
  strike: "strikethrough",
  code: "code",
  block: "pre",
  quote: "blockquote",
  link: "text_link",
} as const satisfies Record<Mark["style"], MessageEntity["type"]>;

export function telegram({ token, api_url }: ChannelEntry & { type: "telegram" }, http: Http): Service {
  const apiRoot = (api_url ?? "https://api.telegram.org").replace(/\/+$/, "");
  const api = new Api(token, { apiRoot, fetch: http.fetch as never });

  function fileOf(file: { file_id: string; file_size?: number }, name: string): IncomingFile {
    async function download(): Promise<Buffer> {
      const { file_path } = await api.getFile(file.file_id).catch(rethrow);
      return Buffer.from(await (await http.download(`${apiRoot}/file/bot${token}/${file_path}`)).arrayBuffer());
    }
    return { name, size: file.file_size, download };
  }

  function messageIn(message: Message, id: string, bot: UserFromGetMe): IncomingMessage | undefined {
    const { from, photo, document, quote, reply_to_message: repliedTo } = message;
    const largest = photo?.at(-1);
    const files = [largest && fileOf(largest, "photo.jpg"), document && fileOf(document, document.file_name ?? "file")];
    const said = textOf(message);
    const isUnreadable = ["voice", "audio", "video", "video_note", "sticker", "contact", "poll"].some(
      (key) => key in message,
    );
    // What is left, such as "X pinned a message", was not written by anybody.
    if (!from || from.is_bot || !(said || largest || document || isUnreadable)) return undefined;
    const isForwarded = isSecondHand(message);
    const quoted = quote?.text ?? (repliedTo && textOf(repliedTo));
    const isSenders = repliedTo?.from?.id === from.id && !isSecondHand(repliedTo);
    return {
      kind: "message",
      id,
      from: { ...addressOf(message, from.id), message: refOf(message) },
      // In a group, a command is followed by its bot's name.
      text: isForwarded ? "" : said.replace(new RegExp(`^(/\\w+)@${bot.username}\\b`, "i"), "$1"),
      foreign: isForwarded
        ? { how: "forwarded", text: said }
        : quoted
          ? { how: "quoted", text: quoted, isSenders }
          : undefined,
      files: files.filter((file) => file !== undefined),
      replyTo: repliedTo && refOf(repliedTo),
    };
  }

  async function take({ update_id, message, callback_query }: Update, bot: UserFromGetMe, { receive }: Listener) {
    const incoming = message && messageIn(message, `${bot.id}:${update_id}`, bot);
    if (incoming) await receive(incoming);
    if (!callback_query?.message) return;
    const { id, from, data = "", message: holder } = callback_query;
    const text = await receive({ kind: "press", from: addressOf(holder, from.id), data, ref: refOf(holder) });
    // It only stops the button's spinner, and is refused for a press that is old.
    api.answerCallbackQuery(id, { text }).catch(() => {});
  }

  return {
    room: { size: 4000, sizeOf: (character) => character.length },

    async check() {
      const { username } = await api.getMe().catch(rethrow);
      return { identity: `@${username}`, link: `https://t.me/${username}` };
    },

    async listen(listener, signal) {
      const bot = await api.getMe(signal as never).catch(rethrow);
      const commands = Object.entries(SUMMARIES).map(([command, description]) => ({ command, description }));
      api.setMyCommands(commands).catch(() => {});
      // The first poll does not wait, so that the channel is soon known to work.
      for (let offset: number | undefined, timeout = 0; !signal.aborted; timeout = POLL_SECONDS) {
        const asked = { offset, timeout, allowed_updates: ["message", "callback_query"] } as const;
        const updates = await api.getUpdates(asked, signal as never).catch(rethrow);
        listener.onConnected();
        for (const update of updates) await take(update, bot, listener);
        // After a quiet week, ids begin again at random, and an old offset could confirm what was never seen.
        const last = updates.at(-1);
        offset = last && last.update_id + 1;
      }
    },

    async send({ id, thread }, piece, controls) {
      const inline_keyboard = controls?.buttons.map(({ label, data }) => [{ text: label, callback_data: data }]);
      const options = {
        ...formatOf(piece),
        ...(thread && { message_thread_id: Number(thread) }),
        ...(inline_keyboard?.length && { reply_markup: { inline_keyboard } }),
      };
      return refOf(await api.sendMessage(Number(id), piece.text, options).catch(rethrow));
    },

    async edit(ref, piece) {
      const [chat = 0, message = 0] = ref.split(":").map(Number);
      await api.editMessageText(chat, message, piece.text, formatOf(piece)).catch((error) => {
        // An attempt that a crash cut short has done it already.
        if (!/not modified/.test(messageOf(error))) rethrow(error);
      });
    },

    async showWork({ id, thread }, signal) {
      for (; ; await sleep(http.clock, TYPING_MS, signal)) {
        const where = thread ? { message_thread_id: Number(thread) } : {};
        await api.sendChatAction(Number(id), "typing", where, signal as never);
      }
    },
  };
}

function isSecondHand({ forward_origin, via_bot }: Pick<Message, "forward_origin" | "via_bot">): boolean {
  return Boolean(forward_origin ?? via_bot);
}

type Located = Pick<Message, "chat" | "message_id" | "is_topic_message" | "message_thread_id">;

function refOf({ chat, message_id }: Located): string {
  return `${chat.id}:${message_id}`;
}

function addressOf({ chat, is_topic_message, message_thread_id }: Located, user: number): Address {
  const thread = is_topic_message ? String(message_thread_id) : undefined;
  return { user: String(user), id: String(chat.id), thread, isGroup: chat.type !== "private" };
}

/** With the addresses that its words link to. */
function textOf({ text, caption, entities, caption_entities, location }: Omit<Message, "reply_to_message">): string {
  if (location) return `[Location: ${location.latitude}, ${location.longitude}]`;
  const links = (entities ?? caption_entities ?? []).flatMap((each) => (each.type === "text_link" ? [each.url] : []));
  return [text ?? caption ?? "", ...links].join("\n");
}

/** Entities need no escaping, where a parse mode would. */
function formatOf({ marks }: Styled) {
  const entities = marks.map(({ style, start, end, detail }) => ({
    type: ENTITIES[style],
    offset: start,
    length: end - start,
    ...(detail && { [style === "link" ? "url" : "language"]: detail }),
  }));
  return {
    ...(entities.length > 0 && { entities: entities as MessageEntity[] }),
    link_preview_options: { is_disabled: true },
  };
}

const ADVICE: Record<number, string> = {
  401: "Check the channel's token",
  404: "Check the channel's token",
  409: "Only one program may use a bot. Stop the other, or give ATN a bot of its own",
};

function rethrow(error: unknown): never {
  if (error instanceof HttpError) {
    throw error.error instanceof ServiceError ? error.error : new ServiceError("The answer was not Telegram's");
  }
  if (!(error instanceof GrammyError)) throw error;
  const { error_code: code, description, parameters } = error;
  throw new ServiceError([`Telegram answered ${code}: ${description}`, ADVICE[code]].filter(Boolean).join(". "), {
    isFinal: code === 400 || code === 403,
    waitMs: parameters.retry_after && 1000 * parameters.retry_after,
  });
}
