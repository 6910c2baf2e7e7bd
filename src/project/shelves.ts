/** Reads the folders that hold skills, agent types or commands, with their sub-folders. */
import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf } from "../core/errors.ts";
import { glimpse } from "../core/text.ts";
import { type Markdown, readMarkdown } from "./markdown.ts";

const MOST_LEVELS = 6;
/** A shelf may be a link to anywhere, and each execution looks through it. */
const MOST_ENTRIES = 5000;
const PARTS_OF_A_SKILL = /^(asset|example|reference|resource|script|template|test|node_module)s?$/;

export interface Shelf {
  folder: string;
  /** The real path of something on it. Throws if that must not be read. */
  locate(path: string): Promise<string>;
}

export interface Kind<Item> {
  /** The file that makes its folder one item. Without it, each Markdown file is one. */
  mainFile?: string;
  /** Throws if the file cannot be used. `subpath` is from the shelf. */
  itemOf(markdown: Markdown, path: string, subpath: string): Item | undefined;
}

export interface Found<Item> {
  /** Those of the last shelf first, so that the nearest survive when a long list is cut. */
  items: Item[];
  /** A line for each file that cannot be used. */
  faults: string[];
}

/** Of two items with one name, that of the later shelf wins, and on one shelf the shallower. */
export async function readShelves<Item extends { name: string }>(
  shelves: Shelf[],
  { mainFile, itemOf }: Kind<Item>,
): Promise<Found<Item>> {
  const items = new Map<string, Item>();
  const faults: string[] = [];
  for (const shelf of shelves.filter(({ folder }) => existsSync(folder)).reverse()) {
    for (const path of await filesOn(shelf, mainFile, faults)) {
      try {
        const item = itemOf(await readMarkdown(await shelf.locate(path)), path, relative(shelf.folder, path));
        if (item && !items.has(item.name)) items.set(item.name, item);
      } catch (error) {
        faults.push(`${path}: ${glimpse(messageOf(error))}`);
      }
    }
  }
  return { items: [...items.values()], faults };
}

/** The faults of the file, or the folder, that has this name. */
export function faultsOf({ faults }: Found<unknown>, name: string): string[] {
  const endings = [".md", "/skill.md", ""].map((ending) => `/${name.replaceAll(":", "/")}${ending}: `.toLowerCase());
  return faults.filter((fault) => endings.some((ending) => fault.toLowerCase().includes(ending)));
}

async function filesOn(shelf: Shelf, mainFile: string | undefined, faults: string[]): Promise<string[]> {
  const files: string[] = [];
  const seen = new Set<string>();
  const queue = [{ folder: shelf.folder, level: 0 }];
  let count = 0;
  for (const { folder, level } of queue) {
    let entries: Dirent[];
    try {
      const real = await shelf.locate(folder);
      if (seen.has(real)) continue;
      seen.add(real);
      entries = readdirSync(real, { withFileTypes: true });
    } catch (error) {
      faults.push(`${folder}: ${glimpse(messageOf(error))}`);
      continue;
    }
    const main = level > 0 && entries.find(({ name }) => name.toLowerCase() === mainFile?.toLowerCase());
    if (mainFile && main) {
      files.push(join(folder, main.name));
      // A category may have a skill of its own, which leads to those in it.
      for (const { name } of entries.filter((entry) => entry.isDirectory() && !PARTS_OF_A_SKILL.test(entry.name))) {
        const isItem = level < MOST_LEVELS && existsSync(join(folder, name, mainFile));
        if (isItem && ++count <= MOST_ENTRIES) queue.push({ folder: join(folder, name), level: level + 1 });
      }
      continue;
    }
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (++count > MOST_ENTRIES) break;
      const path = join(folder, entry.name);
      if (/^(\.git|node_modules|\._.*)$/.test(entry.name)) continue;
      if (isFolder(entry, path)) {
        if (level < MOST_LEVELS) queue.push({ folder: path, level: level + 1 });
      } else if (!mainFile && /(?<!^readme)\.md$/i.test(entry.name)) files.push(path);
    }
  }
  if (count > MOST_ENTRIES) faults.push(`${shelf.folder}: only its first ${MOST_ENTRIES} entries are looked at`);
  return files;
}

function isFolder(entry: Dirent, path: string): boolean {
  return entry.isSymbolicLink() ? existsSync(path) && statSync(path).isDirectory() : entry.isDirectory();
}
