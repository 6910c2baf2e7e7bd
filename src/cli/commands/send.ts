import type { InputOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { messageIn } from "../input.ts";
import { NO_HOST } from "../problems.ts";
import { goesOnWith } from "../results.ts";
import { dim } from "../terminal/text.ts";

type Options = Pick<InputOf<"send_message">, "type" | "priority" | "conversation" | "after" | "at"> & {
  attach?: string[];
};

const DELIVERY = {
  started: "starts work on it",
  joined: "is at work, and reads it before its next step",
  waits: "is idle, and reads it when it next runs",
  kept: "is switched off, and reads it once it is activated",
};

export default async function send(
  cli: Cli,
  agent_id: string,
  words: string[],
  { attach, ...options }: Options,
): Promise<void> {
  const { typed: content, ...more } = await messageIn(cli, words, attach);
  const session = await cli.open();
  const receipt = await session.call("send_message", { agent_id, content, ...more, ...options, cwd: process.cwd() });
  if (receipt.delivery === "later")
    return cli.out.print(receipt, [`Stored for ${agent_id}, as reminder ${receipt.reminder_id}. ${receipt.note}`]);
  if (receipt.continues !== null) cli.out.say(goesOnWith(receipt));
  const isUnhosted = session.kind === "store" && receipt.execution_id;
  cli.out.print(receipt, [isUnhosted ? `Stored for ${agent_id}.` : `Sent. ${agent_id} ${DELIVERY[receipt.delivery]}.`]);
  if (isUnhosted) cli.out.say(dim(NO_HOST));
}
