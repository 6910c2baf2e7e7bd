import { readLogin } from "../../connectors/logins.ts";
import type { Cli } from "../cli.ts";
import { readConnectors } from "../connectors.ts";
import { table } from "../terminal/table.ts";

export default async function list(cli: Cli): Promise<void> {
  const { out, home } = cli;
  // Its environment and headers are where keys are kept, and are not shown.
  const connectors = Object.entries(await readConnectors(cli)).map(([id, { command, args, url, disabled }]) => ({
    ...{ id, command, args, url, disabled },
    logged_in: Boolean(url && readLogin(home, id, url)),
  }));
  const lines = table(
    connectors,
    [
      { head: "CONNECTOR", cell: ({ id, disabled }) => (disabled ? `${id} (disabled)` : id) },
      { head: "SERVER", cell: ({ url, command, args = [] }) => url ?? [command, ...args].join(" "), flexible: true },
      { head: "LOGIN", cell: ({ logged_in }) => logged_in && "logged in" },
    ],
    out.width,
  );
  out.print(connectors, connectors.length ? lines : ["There are no connectors. Add one with `atn connectors add`."]);
}
