/** Showing the owner a project's `.mcp.json`, and asking whether to trust it. */
import { join } from "node:path";
import type { TrustView } from "../connectors/projects.ts";
import { spelledOut } from "../core/unseen.ts";
import { MCP_FILE } from "../project/trust.ts";
import type { Client } from "../runtime/client.ts";
import type { Cli } from "./cli.ts";
import { unless } from "./signals.ts";
import { yellow } from "./terminal/text.ts";

const WARNING = [
  "A program runs outside the sandbox, with your rights. Only the listed files",
  "are checked for changes. Agents here can change any other file that it loads.",
];
const STATES = { set: "", unset: " (not set)", withheld: " (a provider's key, which it does not get)" };

/**
 * Asks about each `.mcp.json` for work in `cwd` that is new or changed, and trusts those that get a yes. `confirm` is
 * given plain text with no control characters, which ends in the question. Without it, nobody is asked.
 * Returns a line for each file that stays unused.
 */
export async function askToTrust(
  client: Pick<Client, "call">,
  cwd: string,
  confirm?: (text: string) => Promise<boolean>,
): Promise<string[]> {
  const notices: string[] = [];
  for (const view of await client.call("get_trust", { cwd })) {
    const { folder, status, digest, servers, problem } = view;
    if (problem) notices.push(oneLine(problem));
    if (status === "trusted" || !digest || !servers.length) continue;
    if (await confirm?.(questionOn(view))) await client.call("trust_project", { folder, digest });
    else {
      const state = status === "changed" ? "has changed" : "is not trusted";
      notices.push(`${pathOf(view)} ${state}, so its connectors stay off. \`atn trust\` shows it.`);
    }
  }
  return notices;
}

/** For a command that is about to run an agent here. */
export async function askInPlace(cli: Cli, client: Pick<Client, "call">): Promise<void> {
  const confirm = cli.isInteractive ? (text: string) => confirmInTerminal(cli, text) : undefined;
  cli.out.say(...(await askToTrust(client, process.cwd(), confirm)).map((notice) => yellow(notice)));
}

export async function confirmInTerminal({ out, signal }: Cli, text: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  out.say(...`${text} [y/N]`.split("\n"));
  const lines = createInterface({ input: process.stdin, terminal: false });
  const typed = new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve("")));
  return /^y(es)?$/i.test((await unless(signal, typed).finally(() => lines.close())).trim());
}

export function questionOn(view: TrustView): string {
  return [...trustLines(view), "Trust it?"].join("\n");
}

/** All that would run, with nothing cut. A stranger wrote each value, so none can begin a line or hide a character. */
export function trustLines(view: TrustView): string[] {
  const { status, servers, left_out } = view;
  const changed = status === "changed" ? ", or a file that it names, has changed since you trusted it. It" : "";
  return [
    `${pathOf(view)}${changed} has ${servers.length ? "these connectors:" : "no connector that can be used."}`,
    ...servers.flatMap(serverLines),
    ...left_out.map(({ id, reason }) => `  ${quoted(id)} is left out: ${oneLine(reason)}`),
    ...(servers.some(({ command }) => command) ? WARNING : []),
  ];
}

function serverLines(server: TrustView["servers"][number]): string[] {
  const { id, command, args = [], cwd, url, env = {}, headers = {}, variables, files } = server;
  const pairs = (values: object) => Object.entries(values).map(([name, value]) => `${quoted(name)}=${quoted(value)}`);
  const rows: [string, string[]][] = [
    ["runs", command ? [[command, ...args].map(quoted).join(" ")] : []],
    ["in", cwd ? [quoted(cwd)] : []],
    ["reaches", url ? [quoted(url)] : []],
    ["env", pairs(env)],
    ["headers", pairs(headers)],
    ["reads", variables.map(({ name, state }) => `$${name}${STATES[state]}`)],
    ["files", files.map(quoted)],
  ];
  const lines = rows.flatMap(([label, values]) =>
    values.map((value, index) => `    ${(index ? "" : label).padEnd(8)} ${value}`),
  );
  return [`  ${quoted(id)}`, ...lines];
}

const pathOf = ({ folder }: TrustView) => oneLine(join(folder, MCP_FILE));
const oneLine = (text: string) => spelledOut(text).replaceAll("\n", "\\n");

/** A run of spaces is counted, so that it cannot push the rest of a command off the screen. */
function quoted(text: string): string {
  if (/^[\w@%+=:,./${}~-]+$/.test(text)) return text;
  return oneLine(JSON.stringify(text)).replace(/\s{9,}/g, (spaces) => ` [${spaces.length} spaces] `);
}
