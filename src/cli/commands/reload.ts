import type { Cli } from "../cli.ts";
import { printProblems } from "../problems.ts";

export default async function reload(cli: Cli): Promise<number> {
  const { problems } = await (await cli.open()).call("reload", {});
  return printProblems(cli, problems, "The config and the agent files are loaded.");
}
