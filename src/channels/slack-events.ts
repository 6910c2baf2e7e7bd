/** What ATN reads of the envelopes that Slack sends. */
import type { Address, IncomingFile, IncomingMessage, Press } from "./service.ts";
import { fromMrkdwn } from "./slack-text.ts";

export interface SlackFile {
  name?: string;
  size?: number;
  mimetype?: string;
  url_private?: string;
  url_private_download?: string;
}

export interface MessageEvent {
  type: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  channel: string;
  channel_type?: string;
  ts: string;
  thread_ts?: string;
  text?: string;
  files?: SlackFile[];
  attachments?: { is_share?: boolean; is_msg_unfurl?: boolean; text?: string; fallback?: string }[];
}

interface Interaction {
  user?: { id: string };
  channel?: { id: string };
  container?: { channel_id?: string; message_ts?: string };
  message?: { ts: string; thread_ts?: string };
  actions?: { value?: string }[];
}

interface SlashCommand {
  command: string;
  text?: string;
  user_id: string;
  channel_id: string;
  trigger_id?: string;
}

export type Envelope = { envelope_id: string; ack(): Promise<void> } & (
  | { type: "events_api"; body: { event?: MessageEvent } }
  | { type: "interactive"; body: Interaction }
  | { type: "slash_commands"; body: SlashCommand }
);

/** The others are edits, deletions and notes that somebody has joined. */
const WRITTEN = [undefined, "file_share", "thread_broadcast"];

export function incomingIn(
  envelope: Envelope,
  bot: string,
  fileOf: (file: SlackFile) => IncomingFile,
): IncomingMessage | Press | undefined {
  switch (envelope.type) {
    case "events_api":
      return envelope.body.event && messageIn(envelope.body.event, bot, fileOf);
    case "interactive":
      return pressIn(envelope.body);
    case "slash_commands": {
      // Slack has a /status of its own, so the app's command is /atn, followed by a word.
      const { command, text = "", user_id, channel_id, trigger_id = envelope.envelope_id } = envelope.body;
      const word = command === "/atn" ? text.trim() || "help" : command.slice(1);
      const said = /^\w+$/.test(word) ? `/${word}` : fromMrkdwn(word);
      return { kind: "message", id: trigger_id, from: addressOf(user_id, channel_id), text: said, files: [] };
    }
    default:
      return undefined;
  }
}

function addressOf(user: string, id: string, thread?: string, type?: string): Address {
  return { user, id, thread, isGroup: type ? type !== "im" : !id.startsWith("D") };
}

export function messageIn(event: MessageEvent, bot: string, fileOf: (file: SlackFile) => IncomingFile) {
  const { type, subtype, user, bot_id, channel, channel_type, ts, thread_ts, text = "", files = [] } = event;
  if (!["message", "app_mention"].includes(type) || !WRITTEN.includes(subtype) || !user || bot_id || user === bot)
    return undefined;
  const from = addressOf(user, channel, thread_ts, channel_type);
  const shared = (event.attachments ?? []).filter(({ is_share, is_msg_unfurl }) => is_share || is_msg_unfurl);
  const forwarded = shared.map(({ text, fallback }) => fromMrkdwn(text ?? fallback ?? "")).join("\n\n");
  // A mention can come both as a message and as an app_mention, which have their time in common.
  const id = `${channel}:${ts}`;
  return {
    kind: "message",
    id,
    // Among other people, each message that is in no thread begins one.
    from: { ...from, thread: thread_ts ?? (from.isGroup ? ts : undefined), message: id },
    text: fromMrkdwn(text.replaceAll(`<@${bot}>`, "")).trim(),
    foreign: shared.length ? { how: "forwarded", text: forwarded } : undefined,
    files: files.map(fileOf),
    replyTo: thread_ts && `${channel}:${thread_ts}`,
  } satisfies IncomingMessage;
}

function pressIn({ user, channel, container, message, actions }: Interaction): Press | undefined {
  const [id, ts] = [channel?.id ?? container?.channel_id, message?.ts ?? container?.message_ts];
  const data = actions?.[0]?.value;
  if (!user || !id || !data) return undefined;
  return { kind: "press", from: addressOf(user.id, id, message?.thread_ts), data, ref: ts && `${id}:${ts}` };
}
