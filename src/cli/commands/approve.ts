import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { NO_HOST } from "../problems.ts";
import { dim } from "../terminal/text.ts";

export default async function approve(
  { open, out }: Cli,
  id: string,
  { forRun, always }: { forRun?: boolean; always?: boolean },
): Promise<void> {
  const approval_id = wholeNumber("The id", id);
  const session = await open();
  const result = await session.call("approve", { approval_id, for_run: forRun, always });
  const scope = forRun ? ", for every agent in its run's tree, until the run ends" : "";
  out.print(result, [
    `Approved ${id}${always ? `, for all work in ${result.workspace}. \`atn hosts\` lists such hosts` : scope}.`,
  ]);
  if (session.kind === "store") out.say(dim(NO_HOST));
}
