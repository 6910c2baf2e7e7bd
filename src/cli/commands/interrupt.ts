import type { Cli } from "../cli.ts";

export default async function interrupt(
  { open, out }: Cli,
  agent_id: string,
  options: { conversation?: string },
): Promise<void> {
  const result = await (await open()).call("interrupt_agent", { agent_id, ...options });
  const ids = result.interrupted.join(", ");
  out.print(result, [ids ? `Interrupted ${ids}.` : `${agent_id} is not at work.`]);
}
