/** Reads the command line. Until a command runs, nothing is loaded but commander and the list of commands. */

import { Command, CommanderError } from "commander";
import { version } from "../system/package.ts";
import type { Handler } from "./cli.ts";
import { type CommandEntry, GROUPS } from "./commands.ts";

const args = process.argv.slice(2);
const wantsJson = (args.includes("--") ? args.slice(0, args.indexOf("--")) : args).includes("--json");

// Node's warnings, such as the one that SQLite is experimental, are nothing that a user can act on.
if (!process.env.ATN_DEBUG) process.removeAllListeners("warning");
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
// Zod compiles a parser for each schema, and most are used once. It reads this setting as it loads.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });

async function invoke(load: () => Promise<{ default: Handler }>, given: unknown[]): Promise<void> {
  const { invoke } = await import("./invoke.ts");
  await invoke(load, given, wantsJson);
}

function examplesText(examples: string[]): string {
  return `\n${examples.length > 1 ? "Examples" : "Example"}:\n${examples.map((line) => `  ${line}`).join("\n")}`;
}

function add(parent: Command, { usage, summary, details, options = [], examples, commands }: CommandEntry): void {
  const command = parent.command(usage).summary(summary);
  command.description([`${summary}.`, details].filter(Boolean).join(" ")).addHelpText("after", examplesText(examples));
  for (const [flags, description, kind] of options) {
    if (kind === "repeatable") command.option(flags, description, (value, all: string[] = []) => [...all, value]);
    else command.option(flags, description);
  }
  for (const each of commands ?? []) add(command, each);
  const file = parent === program ? command.name() : `${parent.name()}-${command.name()}`;
  command.action(() => invoke(() => import(`./commands/${file}.ts`), [...command.processedArgs, command.opts()]));
}

const program = new Command("atn")
  .description("A durable runtime for trees of LLM agents.")
  .option("--json", "print one JSON value on standard output")
  .version(version, "-V, --version", "print the version")
  .helpOption("-h, --help", "print help")
  .helpCommand(false)
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .configureOutput({
    outputError() {},
    writeOut: (text) => void said.push(text),
  })
  .exitOverride()
  .addHelpText("after", examplesText(["atn demo", 'atn ask "Why does the build fail?"', "atn run --help"]));
const said: string[] = [];

for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(`${heading}:`);
  for (const each of commands) add(program, each);
}

try {
  const words = args.filter((arg) => arg !== "--json");
  const isHelp = words.length === 0 || words[0] === "help";
  await program.parseAsync(isHelp ? [...words.slice(1), "--help"] : args, { from: "user" });
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode === 0) {
    const text = said.join("").trim();
    process.stdout.write(`${wantsJson ? JSON.stringify({ text }) : text}\n`);
  } else {
    const name = program.commands.find((command) => command.name() === program.args[0])?.name();
    const cause = error.message.replace(/^error: /, "").replace(/\.?(?:\n\((.*)\))?$/, (_, hint) => `. ${hint ?? ""}`);
    const { AtnError } = await import("../core/errors.ts");
    const advice = `See \`atn ${name ? `${name} ` : ""}--help\`.`;
    await invoke(() => Promise.reject(new AtnError("invalid", `${cause.trim()} ${advice}`)), []);
  }
}
