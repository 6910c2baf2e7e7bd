import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";

export default async function remove({ open, out }: Cli, given: string): Promise<void> {
  const id = wholeNumber("A note's id", given);
  const session = await open();
  out.print(await session.call("forget", { id }), [`Removed note ${id}.`]);
}
