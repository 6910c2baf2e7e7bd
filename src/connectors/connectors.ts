import type { Config, Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import type { Secrets } from "../core/secrets.ts";
import { type Clock, systemClock } from "../system/clock.ts";
import type { Tool } from "../tools/tool.ts";
import { createConnector } from "./connector.ts";

export interface Connectors {
  ids: string[];
  /** A connector's tools, by name. It is the same array for as long as they stay the same. */
  tools(id: string, signal: AbortSignal): Promise<Tool[]>;
  /** What its server says about using its tools, cut to a bound. It is known once `tools` has answered. */
  instructions(id: string): string | undefined;
  /** Fails the open calls, and ends every process and session. */
  close(): Promise<void>;
}

export interface ConnectorsOptions {
  entries: Config["connectors"];
  /** Where logins are kept. Without it there are none. */
  home: string | undefined;
  secrets: Secrets;
  env: Environment;
  clock?: Clock;
}

/** The configured MCP servers, each shared by all agents. Nothing starts, and no SDK loads, before its first use. */
export function createConnectors({ entries, clock = systemClock, ...host }: ConnectorsOptions): Connectors {
  const ids = Object.keys(entries).sort();
  const connectors = new Map(
    Object.entries(entries).map(([id, entry]) => [id, createConnector({ ...host, id, entry, clock }, ids)]),
  );
  return {
    ids,
    async tools(id, signal) {
      const connector = connectors.get(id);
      if (connector) return connector.tools(signal);
      const advice = ids.length ? `These are configured: ${ids.join(", ")}.` : "Add one with `atn connectors add`.";
      throw new AtnError("missing", `There is no connector "${id}". ${advice}`);
    },
    instructions: (id) => connectors.get(id)?.instructions(),
    async close() {
      await Promise.all([...connectors.values()].map((connector) => connector.close()));
    },
  };
}
