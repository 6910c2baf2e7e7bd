/** What Telegram, Slack and ntfy each do for ATN. A service only translates, and makes one attempt at everything. */
import type { Chat } from "../core/channels.ts";
import type { Room, Styled } from "./styled.ts";

export type Address = Omit<Chat, "channel">;

export interface IncomingFile {
  name: string;
  size?: number | undefined;
  download(): Promise<Buffer>;
}

export interface IncomingMessage {
  kind: "message";
  /** The same each time that the service offers it. */
  id: string;
  from: Address;
  /** The sender's own words. */
  text: string;
  /** Words that the sender forwarded or replied to. `isSenders` says that they wrote those too. */
  foreign?: { how: "forwarded" | "quoted"; text: string; isSenders?: boolean } | undefined;
  files: IncomingFile[];
  /** The message that it replies to, as `send` named that. */
  replyTo?: string | undefined;
}

export interface Press {
  kind: "press";
  from: Address;
  data: string;
  /** The message that holds the button. */
  ref: string | undefined;
}

export interface Listener {
  onConnected(): void;
  /** For a service that must be asked for what came while nobody listened. */
  privateChats(since: number): Promise<Address[]>;
  /** Resolves once it is stored, and may be confirmed. For a press, it may give a few words to show. */
  receive(incoming: IncomingMessage | Press): Promise<string | undefined>;
}

export interface Button {
  label: string;
  data: string;
}

/** The last piece of a request has these. */
export interface Controls {
  buttons: Button[];
  /** Names the request, and is no secret. */
  key: string;
}

export interface Service {
  /** What fits in one message, with a line to spare for a request's outcome. */
  room: Room;
  /** It shows no formatting. */
  isPlain?: boolean;
  /** Tries the credentials. Says who ATN is there, and what the owner should mend. */
  check(): Promise<{ identity: string; link?: string; warning?: string | undefined }>;
  /** Hands over what comes, in order, until the signal aborts, the service asks for a new connection, or that fails. */
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
  /** Returns the name by which the message can be edited. */
  send(to: Address, piece: Styled, controls?: Controls): Promise<string>;
  /** Replaces the text of a request, and takes its buttons away. */
  edit(ref: string, piece: Styled): Promise<void>;
  /** Shows that the agent is working, until the signal aborts. */
  showWork?(chat: Address, signal: AbortSignal): Promise<void>;
}

export class ServiceError extends Error {
  /** The service refuses this very message, so that trying again is useless. */
  readonly isFinal: boolean;
  /** How long a rate limit says to wait. */
  readonly waitMs: number | undefined;

  constructor(message: string, { isFinal = false, waitMs }: { isFinal?: boolean; waitMs?: number | undefined } = {}) {
    super(message);
    this.isFinal = isFinal;
    this.waitMs = waitMs;
  }
}

export function isFinal(error: unknown): error is ServiceError {
  return error instanceof ServiceError && error.isFinal;
}
