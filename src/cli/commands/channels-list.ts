import { channelLine } from "../channels.ts";
import type { Cli } from "../cli.ts";
import { dim } from "../terminal/text.ts";

export default async function list({ open, out }: Cli): Promise<void> {
  const channels = await (await open()).call("list_channels", {});
  const lines = channels.flatMap((channel) => [
    channelLine(channel),
    channel.owners && dim(`  agent: ${channel.agent}; owners: ${channel.owners.join(", ") || "none"}`),
  ]);
  out.print(channels, channels.length ? lines : ["There are no channels. Add one with `atn channels add telegram`."]);
}
