/** AGENTS.md and CLAUDE.md: the home's, those down to the workspace, and those further down. */
import { existsSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { isInside } from "../core/places.ts";
import { destination } from "../sandbox/links.ts";
import { KB, sizeOf } from "../tools/text.ts";
import { ownFile, type Project } from "./project.ts";
import { readStart } from "./read-start.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MOST_BYTES = 32 * KB;
const NOT_THE_PROJECTS = ["node_modules", ".git"];

/** What a model is told, by the topic of its note. */
type Notes = Record<string, string | undefined>;

export async function homeInstructions(home: string): Promise<string | undefined> {
  const found = await firstIn(home, async (path) => destination(path));
  const cut = found?.cut ? `\n[Cut at ${sizeOf(MOST_BYTES)}.]` : "";
  return found && `The owner's ${found.name}, for all work, says:\n\n${found.text}${cut}`;
}

/** The top's come first, so that the nearest has the last word. */
export function projectInstructions(project: Project): Promise<Notes> {
  return notesOn(project, project.folders);
}

/** Those of the folders between the workspace and each of some paths beneath it. */
export function instructionsAbove(project: Project, paths: string[]): Promise<Notes> {
  const folders = new Set<string>();
  for (const path of paths) {
    const file = realPath(resolve(project.root, path));
    if (!file || file === project.root || !isInside(file, project.root)) continue;
    let folder = project.root;
    for (const name of relative(project.root, file).split("/")) {
      if (NOT_THE_PROJECTS.includes(name)) break;
      folder = join(folder, name);
      folders.add(folder);
    }
  }
  return notesOn(project, [...folders]);
}

function realPath(path: string): string | undefined {
  return existsSync(path) ? destination(path) : undefined;
}

async function notesOn(project: Project, folders: string[]): Promise<Notes> {
  // People share one such file between projects. A link to any other file could be a stranger's way to read it.
  async function locate(path: string): Promise<string> {
    const file = await project.readable(path);
    return NAMES.includes(basename(file)) ? file : ownFile(project, path);
  }
  const notes: Notes = {};
  for (const folder of folders) {
    const found = await firstIn(folder, locate);
    if (!found) continue;
    const { name, text, cut } = found;
    const way = relative(project.root, folder);
    const scope = isInside(folder, project.root) ? `the files in ${way}/` : "the folder that holds the workspace";
    const title = way ? `${join(way, name)}, for ${scope},` : `The workspace's ${name}`;
    const rest = `\n[Cut at ${sizeOf(MOST_BYTES)}. Read the rest with read_file, offset=${text.split("\n").length}.]`;
    notes[`agents_md ${way}`.trim()] = `${title} says:\n\n${text}${cut ? rest : ""}`;
  }
  return notes;
}

async function firstIn(folder: string, locate: (path: string) => Promise<string>) {
  for (const name of NAMES.filter((name) => existsSync(join(folder, name)))) {
    try {
      const { text, cut } = await readStart(await locate(join(folder, name)), MOST_BYTES);
      if (text.trim()) return { name, text: text.trim(), cut };
    } catch {
      // One that is refused or unreadable is as good as none.
    }
  }
  return undefined;
}
