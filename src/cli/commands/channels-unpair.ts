import type { Cli } from "../cli.ts";

export default async function unpair({ open, out }: Cli, name: string, user: string | undefined): Promise<void> {
  const result = await (await open()).call("unpair_channel", { name, user });
  out.print(result, [`${result.unpaired} is no longer an owner on ${name}.`]);
}
