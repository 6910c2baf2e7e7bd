/** A chat on a pipe. Each line waits for the answer to the one before. */
import { createInterface } from "node:readline";
import type { Cli } from "../cli.ts";
import { failureOf, outputLines } from "../results.ts";
import { wasStopped } from "../signals.ts";
import type { Watch } from "../watch/watch.ts";
import type { RunOptions } from "../work.ts";
import { converse } from "./conversation.ts";
import { type Chat, takeLine } from "./slash.ts";

/** Returns the exit status. */
export async function chatPlain(cli: Cli, watching: Watch, agent: string, options: RunOptions): Promise<number> {
  const { signal, out } = cli;
  const conversation = converse(cli, watching, agent, options, async (result, work) => {
    if (work !== "compaction") await out.printMore([result], outputLines(result.output, out.width));
    out.say(failureOf(result));
  });
  let { workspace } = await conversation.state();
  const chat: Chat = {
    cli,
    client: watching.client,
    conversation,
    send: (text) => conversation.send(text),
    isBusy: () => conversation.isBusy,
    workspace: () => workspace,
  };
  try {
    for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY, signal })) {
      if (!(await takeLine(chat, line))) break;
      await conversation.settled();
      if (line.trim().startsWith("/resume")) ({ workspace } = await conversation.state());
      signal.throwIfAborted();
    }
    signal.throwIfAborted();
  } catch (error) {
    if (wasStopped(signal, "interrupt")) await conversation.interrupt();
    throw error;
  }
  watching.tree.clear();
  await out.printMore([], []);
  return conversation.hasFailed ? 1 : 0;
}
