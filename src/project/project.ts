/** The folders in which a workspace's set-up is looked for, and which of a project's files may be read as set-up. */
import { basename, dirname, relative, resolve } from "node:path";
import { AtnError } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { destination } from "../sandbox/links.ts";
import { isInGit } from "../sandbox/reach.ts";
import { repositoryAround } from "../sandbox/repository.ts";

export interface Homes {
  /** ATN's. */
  home: string;
  userHome: string;
}

export interface Project extends Homes {
  /** The real path of the workspace. */
  root: string;
  /** The repository's top, or the workspace if it is in none. */
  top: string;
  /** From the top down to the workspace. */
  folders: string[];
  /** The real path of a file. Throws if the agent that works here may not read it. */
  readable(path: string): Promise<string>;
}

interface Reader {
  root: string;
  readable?: Project["readable"];
}

export function projectOf({ root: written, readable }: Reader, { home, userHome }: Homes): Project {
  const root = destination(resolve(home, written));
  const top = repositoryAround(root, destination(home))?.top ?? root;
  const folders = [root];
  for (let folder = root; folder !== top; folder = dirname(folder)) folders.unshift(dirname(folder));
  return { home, userHome, root, top, folders, readable: readable ?? (async (path) => destination(path)) };
}

/** The real path of one of the project's files. A stranger's link must not bring a private file before a model. */
export async function ownFile({ top, home, readable }: Project, path: string): Promise<string> {
  const file = await readable(path);
  if (!isInside(file, top)) throw new AtnError("refused", "it is a link that leads out of the project");
  const isInHome = isInside(file, destination(home)) && !isInside(top, destination(home));
  if (isInHome || isInGit(`/${relative(top, file)}`) || /^\.env|\.env$/i.test(basename(file))) {
    throw new AtnError("refused", "it is a link to a private file");
  }
  return file;
}
