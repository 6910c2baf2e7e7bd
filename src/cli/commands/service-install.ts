/** Writes a systemd user unit for `atn serve`, and a private file with the variables that it needs. It starts nothing. */
import { existsSync, readFileSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { AtnError, messageOf } from "../../core/errors.ts";
import { variablesIn } from "../../core/variables.ts";
import { readAgentFiles } from "../../definitions/agent-files.ts";
import { readConfig } from "../../definitions/config.ts";
import { statOf, writeDurably } from "../../definitions/disk.ts";
import { ensureHome } from "../../definitions/home.ts";
import { PACKAGE } from "../../system/package.ts";
import type { Cli } from "../cli.ts";
import { portIn } from "../input.ts";
import { namesIn, unitOf, withVariables } from "../systemd.ts";
import { yellow } from "../terminal/text.ts";

/** The variables that ATN or Node reads without being told to. A service inherits none of the shell's. */
const READ_BY_ATN = [
  /^(PATH|LANG|TZ|NODE_EXTRA_CA_CERTS|OLLAMA_HOST|ATN_FIND_OLLAMA)$/,
  /^(ANTHROPIC|OPENAI|GEMINI)_(API_KEY|BASE_URL)$/,
  /^(https?|no)_proxy$/i,
  /^OTEL_\w+$/,
];

interface Options {
  port?: string;
  host?: string;
  name?: string;
  env?: string[];
  replace?: boolean;
  print?: boolean;
}

export default async function install(cli: Cli, options: Options): Promise<void> {
  const { home, env, out } = cli;
  const name = (options.name ?? "atn").replace(/\.service$/, "");
  if (!/^\w[\w.-]{0,63}$/.test(name))
    throw new AtnError("invalid", `"${name}" cannot be a service's name. Use letters, digits, - and _.`);
  const environmentFile = join(home, "service.env");
  const unit = unitOf({ command: commandOf(options), home, environmentFile });
  if (options.print) return out.print({ text: unit }, unit.trimEnd().split("\n"));
  if (process.platform !== "linux")
    throw new AtnError("refused", "Only Linux has systemd. Have this system's service manager run `atn serve`.");

  const path = resolve(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), ".config"), `systemd/user/${name}.service`);
  const earlier = textOf(path);
  if (earlier && earlier !== unit && !options.replace)
    throw new AtnError("refused", `${path} holds a different unit. Use --replace, or --name for a second service.`);

  const named = await variablesOfHome(cli);
  const variables = chosenVariables(cli, named, options.env ?? []);
  const environment = withVariables(textOf(environmentFile), variables);
  ensureHome(home);
  await save(environmentFile, environment, 0o600);
  await save(path, unit, 0o644);

  const saved = namesIn(environment);
  const unset = named.filter((each) => !saved.includes(each));
  out.print({ unit: path, environment_file: environmentFile, variables: saved, unset }, [
    `Wrote ${path}.`,
    `Its variables are in ${environmentFile}, which only you can read: ${saved.join(", ")}.`,
    unset.length > 0 && yellow(`Your config or agents use variables that are not set: ${unset.join(", ")}.`),
    "To start it now and at every boot:",
    "  systemctl --user daemon-reload",
    `  systemctl --user enable ${name}`,
    `  systemctl --user restart ${name}`,
    "  loginctl enable-linger",
  ]);
}

/** It names this very Node, since a version manager's is not on a service's PATH. */
function commandOf({ port, host }: Options): [string, ...string[]] {
  return [
    process.execPath,
    fileURLToPath(new URL("bin/atn.js", PACKAGE)),
    "serve",
    ...(port === undefined ? [] : ["--port", String(portIn(port))]),
    ...(host ? ["--host", host] : []),
  ];
}

/** Each `${NAME}` in the config, and in the secret of a webhook. */
async function variablesOfHome({ home, env }: Cli): Promise<string[]> {
  const { variables } = await readConfig(home, env);
  const { files } = await readAgentFiles(home, { mayRead: () => true });
  return [...new Set([...variables, ...files.flatMap(({ spec }) => variablesIn(spec.webhook?.secret ?? ""))])];
}

function chosenVariables({ env }: Cli, named: string[], asked: string[]): Map<string, string> {
  // The error must not repeat the argument, which may be NAME=a-key.
  if (asked.some((name) => !/^[A-Za-z_]\w*$/.test(name)))
    throw new AtnError("invalid", "--env takes only a variable's name. Export the variable, and give its name.");
  const unset = asked.find((name) => !Object.hasOwn(env, name) || !env[name]);
  if (unset) throw new AtnError("invalid", `--env ${unset}: that variable is not set. Export it first.`);
  // The unit names the home, and a value in this file would win over it.
  const isWanted = (name: string) =>
    name !== "ATN_HOME" && ([...named, ...asked].includes(name) || READ_BY_ATN.some((each) => each.test(name)));
  const names = Object.keys(env).filter((name) => env[name] && isWanted(name));
  return new Map(names.sort().map((name) => [name, env[name] as string]));
}

function textOf(path: string): string {
  // `systemctl mask` leaves a link to /dev/null, which must not be written through.
  if (statOf(path)?.isFile() === false)
    throw new AtnError("refused", `${path} is not a plain file. Remove it, or unmask the service if it is masked.`);
  try {
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  } catch (cause) {
    throw new AtnError("refused", `${path} cannot be read: ${messageOf(cause)}.`, { cause });
  }
}

async function save(path: string, text: string, mode: number): Promise<void> {
  try {
    // A new file takes the mode of the one that it replaces, so that must be private before a key is written.
    if (existsSync(path)) await chmod(path, mode);
    await writeDurably(path, text);
    await chmod(path, mode);
  } catch (cause) {
    throw new AtnError("refused", `${path} cannot be written: ${messageOf(cause)}.`, { cause });
  }
}
