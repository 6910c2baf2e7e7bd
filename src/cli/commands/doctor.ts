import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { promisify } from "node:util";
import { createConnectors } from "../../connectors/connectors.ts";
import { missingVariable } from "../../core/channels.ts";
import type { Config } from "../../core/config.ts";
import { messageOf } from "../../core/errors.ts";
import { storePath } from "../../core/places.ts";
import { createSecrets, type Secrets } from "../../core/secrets.ts";
import { CONFIG_NAMES, readConfig } from "../../definitions/config.ts";
import { formatProblem, isError } from "../../definitions/problem.ts";
import { checkDisk, checkStoreFile } from "../../host/home-checks.ts";
import { createProviders } from "../../providers/providers.ts";
import { diagnose } from "../../sandbox/diagnose.ts";
import { type ChannelView, hintFor, tryChannel } from "../channels.ts";
import type { Cli } from "../cli.ts";
import { checkProject } from "../project-check.ts";
import { count } from "../terminal/format.ts";
import { cyan, green, pad, red, wrap, yellow } from "../terminal/text.ts";

interface Check {
  name: string;
  /** A warning limits what ATN can do. A failure stops something that was asked for. */
  status: "ok" | "warning" | "failure";
  detail: string;
  fix?: string | undefined;
}

const LITTLE_ROOM = 100 * 2 ** 20;

const MARKS = { ok: green("✓"), warning: yellow("!"), failure: red("✗") };

const ok = (name: string, detail: string): Check => ({ name, status: "ok", detail });
const warning = (name: string, detail: string, fix?: string): Check => ({ name, status: "warning", detail, fix });
const failure = (name: string, detail: string, fix?: string): Check => ({ name, status: "failure", detail, fix });

export default async function doctor(cli: Cli): Promise<number> {
  const { out, home, env } = cli;
  const checks = [checkNode(), await checkGit()];
  const settings = await readConfig(home, env).catch((error) => void checks.push(failure("Config", messageOf(error))));
  checks.push(await checkSandbox(settings?.config.sandbox ?? true));
  checks.push(await checkRoom(home));
  if (settings) {
    const { config } = settings;
    const secrets = createSecrets(settings.secrets);
    out.hide(secrets);
    checks.push(...settings.warnings.map((problem) => warning("Config", formatProblem(problem))));
    checks.push(...(await checkStore(cli, config).catch((error) => [failure("Store", messageOf(error))])));
    // The session has put its own secrets in their place, and providers and connectors add theirs to these.
    out.hide(secrets);
    checks.push(...(await checkProviders(cli, config, secrets)), ...(await checkConnectors(cli, config, secrets)));
  } else {
    await checkStoreFile(home).catch((error) => checks.push(failure("Store", messageOf(error))));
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
  const detail = `${process.versions.node}, because the node on your PATH is too old`;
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

async function checkRoom(home: string): Promise<Check> {
  try {
    const free = await checkDisk(home);
    if (free > LITTLE_ROOM) return ok("Disk", "the home can be written, and has room");
    return warning("Disk", `Only ${Math.round(free / 2 ** 20)} MiB is free.`, "Free some space on the home's disk.");
  } catch (error) {
    return failure("Disk", messageOf(error));
  }
}

async function checkStore(cli: Cli, config: Config): Promise<Check[]> {
  const { home } = cli;
  const { database } = config;
  // Opening a session writes to the store, which must not happen to one that is damaged.
  if (!database) await checkStoreFile(home);
  const session = await cli.open({ seed: false, onNotice() {} });
  const { address, problems } = session;
  const { agents, open } = await session.call("get_status", {});
  const { defaults } = await session.call("list_models", {});
  const channels = await session.call("list_channels", {});
  const project = await checkProject(cli, session);
  // Connectors can be slow to start, and the home need not be locked meanwhile.
  await session.close();
  const total = count(
    Object.values(agents).reduce((sum, number) => sum + number, 0),
    "agent",
  );
  const checks = [
    ok(
      "Store",
      database
        ? `PostgreSQL, with ${total}; \`pg_amcheck\` checks its integrity`
        : `${storePath(home)} is intact, with ${total}`,
    ),
    ok("Project", project.found),
    ...project.problems.map((problem) => warning("Project", problem)),
  ];
  if (statSync(home).mode & 0o077)
    checks.push(warning("Home", "Other users can read it.", `Run \`chmod 700 ${home}\`.`));
  if (address) checks.push(ok("Host", `process ${address.pid}, at ${address.url}`));
  else if (open.length && !database)
    checks.push(warning("Host", "Work is unfinished, and nothing is running it.", "Run `atn resume`."));
  for (const problem of problems) {
    const name = CONFIG_NAMES.includes(problem.path) ? "Config" : "Agents";
    checks.push((isError(problem) ? failure : warning)(name, formatProblem(problem)));
  }
  checks.push(...(await Promise.all(channels.map((channel) => checkChannel(cli, config, channel)))));
  const chain = defaults.chain.map(({ provider, model }) => `${provider}:${model}`).join(", then ");
  return [...checks, defaults.problem ? failure("Model", defaults.problem) : ok("Model", `${chain}, by default`)];
}

async function checkChannel({ env }: Cli, config: Config, channel: ChannelView): Promise<Check> {
  const { name, status, problem } = channel;
  const entry = config.channels[name];
  if (problem) return failure("Channel", `${name}: ${problem}`);
  // The daemon may have a variable that this terminal lacks.
  if (!entry || (status === "connected" && missingVariable(entry))) return ok("Channel", `${name} is ${status}`);
  try {
    const { identity, warning: flaw } = await tryChannel(entry, env);
    const [detail, fix] = [
      `${name} is ${identity}, and is ${status}`,
      [hintFor(channel), flaw].filter(Boolean).join(" "),
    ];
    return fix ? warning("Channel", detail, fix) : ok("Channel", detail);
  } catch (error) {
    return failure("Channel", `${name}: ${messageOf(error)}`);
  }
}

async function checkProviders({ home, env }: Cli, config: Config, secrets: Secrets): Promise<Check[]> {
  const checks: Check[] = [];
  const providers = createProviders({ config, env, home, secrets });
  for (const { name, configured, usable, model, problem } of await providers.statuses().finally(providers.close)) {
    if (usable && problem) checks.push(warning("Provider", `${name}: ${problem}`));
    else if (usable) checks.push(ok("Provider", `${name} is set up, for ${model}; it was not called`));
    else if (configured) checks.push(failure("Provider", `${name}: ${problem}`));
  }
  return checks;
}

async function checkConnectors({ home, env, signal }: Cli, config: Config, secrets: Secrets): Promise<Check[]> {
  const connectors = createConnectors({ entries: config.connectors, home, env, secrets });
  const tried = connectors.ids.map((id) =>
    connectors.tools(id, signal).then(
      (tools) =>
        ok(
          "Connector",
          config.connectors[id]?.disabled ? `${id} is disabled` : `${id} has ${count(tools.length, "tool")}`,
        ),
      (error) => failure("Connector", messageOf(error)),
    ),
  );
  return Promise.all(tried).finally(connectors.close);
}
