import type { Cli } from "../cli.ts";

export default async function reset(
  { open, out }: Cli,
  agent_id: string,
  options: { conversation?: string },
): Promise<void> {
  const result = await (await open()).call("reset_conversation", { agent_id, ...options, cwd: process.cwd() });
  const { archived, conversation } = result;
  out.print(result, [
    archived ? `Archived ${archived}. ${conversation} takes its place.` : `${agent_id} has no conversation to archive.`,
  ]);
}
