import type { Cli } from "../cli.ts";
import { printRestoration } from "../restoration.ts";

export default async function redo(
  cli: Cli,
  execution_id: string | undefined,
  { overwrite }: { overwrite?: string[] },
): Promise<void> {
  const session = await cli.open();
  printRestoration(cli, "redo", await session.call("redo_run", { execution_id, cwd: process.cwd(), overwrite }));
}
