import { AtnError } from "../../core/errors.ts";
import type { InputOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { readStdin, wholeNumber } from "../input.ts";
import { readersOf } from "../memories.ts";

interface Options {
  scope?: InputOf<"remember">["scope"];
  agent?: string;
  replaces?: string;
}

export default async function add(cli: Cli, words: string[], { agent, scope, ...options }: Options): Promise<void> {
  if (agent !== undefined && scope !== undefined && scope !== "agent")
    throw new AtnError("invalid", `--agent gives a note the scope agent, so it cannot have the scope ${scope}.`);
  const replaces = wholeNumber("--replaces", options.replaces);
  const text = words.join(" ") === "-" ? await readStdin(cli) : words.join(" ");
  const session = await cli.open();
  const where = { scope: agent === undefined ? scope : "agent", agent_id: agent, cwd: process.cwd() } as const;
  const note = await session.call("remember", { text, replaces, ...where });
  cli.out.print(note, [`Saved as note ${note.id}, for ${readersOf(note)}.`]);
}
