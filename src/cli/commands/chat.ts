import { chatPlain } from "../chat/plain.ts";
import type { Cli } from "../cli.ts";
import { type Text, yellow } from "../terminal/text.ts";
import { askToTrust, confirmInTerminal } from "../trust.ts";
import { showTree } from "../watch/view.ts";
import { watch } from "../watch/watch.ts";
import { hostTheRest, prepare, type RunOptions } from "../work.ts";

export default async function chat(cli: Cli, named: string | undefined, options: RunOptions): Promise<number> {
  const { out } = cli;
  const isLive = cli.isInteractive && Boolean(process.stdout.isTTY) && !out.json;
  // In a plain chat the keyboard is taken by the messages, so nobody can be asked.
  const chatting = { ...cli, isInteractive: isLive };
  // The chat's screen covers what is said before it, such as a warning about the agent's file.
  const said: Text[] = [];
  out.divert((lines) => {
    if (isLive) said.push(...lines);
    return false;
  });
  const { agent_id, client } = await prepare(chatting, named, options);
  out.divert();
  const confirm = isLive ? (text: string) => confirmInTerminal(cli, text) : undefined;
  const untrusted = (await askToTrust(client, process.cwd(), confirm)).map((notice) => yellow(notice));
  if (!isLive) out.say(...untrusted);
  else await (await import("../chat/live.ts")).chatLive(chatting, client, agent_id, options, [...said, ...untrusted]);
  const watching = await watch(chatting, client);
  const status = isLive ? 0 : await chatPlain(chatting, watching, agent_id, options);
  const view = showTree(chatting, watching);
  await hostTheRest(chatting, watching).finally(view.close);
  return status;
}
