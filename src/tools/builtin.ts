import type { Homes } from "../project/project.ts";
import { bash } from "./bash.ts";
import { editFile } from "./edit-file.ts";
import { listDirectory } from "./list-directory.ts";
import { loadSkill } from "./load-skill.ts";
import { readFile } from "./read-file.ts";
import { searchFiles } from "./search-files.ts";
import type { Tool } from "./tool.ts";
import { webFetch } from "./web-fetch.ts";
import { writeFile } from "./write-file.ts";

/** The set `sdk_builtin`. Its order is fixed, as it is part of the prompt that providers cache. */
export function builtinTools(homes: Homes): Tool[] {
  const quick = (tool: Tool) => ({ ...tool, isQuick: true });
  return [bash, quick(readFile), writeFile, editFile, quick(listDirectory), searchFiles, webFetch, loadSkill(homes)];
}
