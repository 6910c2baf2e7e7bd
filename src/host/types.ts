import type { Config, Environment } from "../core/config.ts";
import type { AtnError } from "../core/errors.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Problem } from "../definitions/problem.ts";
import type { Client } from "../runtime/client.ts";
import type { RuntimeOptions } from "../runtime/runtime.ts";

export interface SessionOptions {
  home: string;
  env: Environment;
  /**
   * `store`: with no host, act on the store and start nothing. No host can start until it is closed.
   * `work`: with no host, become one.
   * `daemon`: become the host, waiting for a `work` host to finish, and refuse if a daemon runs.
   */
  mode: "store" | "work" | "daemon";
  /** Whether a terminal can answer approvals. It is read at each request. A daemon can always ask. */
  canAsk?: boolean;
  /** By default 127.0.0.1, on `DEFAULT_PORT` for a daemon and on any free port for a `work` host. */
  address?: { host?: string; port?: number };
  /** Write the orchestrator into a home that has never had an agent. */
  seed?: boolean;
  /** A program's own parts. No other host has them, so with these a home that is taken is an error. */
  runtime?: Partial<Pick<RuntimeOptions, "settings" | "readSettings" | "agents" | "tools" | "models" | "clock">>;
  /** Runs once the files are loaded, and before any work starts here. If it throws, nothing has started. */
  prepare?(session: Session): Promise<void>;
  /** Gives up waiting for the lock. */
  signal?: AbortSignal;
  /** Hears what a person should know: a wait, resumed work, a warning about the config, a file that broke. */
  onNotice?(text: string): void;
  onFault?(error: AtnError): void;
}

/**
 * When the host of an attached `work` session ends, its calls and events throw `unavailable`: open another.
 * A `store` session's calls find the next host, or the store, by themselves.
 */
export interface Session extends Client {
  kind: "attached" | "store" | "host";
  config: Config;
  secrets: Secrets;
  /** What is wrong with the agent files, and what a host has not taken from the config. */
  problems: Problem[];
  /** The host's, when attached or hosting. */
  address?: { url: string; token: string; pid: number; daemon: boolean };
  /** How many unfinished executions this session took up. */
  resumed: number;
  /** Resolves when no execution is running. A host that closes straight after cuts off nobody's work. */
  idle(): Promise<void>;
}
