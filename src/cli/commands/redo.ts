import type { Cli } from "../cli.ts";
import { printRestoration } from "../restoration.ts";

export default async function redo(cli: Cli, execution_id: string | undefined): Promise<void> {
  printRestoration(cli, "Redid", await (await cli.open()).call("redo_run", { execution_id, cwd: process.cwd() }));
}
