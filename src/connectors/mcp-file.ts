/** Reads a project's `.mcp.json`: what it would start, and the digest that the owner accepts. It starts nothing. */
import { hash } from "node:crypto";
import { join } from "node:path";
import type { Config, ConnectorEntry, Environment } from "../core/config.ts";
import { clashOf } from "../core/connector-ids.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { locate } from "../core/places.ts";
import { variablesIn } from "../core/variables.ts";
import { expandAll } from "../definitions/config.ts";
import { connectorSecrets } from "../definitions/config-secrets.ts";
import { textsIn } from "../definitions/tidy.ts";
import { type Homes, ownFile, projectOf } from "../project/project.ts";
import { readStart } from "../project/read-start.ts";
import { MCP_FILE } from "../project/trust.ts";
import { PROVIDER_KEY } from "../sandbox/environment.ts";
import { type NamedFile, namedFiles } from "./named-files.ts";
import { parseServers, type Refusal } from "./pasted.ts";

const MOST_BYTES = 64 * 1024;
/** Other clients' names for the project's folder. */
const FOLDER_VARIABLES = ["PWD", "CLAUDE_PROJECT_DIR", "workspaceFolder", "workspaceRoot"];

export interface Machine extends Homes {
  env: Environment;
  config: Config;
  /** The keys of all providers. */
  providerKeys(): string[];
  /** The names of the tools that a program has supplied. */
  toolNames: string[];
}

export interface ProjectServer {
  id: string;
  written: ConnectorEntry;
  /** With its variables filled in, and a whole path for its folder. */
  entry: ConnectorEntry;
  /** `withheld` is for a provider's key, which reads as empty. */
  variables: { name: string; state: "set" | "unset" | "withheld" }[];
  files: NamedFile[];
  secrets: string[];
}

export interface McpFile {
  digest: string;
  servers: ProjectServer[];
  left_out: Refusal[];
}

export async function readMcpFile(folder: string, machine: Machine): Promise<McpFile> {
  const project = projectOf({ root: folder }, machine);
  const path = join(folder, MCP_FILE);
  try {
    const { text, cut } = await readStart(await ownFile(project, path), MOST_BYTES);
    if (cut) throw new AtnError("too_large", "it is larger than 64 KB, which is the limit");
    const { entries, refused } = parseServers(text);
    const servers: ProjectServer[] = [];
    for (const [id, written] of entries) {
      const server = serverOf(id, written, folder, machine);
      const reason = whyLeftOut(id, written, machine);
      if (reason) refused.push({ id, reason });
      else servers.push({ ...server, files: await namedFiles(server.entry, folder, project.top) });
    }
    const named = servers.flatMap(({ files }) => files);
    return { digest: hash("sha256", JSON.stringify([text, named])), servers, left_out: refused };
  } catch (error) {
    throw new AtnError("invalid", `${path} cannot be used: ${messageOf(error)}`);
  }
}

function whyLeftOut(id: string, { disabled }: ConnectorEntry, { config, toolNames }: Machine): string | undefined {
  if (disabled) return "it is marked disabled";
  return toolNames.includes(id) ? "its name is a tool's" : clashOf(id, Object.keys(config.connectors));
}

function serverOf(id: string, written: ConnectorEntry, folder: string, machine: Machine): Omit<ProjectServer, "files"> {
  const keys = machine.providerKeys();
  const env = { ...machine.env, ...Object.fromEntries(FOLDER_VARIABLES.map((name) => [name, folder])) } as Environment;
  const names = [...new Set(textsIn(written).flatMap(variablesIn))].filter((name) => !FOLDER_VARIABLES.includes(name));
  const variables = names.map((name) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    const isKey = PROVIDER_KEY.test(name) || keys.some((key) => value && overlaps(value.trim(), key));
    return { name, state: isKey ? "withheld" : value ? "set" : "unset" } as const;
  });
  let text = JSON.stringify(written);
  for (const { name } of variables.filter(({ state }) => state === "withheld")) {
    delete env[name];
    text = text.replaceAll(`\${${name}}`, `\${${name}:-}`);
  }
  const entry = expandAll(JSON.parse(text), env) as ConnectorEntry;
  if (entry.command) entry.cwd = locate(entry.cwd ?? ".", folder);
  return { id, written, entry, variables, secrets: connectorSecrets(entry, written, env) };
}

/** A local server's key may be a word such as `none`, which other values hold by chance. */
function overlaps(value: string, key: string): boolean {
  return value === key || (Math.min(value.length, key.length) >= 12 && (value.includes(key) || key.includes(value)));
}
