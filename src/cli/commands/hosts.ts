import { resolve } from "node:path";
import type { Cli } from "../cli.ts";
import { dim } from "../terminal/text.ts";

export default async function hosts(
  { open, out }: Cli,
  options: { remove?: string; workspace?: string },
): Promise<void> {
  const session = await open();
  if (options.remove !== undefined) {
    const only = options.workspace && resolve(options.workspace);
    const revoked = await session.call("revoke_host", { host: options.remove, workspace: only });
    return out.print(
      revoked,
      revoked.map(({ host, workspace }) => `Agents in ${workspace} must ask for ${host} again.`),
    );
  }
  const all = await session.call("list_hosts", {});
  const lines = all.map(({ host, workspace }) => [host, dim(`  in ${workspace}`)]);
  out.print(
    all,
    all.length ? lines : ["You have not allowed any host permanently. `atn approve ID --always` allows one."],
  );
}
