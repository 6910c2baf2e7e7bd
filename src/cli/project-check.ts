import { homedir } from "node:os";
import { findTypes } from "../project/agent-types.ts";
import { projectOf } from "../project/project.ts";
import type { Client } from "../runtime/client.ts";
import type { Cli } from "./cli.ts";
import { count } from "./terminal/format.ts";
import { askToTrust } from "./trust.ts";

const MOST_PROBLEMS = 20;

/** What work in this folder would be given, and why any file is passed over. It starts nothing. */
export async function checkProject({ home, env }: Cli, client: Client): Promise<{ found: string; problems: string[] }> {
  const cwd = process.cwd();
  const { commands, problems: unusable } = await client.call("list_commands", { cwd });
  const types = await findTypes(projectOf({ root: cwd }, { home, userHome: env.HOME || homedir() }));
  const many = (kind: string) => count(commands.filter((command) => command.kind === kind).length, kind);
  const all = [...(await askToTrust(client, cwd)), ...unusable, ...types.faults];
  const more = all.length > MOST_PROBLEMS ? [`And ${all.length - MOST_PROBLEMS} more files cannot be used.`] : [];
  return {
    found: `work in this folder has ${many("skill")}, ${many("command")} and ${count(types.items.length, "agent type")}`,
    problems: [...all.slice(0, MOST_PROBLEMS), ...more],
  };
}
