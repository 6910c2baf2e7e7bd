import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createConnectors } from "../../connectors/connectors.ts";
import { messageOf } from "../../core/errors.ts";
import { createSecrets } from "../../core/secrets.ts";
import { readConfig } from "../../definitions/config.ts";
import { formatProblem, isError } from "../../definitions/problem.ts";
import { createProviders } from "../../providers/providers.ts";
import { diagnose } from "../../sandbox/diagnose.ts";
import type { Cli } from "../cli.ts";
import { count } from "../terminal/format.ts";
import { cyan, green, pad, red, wrap, yellow } from "../terminal/text.ts";

interface Check {
  name: string;
  /** A warning limits what ATN can do. A failure stops something that was asked for. */
  status: "ok" | "warning" | "failure";
  detail: string;
  fix?: string | undefined;
}

const MARKS = { ok: green("✓"), warning: yellow("!"), failure: red("✗") };

const ok = (name: string, detail: string): Check => ({ name, status: "ok", detail });
const warning = (name: string, detail: string, fix?: string): Check => ({ name, status: "warning", detail, fix });
const failure = (name: string, detail: string, fix?: string): Check => ({ name, status: "failure", detail, fix });

export default async function doctor(cli: Cli): Promise<number> {
  const { out, home, env } = cli;
  const checks = [checkNode(), await checkGit()];
  const settings = await readConfig(home, env).catch((error) => void checks.push(failure("Config", messageOf(error))));
  checks.push(await checkSandbox(settings?.config.sandbox ?? true));
  if (settings) {
    out.hide(createSecrets(settings.secrets));
    checks.push(...settings.warnings.map((problem) => warning("Config", formatProblem(problem))));
    checks.push(...(await checkHome(cli).catch((error) => [failure("Store", messageOf(error))])));
  }
  cli.signal.throwIfAborted();

  const indent = Math.max(...checks.map(({ name }) => name.length)) + 4;
  const lines = checks.flatMap(({ name, status, detail, fix }) => {
    const rows = [...wrap(detail, out.width - indent), ...(fix ? wrap(fix, out.width - indent).map(cyan) : [])];
    return rows.map((row, index) => [pad(!index && [MARKS[status], " ", name], indent), row]);
  });
  const isWell = !checks.some(({ status }) => status === "failure");
  out.print({ ok: isWell, checks }, lines);
  return isWell ? 0 : 1;
}

function checkNode(): Check {
  const isRelaunched = Boolean(process.send);
  const detail = `${process.versions.node}, which was started in place of an older one`;
  return isRelaunched
    ? warning("Node", detail, "Install Node 24, and ATN starts sooner.")
    : ok("Node", process.versions.node);
}

function checkGit(): Promise<Check> {
  return promisify(execFile)("git", ["--version"]).then(
    ({ stdout }) => ok("Git", stdout.trim().replace("git version ", "")),
    () => warning("Git", "It is missing, so `workspace: worktree` cannot be used.", "Install git."),
  );
}

async function checkSandbox(isEnabled: boolean): Promise<Check> {
  if (!isEnabled)
    return warning(
      "Sandbox",
      "It is off, so agents can do all that you can.",
      "Remove `sandbox: false` from config.yaml.",
    );
  const { ok: works, problem, fix } = await diagnose();
  return works
    ? ok("Sandbox", "commands are confined")
    : warning("Sandbox", `${problem} Each shell command needs approval.`, fix);
}

async function checkHome(cli: Cli): Promise<Check[]> {
  const { home, env, signal } = cli;
  const session = await cli.open({ seed: false, onNotice() {} });
  const { config, address, problems } = session;
  const { agents, open } = await session.call("get_status", {});
  const total = Object.values(agents).reduce((sum, number) => sum + number, 0);
  const checks = [
    ok("Store", `${config.database ? "PostgreSQL" : join(home, "atn.db")}, with ${count(total, "agent")}`),
  ];
  if (statSync(home).mode & 0o077)
    checks.push(warning("Home", "Other users can look into it.", `Run \`chmod 700 ${home}\`.`));
  if (address) checks.push(ok("Host", `process ${address.pid}, at ${address.url}`));
  else if (open.length && !config.database)
    checks.push(warning("Host", "Work is unfinished, and nothing is running it.", "Run `atn resume`."));
  checks.push(...problems.map((problem) => (isError(problem) ? failure : warning)("Agents", formatProblem(problem))));

  const providers = createProviders({ config, env, home, secrets: session.secrets });
  for (const { name, configured, usable, model, problem } of await providers.statuses().finally(providers.close)) {
    if (usable && problem) checks.push(warning("Provider", `${name}: ${problem}`));
    else if (usable) checks.push(ok("Provider", `${name} is set up, for ${model}; it was not called`));
    else if (configured) checks.push(failure("Provider", `${name}: ${problem}`));
  }
  const { defaults } = await session.call("list_models", {});
  const chain = defaults.chain.map(({ provider, model }) => `${provider}:${model}`).join(", then ");
  checks.push(defaults.problem ? failure("Model", defaults.problem) : ok("Model", `${chain}, by default`));

  const connectors = createConnectors({ entries: config.connectors, home, env, secrets: session.secrets });
  // Connectors can be slow to start, and the home need not be locked meanwhile.
  await session.close();
  const tried = connectors.ids.map((id) =>
    connectors.tools(id, signal).then(
      (tools) => ok("Connector", `${id} has ${count(tools.length, "tool")}`),
      (error) => failure("Connector", messageOf(error)),
    ),
  );
  return [...checks, ...(await Promise.all(tried).finally(connectors.close))];
}
