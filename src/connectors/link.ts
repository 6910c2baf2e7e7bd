import type { Transport } from "@modelcontextprotocol/client";
import type { ConnectorEntry, Environment } from "../core/config.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Clock } from "../system/clock.ts";

/** One connector's entry, and what it needs of the host. */
export interface Setup {
  id: string;
  entry: ConnectorEntry;
  home: string | undefined;
  secrets: Secrets;
  env: Environment;
  clock: Clock;
  /** Throws if the server must not be started now. */
  beforeStart?(): Promise<void>;
}

/** The wire to one run of a server: a process, or an HTTP session. */
export interface Link {
  transport: Transport;
  /** What the server did to break the link, such as "exited with code 1". */
  fault(): string | undefined;
  /** What it printed beside its messages, as lines to add to an error. */
  printed(): string;
  close(): Promise<void>;
}

export const MAX_MESSAGE_BYTES = 16 * 2 ** 20;

export const DISCONNECTED = "lost its connection before it answered";
export const TOO_LARGE = "sent a message of more than 16 MB. Ask it for less at a time";
