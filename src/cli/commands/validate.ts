import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { lineOf, readAgentFile, readAgentFiles } from "../../definitions/agent-files.ts";
import { configProblem, readConfig } from "../../definitions/config.ts";
import { isError, type Problem } from "../../definitions/problem.ts";
import type { Client } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { printProblems } from "../problems.ts";

export default async function validate(cli: Cli, path: string | undefined): Promise<number> {
  if (!path) return printProblems(cli, await problemsInHome(cli), "The config and every agent file are valid.");
  const isConfig = /^config\.ya?ml$/.test(basename(path)) && existsSync(path);
  const problems = isConfig
    ? await problemsInConfig(dirname(path), cli)
    : await problemsInFile(await cli.open({ seed: false }), path);
  return printProblems(cli, problems, `${path} is valid.`);
}

async function problemsInHome(cli: Cli): Promise<Problem[]> {
  const inConfig = await problemsInConfig(cli.home, cli);
  // Without a config, all can be checked but the names of providers and tools.
  const { problems } = inConfig.some(isError)
    ? await readAgentFiles(cli.home, { mayRead: () => true })
    : await (await cli.open({ seed: false })).call("reload", {});
  return [...inConfig, ...problems];
}

async function problemsInConfig(folder: string, { env }: Cli): Promise<Problem[]> {
  try {
    return (await readConfig(folder, env)).warnings;
  } catch (error) {
    return [configProblem(error)];
  }
}

/** What is wrong with a file itself, and with what it asks of this home. */
export async function problemsInFile(client: Client, path: string): Promise<Problem[]> {
  const { file, problems } = await readAgentFile(path);
  const { faults = [] } = file ? await client.call("check_definition", { definition: file.spec }) : {};
  for (const { key, ...fault } of faults) problems.push({ path, line: await lineOf(".", path, key), ...fault });
  return problems;
}
