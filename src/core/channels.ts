/** What the store holds about channels. */
import type { ChannelEntry } from "./config.ts";
import { unsetVariable } from "./variables.ts";

/** A place on a channel where ATN and an owner talk. */
export interface Chat {
  /** The channel's name in the config. */
  channel: string;
  /** The owner who is written to. In a group, it is the one who wrote last. */
  user: string;
  id: string;
  thread?: string | undefined;
  isGroup?: boolean | undefined;
  /** The owner's last message there, as the service knows it. */
  message?: string | undefined;
}

export type OutboxBody =
  /** Markdown, which a model may have written. `from` is its heading, where it is not the chat's own answer. */
  | { kind: "text"; text: string; from?: string | undefined; isUntrusted?: boolean | undefined }
  /** An approval or a question. `isOwn` says that this chat's own work asks it. */
  | { kind: "request"; secret: string; isOwn: boolean };

/** Something to send. It is deleted once it is sent, or for a request, once its outcome is shown. */
export interface Outgoing {
  id: number;
  channel: string;
  /** An owner's messages keep their order, and hold up nobody else's. */
  recipient: string;
  chat: Chat;
  body: OutboxBody;
  approval_id: number | null;
  /** The execution whose answer or failure it tells. */
  execution_id: string | null;
  /** How many of its pieces have gone. */
  sent: number;
  /** The messages that show a request's buttons. A crash can leave two. */
  refs: string[];
  created_at: number;
}

export interface ChannelState {
  id: string;
  /** The node that holds the connection, and in a cluster, until when. */
  holder: string | null;
  held_until: number;
  connected: boolean;
  receive_problem: string | null;
  send_problem: string | null;
  /** Of the pairing code that is good until `code_until`. */
  code_hash: string | null;
  code_until: number;
}

/** Stands for whoever reads an ntfy topic, which has no users. */
export const SUBSCRIBER = "subscriber";

export const PAIRING_CODE = /^atn-[0-9a-f]{16}$/;
/** How long such a code is good for. */
export const PAIRING_MS = 10 * 60_000;

/** Why a channel cannot connect, if it refers to a variable that has no value. */
export function missingVariable(entry: ChannelEntry): string | undefined {
  const name = unsetVariable(JSON.stringify(entry));
  return name && `It needs the variable ${name}, which is not set where ATN runs.`;
}
