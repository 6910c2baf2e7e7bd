/** Channels as the terminal shows them. */

import { missingVariable } from "../core/channels.ts";
import type { ChannelEntry, Environment } from "../core/config.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import type { ResultOf } from "../runtime/client.ts";
import { systemClock } from "../system/clock.ts";
import { count } from "./terminal/format.ts";
import { dim, green, red, type Text, yellow } from "./terminal/text.ts";

export type ChannelView = ResultOf<"list_channels">[number];

const COLOURS = { connected: green, connecting: yellow, failing: red, off: yellow };

/** What stands between the owner and a channel that works, if anything. */
export function hintFor({ name, status, problem, owners }: ChannelView): string | undefined {
  if (problem) return problem;
  if (owners?.length === 0) return `Nobody is paired. Run \`atn channels pair ${name}\`.`;
  return status === "off" ? "It connects while `atn serve` runs." : undefined;
}

export function channelLine(channel: ChannelView): Text {
  const { name, type, status, node, unsent } = channel;
  const hint = hintFor(channel);
  return [
    `${name} (${type}) `,
    COLOURS[status](status),
    node && ` on ${node}`,
    unsent > 0 && `, ${count(unsent, "message")} unsent`,
    hint && dim(`  ${hint}`),
  ];
}

/** Tries a channel's credentials from this process. It takes no message that is meant for the daemon. */
export async function tryChannel(entry: ChannelEntry, env: Environment) {
  const missing = missingVariable(entry);
  if (missing) throw new AtnError("invalid", missing);
  const [{ createHttp }, { openService }] = await Promise.all([
    import("../channels/http.ts"),
    import("../channels/open.ts"),
  ]);
  const http = createHttp(env, systemClock);
  try {
    return await (await openService(entry, http)).check();
  } catch (error) {
    throw new AtnError("unavailable", `${messageOf(error)}.`);
  } finally {
    await http.close();
  }
}
