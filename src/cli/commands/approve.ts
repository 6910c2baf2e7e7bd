import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { NO_HOST } from "../problems.ts";
import { dim } from "../terminal/text.ts";

export default async function approve({ open, out }: Cli, id: string, { forRun }: { forRun?: boolean }): Promise<void> {
  const approval_id = wholeNumber("The id", id);
  const session = await open();
  out.print(await session.call("approve", { approval_id, for_run: forRun }), [
    `Approved ${id}${forRun ? ", for every agent in its run's tree, until the run ends" : ""}.`,
  ]);
  if (session.kind === "store") out.say(dim(NO_HOST));
}
