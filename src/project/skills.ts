import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { parse } from "../core/parse.ts";
import { destination } from "../sandbox/links.ts";
import { PACKAGE } from "../system/package.ts";
import { shorten } from "../tools/text.ts";
import { Description, Line, type Markdown } from "./markdown.ts";
import type { Project } from "./project.ts";
import { type Found, readShelves } from "./shelves.ts";

const BUILT_IN = fileURLToPath(new URL("skills", PACKAGE));
const SHELVES = [".claude/skills", ".agents/skills"];

export interface Skill {
  name: string;
  description: string;
  /** What it says that it needs of the machine. */
  compatibility: string | undefined;
  folder: string;
  instructions: string;
  /** Whether a model may load it, and whether the owner may run it as `/name`. */
  isForModels: boolean;
  isForOwner: boolean;
}

/** Looser than the specification, which many skills in use break in ways that do no harm. */
const Header = z.object({
  name: Line.optional().catch(undefined),
  description: Description,
  compatibility: Line.optional().catch(undefined),
  "disable-model-invocation": z.stringbool().catch(false),
  "user-invocable": z.stringbool().catch(true),
});

/**
 * Every Agent Skill that work in a project has. A skill may be a link to wherever the agent can read. ATN's own are
 * named by the tools that they are about, so a list for a model leaves them out.
 */
export function findSkills(
  { home, userHome, folders, readable }: Project,
  { builtIn = true } = {},
): Promise<Found<Skill>> {
  const shelvesIn = (folder: string) => SHELVES.map((shelf) => join(folder, shelf));
  const written = [...shelvesIn(userHome), join(home, "skills"), ...folders.flatMap(shelvesIn)];
  const shelves = [
    ...(builtIn ? [{ folder: BUILT_IN, locate: async (path: string) => destination(path) }] : []),
    ...written.map((folder) => ({ folder, locate: readable })),
  ];
  return readShelves(shelves, { mainFile: "SKILL.md", itemOf: skillOf });
}

function skillOf(markdown: Markdown, path: string): Skill {
  const header = parse(Header, markdown.header);
  const folder = dirname(path);
  return {
    name: shorten(header.name || basename(folder), 128),
    description: shorten(header.description, 1024),
    compatibility: header.compatibility,
    folder,
    instructions: markdown.body,
    isForModels: !header["disable-model-invocation"],
    isForOwner: header["user-invocable"],
  };
}
