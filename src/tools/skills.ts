import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { glimpse } from "../core/text.ts";
import type { Workspace } from "../sandbox/workspace.ts";
import { readHead } from "./files.ts";
import { KB, shorten } from "./text.ts";

const MOST_BYTES = 256 * KB;
const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;

export interface Skill {
  name: string;
  description: string;
  /** What it says that it needs of the machine. */
  compatibility: string | undefined;
  folder: string;
  instructions: string;
}

const Line = z.string().transform((text) => text.replace(/\s+/g, " ").trim());

/** Looser than the specification, which many skills in use break in ways that do no harm. */
const Header = z.object({
  name: Line.optional().catch(undefined),
  description: Line.catch("").pipe(z.string().min(1, "put one in the front matter, between two lines of ---")),
  compatibility: Line.optional().catch(undefined),
  "disable-model-invocation": z.stringbool().catch(false),
});

/** The Agent Skills that an agent may load, in order of name, and a line for each SKILL.md that cannot be used. */
export async function findSkills(workspace: Workspace, home: string): Promise<{ skills: Skill[]; faults: string[] }> {
  const skills = new Map<string, Skill>();
  const faults: string[] = [];
  // The workspace's come last, and so win.
  for (const shelf of [join(home, "skills"), join(workspace.root, ".agents", "skills")].filter(existsSync)) {
    const names = await workspace
      .readable(shelf)
      .then((folder) => readdir(folder))
      .catch(() => []);
    const paths = names.sort().map((name) => join(shelf, name, "SKILL.md"));
    for (const path of paths.filter(existsSync)) {
      const skill = await readSkill(workspace, path).catch((error) => {
        faults.push(`${path}: ${glimpse(messageOf(error))}`);
      });
      if (skill) skills.set(skill.name, skill);
    }
  }
  return { skills: [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), faults };
}

async function readSkill(workspace: Workspace, path: string): Promise<Skill | undefined> {
  const folder = dirname(path);
  const { bytes, cut } = readHead(await workspace.readable(path), MOST_BYTES);
  const { decode } = await import("./encoding.ts");
  const text = decode(bytes).replaceAll("\r\n", "\n");
  const [frontMatter = "", yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  const header = parse(Header, (await parseHeader(yaml)) ?? {});
  if (header["disable-model-invocation"]) return undefined;
  return {
    name: shorten(header.name || basename(folder), 128),
    description: shorten(header.description, 1024),
    compatibility: header.compatibility,
    folder,
    instructions: text.slice(frontMatter.length).trim() + (cut ? `\n[Cut. The rest is in ${path}.]` : ""),
  };
}

async function parseHeader(text: string): Promise<unknown> {
  const yaml = await import("yaml");
  // Under the failsafe schema every value is text, so `name: 2048` is a name.
  const options = { schema: "failsafe", uniqueKeys: false, logLevel: "error", prettyErrors: false } as const;
  try {
    return yaml.parse(text, options);
  } catch {
    // People write `description: Use when: …` without quotes. As a block of text, any value is valid.
    return yaml.parse(text.replace(/^([\w-]+): +(?=[^\s|>"'])/gm, "$1: >-\n "), options);
  }
}
