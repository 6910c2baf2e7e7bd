import { spawn } from "node:child_process";
import { login } from "../../connectors/login.ts";
import { AtnError } from "../../core/errors.ts";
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
  const entry = new Map(Object.entries(await readConnectors(cli))).get(id);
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
