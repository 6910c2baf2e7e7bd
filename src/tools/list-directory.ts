import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { existing } from "./files.ts";
import { findPath } from "./find-path.ts";
import { fitting, roomIn } from "./text.ts";
import { defineTool, type Tool } from "./tool.ts";
import { walk } from "./walk.ts";

const MOST_ENTRIES = 1000;

export const listDirectory: Tool = defineTool({
  name: "list_directory",
  description: "List a folder, by default the workspace. Folders end in /. Skips what .gitignore names.",
  input: z.object({
    path: z.string().optional(),
    depth: z.int().min(1).optional().describe("Levels; default 1"),
  }),
  readOnly: true,
  async run(input, context) {
    const path = input.path || ".";
    const folder = await findPath(context.workspace, "readable", path);
    if (!existing(folder, path).isDirectory()) {
      throw new AtnError("invalid", `${path} is not a folder. Read it with read_file.`);
    }
    const found: string[] = [];
    for await (const entry of walk(folder, input.depth ?? 1, context)) {
      if (found.push(entry.isFolder ? `${entry.path}/` : entry.path) > MOST_ENTRIES) break;
    }
    // Cut before sorting, so that it is the deepest entries that go.
    const lines = fitting(found.slice(0, MOST_ENTRIES), roomIn(context.maxChars)).toSorted();
    if (lines.length < found.length) {
      lines.push(`[Cut at ${lines.length} entries. List a subfolder, or use search_files with a glob.]`);
    }
    return lines.join("\n") || "[No entries]";
  },
});
