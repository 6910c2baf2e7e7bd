/** What the owner can run as `/name`: skills, and the files of `.claude/commands`. */
import { join } from "node:path";
import { z } from "zod";
import { quoteCommand } from "../core/addresses.ts";
import { AtnError } from "../core/errors.ts";
import { glimpse } from "../core/text.ts";
import { prompt } from "../system/package.ts";
import { shorten } from "../tools/text.ts";
import { Line, type Markdown } from "./markdown.ts";
import { ownFile, type Project } from "./project.ts";
import { type Found, faultsOf, readShelves } from "./shelves.ts";
import { findSkills } from "./skills.ts";

const SHELF = ".claude/commands";
/** `$5.00` and `$100` are prices. */
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?!\w|[.,]\d)/g;
const INLINE_SHELL = /(?<!\S)!`[^`\n]+`|^```!/m;

export interface Command {
  name: string;
  description: string;
  kind: "skill" | "command";
  instructions: string;
  /** A skill's. */
  folder?: string;
}

const Header = z.object({ description: Line.catch("") });

/** By name. A skill wins over a command file. */
export async function findCommands(project: Project): Promise<Found<Command>> {
  const shelves = [
    { folder: join(project.userHome, SHELF), locate: project.readable },
    ...project.folders.map((folder) => ({
      folder: join(folder, SHELF),
      locate: (path: string) => ownFile(project, path),
    })),
  ];
  const [files, skills] = [await readShelves(shelves, { itemOf: commandOf }), await findSkills(project)];
  const ofSkills = skills.items
    .filter(({ isForOwner }) => isForOwner)
    .map((skill): Command => ({ ...skill, name: asWord(skill.name), kind: "skill" }));
  const byName = new Map([...files.items, ...ofSkills].map((command) => [command.name, command]));
  const items = [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return { items, faults: [...skills.faults, ...files.faults] };
}

const asWord = (name: string) => name.replace(/[\s\p{C}]+/gu, "-");

/** `git/commit.md` is `/git:commit`. */
function commandOf({ header, body }: Markdown, _: string, subpath: string): Command {
  if (!body) throw new AtnError("invalid", "it is empty");
  const firstLine = glimpse(body.replace(/\n.*/s, "").replace(/^#+ */, ""), 120);
  return {
    name: asWord(subpath.slice(0, -".md".length).replaceAll("/", ":")),
    description: shorten(Header.parse(header).description || firstLine, 1024),
    kind: "command",
    instructions: body,
  };
}

/** A command in a sub-folder is also found by its last part, if no other has that. */
export function commandNamed(found: Found<Command>, name: string): Command {
  const { items } = found;
  const alike = items.filter((command) => command.name.endsWith(`:${name}`));
  const command = items.find((each) => each.name === name) ?? (alike.length === 1 ? alike[0] : undefined);
  if (command) return command;
  if (alike.length)
    throw new AtnError("invalid", `/${name} could be /${alike.map((each) => each.name).join(" or /")}.`);
  const missing = `There is no skill or command /${glimpse(name, 80)}.`;
  throw new AtnError("missing", [missing, ...faultsOf(found, name)].join("\nUnusable: "));
}

/** The line that the owner typed, and then the command's text with its arguments filled in. */
export function commandMessage({ name, instructions, folder }: Command, given: string): string {
  const words = (given.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/s, "$2"));
  // Claude Code has counted arguments both from $1 and from $0, and files of each kind are in use.
  const first = /\$0(?!\w|[.,]\d)/.test(instructions) ? 0 : 1;
  const filled = instructions.replace(PLACEHOLDER, (written, index?: string, digit?: string) => {
    if (digit) return words[Number(digit) - first] ?? written;
    return index ? (words[Number(index)] ?? "") : given;
  });
  const lines = [
    prompt("command"),
    folder && `Its relative paths start at ${folder}.`,
    INLINE_SHELL.test(instructions) && prompt("inline-shell"),
  ];
  return `${`/${name} ${given}`.trim()}\n${quoteCommand(`${lines.filter(Boolean).join(" ")}\n\n${filled}`)}`;
}
