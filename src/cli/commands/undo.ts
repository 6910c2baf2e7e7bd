import { createInterface } from "node:readline/promises";
import { AtnError } from "../../core/errors.ts";
import type { Cli } from "../cli.ts";
import { printRestoration } from "../restoration.ts";

export default async function undo(
  cli: Cli,
  id: string | undefined,
  { yes = false, overwrite }: { yes?: boolean; overwrite?: string[] },
): Promise<void> {
  const session = await cli.open();
  // The run is chosen first, so that a call which is made again on another host cannot undo a second one.
  const run = await session.call("get_diff", { execution_id: id, cwd: process.cwd(), patch: false });
  const { execution_id } = run;
  if (run.undone && !id && !overwrite?.length) {
    throw new AtnError(
      "missing",
      `There is nothing more to undo in ${process.cwd()}. \`atn redo\` takes back an undo.`,
    );
  }
  const mustAsk = run.head_moved && run.files.length > 0 && !yes && cli.isInteractive;
  if (
    mustAsk &&
    !(await agrees(cli, `HEAD has moved since ${execution_id} began. Undo changes files, but keeps commits. Go on?`))
  ) {
    throw new AtnError("refused", "Nothing was undone.");
  }
  const result = await session.call("undo_run", { execution_id, even_if_head_moved: yes || mustAsk, overwrite });
  if (run.incomplete) cli.out.say(run.incomplete);
  printRestoration(cli, "undo", result);
}

async function agrees({ signal }: Cli, question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  try {
    const answer = terminal.question(`${question} [y/N] `, { signal }).catch(() => "");
    return /^y(es)?$/i.test((await Promise.race([answer, closed])).trim());
  } finally {
    terminal.close();
  }
}
