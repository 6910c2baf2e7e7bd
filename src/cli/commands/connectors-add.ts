import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { addConnectors, refusalText } from "../../connectors/edit.ts";
import { readText } from "../../definitions/disk.ts";
import type { Cli } from "../cli.ts";
import { mentionRestart } from "../connectors.ts";
import { readStdin } from "../input.ts";
import { yellow } from "../terminal/text.ts";

export default async function add(cli: Cli, given: string | undefined): Promise<void> {
  const { home, out } = cli;
  const file = given && given !== "-" && existsSync(given) ? given : undefined;
  const json = file ? readText(file) : !given || given === "-" ? await readStdin(cli) : given;
  const { added, refused } = addConnectors(home, json, file ? projectOfFile(file) : process.cwd());
  out.say(...refused.map((refusal) => yellow(refusalText(refusal))));
  out.print({ added, refused }, [
    `Added ${added.join(", ")}. \`atn doctor\` tries each connector, and \`atn tools\` lists its tools.`,
  ]);
  await mentionRestart(cli);
}

/** Editors keep the file in a folder of their own, and start its servers in the one above. */
function projectOfFile(file: string): string {
  const folder = dirname(resolve(file));
  return [".vscode", ".cursor"].includes(basename(folder)) ? dirname(folder) : folder;
}
