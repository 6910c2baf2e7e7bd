import type { Cli } from "../cli.ts";
import { messageIn } from "../input.ts";
import { askInPlace } from "../trust.ts";
import { prepare, type RunOptions, runToEnd } from "../work.ts";

export default async function run(
  cli: Cli,
  agent: string | undefined,
  words: string[],
  { attach, ...options }: RunOptions & { attach?: string[] },
): Promise<number> {
  const { typed, ...more } = await messageIn(cli, words, attach);
  const { agent_id, client } = await prepare(cli, agent, options);
  await askInPlace(cli, client);
  return runToEnd(cli, client, { agent_id, message: typed || undefined, ...more, ...options });
}
