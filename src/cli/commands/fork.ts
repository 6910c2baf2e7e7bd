import type { Cli } from "../cli.ts";

export default async function fork(
  { open, out }: Cli,
  conversation: string,
  options: { before?: string; name?: string },
): Promise<void> {
  const result = await (await open()).call("fork_conversation", { conversation, ...options });
  const agent = result.conversation.replace(/#\d+$/, "");
  out.print(result, [
    `Forked as ${result.conversation}. \`atn chat ${agent} --conversation '${result.conversation}'\` goes on with it.`,
  ]);
}
