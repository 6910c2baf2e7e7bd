import type { Cli } from "../cli.ts";
import { dim } from "../terminal/text.ts";

export default async function pair({ open, out }: Cli, name: string): Promise<void> {
  const session = await open();
  const paired = await session.call("pair_channel", { name });
  out.say("Send this to the bot, in a private chat, within ten minutes. Whoever sends it first is the owner there.");
  out.print(paired, [paired.code]);
  const channel = (await session.call("list_channels", {})).find((each) => each.name === name);
  if (channel?.status === "off") out.say(dim("The bot reads it only while `atn serve` runs."));
  if (channel?.problem) out.say(dim(`${name} is failing. ${channel.problem}`));
}
