import { spawn } from "node:child_process";
import { login } from "../../connectors/login.ts";
import type { ConnectorEntry } from "../../core/config.ts";
import { AtnError } from "../../core/errors.ts";
import { expandVariables } from "../../core/variables.ts";
import type { Cli } from "../cli.ts";
import { readConnectors } from "../connectors.ts";
import { portIn } from "../input.ts";
import { dim } from "../terminal/text.ts";

export default async function logIn(
  cli: Cli,
  id: string,
  options: { clientId?: string; port?: string },
): Promise<void> {
  const { out, home, env, signal } = cli;
  const port = portIn(options.port);
  const entry = new Map(Object.entries(await readConnectors(cli))).get(id) ?? (await ofProject(cli, id));
  if (!entry)
    throw new AtnError("missing", `There is no connector "${id}". \`atn connectors list\` shows those that there are.`);
  const client = options.clientId ? { id: options.clientId, secret: env.ATN_CLIENT_SECRET } : undefined;

  function open(url: string): void {
    out.say("Approve the login in a browser on this machine:", "", url, "", dim("Waiting…"));
    if (!cli.isInteractive) return;
    // With no desktop this fails, and the address is there to copy.
    const opener = process.platform === "darwin" ? "open" : "xdg-open";
    spawn(opener, [url], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  }

  await login({ home, id, entry, env, open, client, port, signal });
  out.print({ id, logged_in: true }, [`Logged in to ${id}.`]);
}

async function ofProject({ open, env }: Cli, id: string): Promise<ConnectorEntry | undefined> {
  const views = await (await open({ seed: false })).call("get_trust", { cwd: process.cwd() });
  const view = views.findLast(({ servers }) => servers.some((server) => server.id === id));
  const server = view?.servers.find((server) => server.id === id);
  if (!server) return undefined;
  if (view?.status !== "trusted") throw new AtnError("refused", `"${id}" is this project's. Run \`atn trust\` first.`);
  const given = server.variables.filter(({ state }) => state === "set").map(({ name }) => [name, env[name]]);
  return { command: server.command, url: server.url && expandVariables(server.url, Object.fromEntries(given)) };
}
