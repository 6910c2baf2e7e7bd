import { parse as parseYaml } from "yaml";
import { ConnectorEntry } from "../core/config.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { isToolName } from "../core/toolsets.ts";
import { isObject } from "./schema.ts";

const EXAMPLE = '{ "mcpServers": { "files": { "command": "npx", "args": ["-y", "some-server"] } } }';
export const NO_SERVER = `Found no MCP server. Expected JSON such as ${EXAMPLE}`;
const WRAPPERS = ["mcp", "mcpServers", "servers", "context_servers"];
const TARGETS = ["command", "url", "serverUrl", "httpUrl"];

export interface Refusal {
  id: string;
  reason: string;
}

/** The entries in JSON that was written for some other MCP client, and why ATN cannot use the rest. */
export function parseServers(json: string): { entries: Map<string, ConnectorEntry>; refused: Refusal[] } {
  let servers = parseSnippet(json);
  for (const key of WRAPPERS) {
    if (isObject(servers) && isObject(servers[key]) && !isServer(servers[key])) servers = servers[key];
  }
  if (isServer(servers)) throw new AtnError("invalid", `The server needs a name, as "files" is in ${EXAMPLE}`);
  if (!isObject(servers)) throw new AtnError("invalid", NO_SERVER);
  const entries = new Map<string, ConnectorEntry>();
  const refused: Refusal[] = [];
  for (const [id, server] of Object.entries(servers)) {
    try {
      if (id !== "$schema") entries.set(id, toEntry(id, server));
    } catch (error) {
      refused.push({ id, reason: messageOf(error) });
    }
  }
  return { entries, refused };
}

function isServer(value: unknown): value is Record<string, unknown> {
  return isObject(value) && TARGETS.some((key) => typeof value[key] === "string" || Array.isArray(value[key]));
}

/** Read as YAML, which forgives the trailing commas that snippets have. They also have fences and comments, and lack braces. */
function parseSnippet(json: string): unknown {
  const text = json
    .replace(/\r\n?/g, "\n")
    .replace(/("(?:\\.|[^"\\])*")|(?<!\S)(?:\/\/|```).*/g, "$1")
    .trim();
  try {
    return parseYaml(text.startsWith('"') ? `{${text}}` : text, { prettyErrors: false, logLevel: "error" });
  } catch (error) {
    throw new AtnError("invalid", `That is not JSON (${messageOf(error)}). Expected something such as ${EXAMPLE}`);
  }
}

function toEntry(id: string, server: unknown): ConnectorEntry {
  const refuse = (reason: string): AtnError => new AtnError("invalid", reason);
  if (!id.trim() || id === "__proto__" || isToolName(id)) throw refuse("give it another name.");
  if (!isServer(server)) throw refuse(`it has neither a "command" nor a "url". Expected JSON such as ${EXAMPLE}`);
  if ((server.type ?? server.transport) === "sse") {
    throw refuse("it uses the retired SSE transport. Give its streamable HTTP address, which often ends in /mcp.");
  }
  const [command, ...leading] = [server.command].flat();
  const fields = {
    command,
    args: leading.length ? leading.concat(server.args ?? []) : server.args,
    env: server.env ?? server.environment,
    cwd: server.cwd,
    url: server.url ?? server.serverUrl ?? server.httpUrl,
    headers: server.headers,
  };
  const entry = Object.fromEntries(
    Object.entries(fields)
      .filter(([, value]) => value !== undefined && value !== null)
      .map(([key, value]) => [key, toStrings(value)]),
  );
  // An address that holds a variable can be checked only once it is filled in.
  parse(ConnectorEntry, /\$\{/.test(String(entry.url)) ? { ...entry, url: "https://localhost" } : entry);
  const isOff =
    /^(true|yes|on|1)$/i.test(String(server.disabled)) || /^(false|no|off|0)$/i.test(String(server.enabled));
  return isOff ? { ...entry, disabled: true } : entry;
}

/** Numbers become strings, and other clients' ways to name a variable become ours. */
function toStrings(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toStrings);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, toStrings(inner)]));
  return String(value ?? "")
    .replace(/\$?\{env:(\w+)\}/g, (_, name: string) => `\${${name}}`)
    .replace(/\$\{input:([^}]+)\}/g, (_, name: string) => `\${${name.toUpperCase().replace(/\W/g, "_")}}`);
}
