/** A repository's branch and changes, in a few lines for a model. */
import { glimpse } from "../core/text.ts";
import { git } from "./git.ts";
import { destination } from "./links.ts";
import { repositoryAround } from "./repository.ts";

const MOST_FILES = 10;
/** A tree's children start together, mostly in one folder, and share one look at it. */
const looking = new Map<string, Promise<string | undefined>>();

/** Nothing outside a repository, or if git cannot say. */
export function gitState(folder: string, home: string): Promise<string | undefined> {
  const state =
    looking.get(folder) ??
    look(folder, home)
      .catch(() => undefined)
      .finally(() => looking.delete(folder));
  looking.set(folder, state);
  return state;
}

async function look(folder: string, home: string): Promise<string | undefined> {
  const real = destination(folder);
  const repository = repositoryAround(real, home);
  if (!repository) return undefined;
  const status = await git(
    repository,
    "--literal-pathspecs",
    "status",
    "--short",
    "--branch",
    "--ignore-submodules",
    "--",
    real,
  );
  const [head = "", ...files] = status.split("\n");
  const shown = files.slice(0, MOST_FILES).map((line) => glimpse(line));
  if (files.length > MOST_FILES) shown.push(`… and ${files.length - MOST_FILES} more`);
  const branch = `Git, as this run begins: ${glimpse(head.replace(/^## /, "on ").replace("on No commits yet", "no commits yet"))}`;
  return files.length
    ? `${branch}, with uncommitted changes:\n${shown.join("\n")}`
    : `${branch}, with nothing uncommitted.`;
}
