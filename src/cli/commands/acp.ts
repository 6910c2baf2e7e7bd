import { AtnError, messageOf } from "../../core/errors.ts";
import { serveEditor } from "../acp/serve.ts";
import type { Cli } from "../cli.ts";
import { wasStopped } from "../signals.ts";
import { prepare, type RunOptions } from "../work.ts";

export default async function acp(cli: Cli, named: string | undefined, options: RunOptions): Promise<void> {
  if (cli.out.json) throw new AtnError("invalid", "`atn acp` prints the protocol, so it takes no --json.");
  // There is no terminal, but the editor puts requests for approval to its user.
  const asking: Cli = { ...cli, isInteractive: false, open: (given) => cli.open({ ...given, canAsk: true }) };
  const open = () => prepare(asking, named, options);
  // An editor may not show standard error, so whatever else is wrong is tried again, and told, when a session begins.
  const opened = await open().catch((error) => {
    if (cli.signal.aborted || error.code === "missing") throw error;
    cli.out.say(messageOf(error));
    return undefined;
  });
  await serveEditor(cli, async () => opened ?? open(), options.model).catch((error) => {
    if (!wasStopped(cli.signal)) throw error;
  });
}
