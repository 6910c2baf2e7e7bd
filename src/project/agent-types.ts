/** Agent types: Markdown files that a creator names as `agent_type`. */
import { basename, join } from "node:path";
import { z } from "zod";
import { AgentType } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { destination } from "../sandbox/links.ts";
import { shorten } from "../tools/text.ts";
import { Description, Line, type Markdown } from "./markdown.ts";
import { ownFile, type Project } from "./project.ts";
import { type Found, readShelves } from "./shelves.ts";

const SHELVES = [".claude/agents", ".agents/types"];

const CLAUDE_CODE_TOOLS = new Map(
  Object.entries({
    read: "read_file",
    notebookread: "read_file",
    write: "write_file",
    edit: "edit_file",
    multiedit: "edit_file",
    notebookedit: "edit_file",
    bash: "bash",
    grep: "search_files",
    glob: "search_files",
    ls: "list_directory",
    webfetch: "web_fetch",
    websearch: "web_search",
    skill: "load_skill",
    task: "atn_core",
    agent: "atn_core",
    askuserquestion: "ask_owner",
  }),
);

export interface WrittenType {
  name: string;
  description: string;
  /** By ATN's names. Without it, the type has its creator's. */
  tools: string[] | undefined;
  /** The tools that it wants for some uses only, as in `Bash(git:*)`, by ATN's names, with what it wrote. */
  limited: { name: string; written: string }[];
  model: string | undefined;
  instructions: string;
}

const Header = z.object({
  name: Line.optional().catch(undefined),
  description: Description,
  // A list that cannot be read must not pass for none, which would give the type every tool.
  tools: z.union([z.string(), z.array(z.unknown()), z.record(z.string(), z.unknown())]).nullish(),
  model: Line.optional().catch(undefined),
});

export function findTypes(project: Project): Promise<Found<WrittenType>> {
  const shelvesIn = (folder: string) => SHELVES.map((shelf) => join(folder, shelf));
  const owners = [...shelvesIn(project.userHome), join(project.home, "types")];
  const shelves = [
    ...owners.map((folder) => ({ folder, locate: async (path: string) => destination(path) })),
    ...project.folders
      .flatMap(shelvesIn)
      .map((folder) => ({ folder, locate: (path: string) => ownFile(project, path) })),
  ];
  return readShelves(shelves, { itemOf: typeOf });
}

export function isBuiltInType(name: string): boolean {
  return AgentType.safeParse(name.trim().toLowerCase()).success;
}

function typeOf(markdown: Markdown, path: string): WrittenType {
  const header = parse(Header, markdown.header);
  const name = shorten(header.name || basename(path).slice(0, -".md".length), 128);
  if (isBuiltInType(name)) throw new AtnError("invalid", `${name} is a built-in type. Give this one another name`);
  return {
    name,
    description: shorten(header.description, 1024),
    ...toolsIn(header.tools),
    // `sonnet[1m]` asks for a longer context, and a name with spaces is another program's label.
    model: /^(?!inherit$|default$)([^\s[]+)(\[1m\])?$/i.exec(header.model ?? "")?.[1],
    instructions: markdown.body,
  };
}

function toolsIn(given: z.infer<typeof Header>["tools"]): Pick<WrittenType, "tools" | "limited"> {
  const entries = given ? entriesIn(given) : ["*"];
  if (entries.includes("*") || /^all( tools)?$/i.test(entries.join(" "))) return { tools: undefined, limited: [] };
  const tools = entries.map((written) => ({ name: atnName(written.replace(/\(.*/s, "")), written }));
  const isWhole = ({ written }: (typeof tools)[number]) => /^[^(]*(\(\s*(\*|:\*)?\s*\))?$/.test(written);
  const whole = tools.filter(isWhole).map(({ name }) => name);
  return { tools: tools.map(({ name }) => name), limited: tools.filter(({ name }) => !whole.includes(name)) };
}

function atnName(name: string): string {
  const [, server, tool] = /^mcp__(.+?)(?:__(.*))?$/.exec(name) ?? [];
  if (server) return tool && tool !== "*" ? `mcp_${server}_${tool}` : server;
  return CLAUDE_CODE_TOOLS.get(name.toLowerCase()) ?? name;
}

/** From `Read, Bash(git diff:*)`, a list, or a mapping such as `write: true`. */
function entriesIn(given: string | unknown[] | Record<string, unknown>): string[] {
  if (Array.isArray(given)) return entriesIn(given.filter((name) => typeof name === "string").join(","));
  if (typeof given !== "string") return Object.keys(given).filter((name) => given[name] === "true");
  const entries = given.matchAll(/([^\s,;"'[\]()]+) ?(\((?:[^()]|\([^()]*\))*\)?)?/g);
  return [...entries].map(([, name, uses = ""]) => name + uses);
}
