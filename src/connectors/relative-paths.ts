/** A connector starts in a folder of its own, so the relative paths of a pasted entry must be made to lead where they did. */
import { join } from "node:path";
import type { ConnectorEntry } from "../core/config.ts";
import { locate } from "../core/places.ts";
import { statOf } from "../definitions/disk.ts";
import { wordsIn } from "./named-files.ts";

const RELATIVE = /^\.\.?(\/|$)/;
const FOLDER_VARIABLE = /\$\{(workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR(:-\.)?)\}/g;

export function withPathsFrom(folder: string, written: ConnectorEntry): ConnectorEntry {
  const escaped = JSON.stringify(folder).slice(1, -1);
  const entry: ConnectorEntry = JSON.parse(JSON.stringify(written).replace(FOLDER_VARIABLE, () => escaped));
  const { command, args, env, cwd } = entry;
  if (!command) return entry;
  if (cwd !== undefined) return /^[~$]/.test(cwd) ? entry : { ...entry, cwd: locate(cwd, folder) };

  const found = (word: string) => (/^([/~]|$)/.test(word) ? undefined : statOf(join(folder, word)));
  const isPath = (word: string) => RELATIVE.test(word) || (/[./]/.test(word) && found(word)?.isFile());
  function whole(text: string): string {
    const [, option = "", value = ""] = /^(-[\w-]+=)?(.*)$/s.exec(text) ?? [];
    // A line for a shell is left to `cwd`, since a folder's name may need quotes there.
    return isPath(value) && (!/\s/.test(value) || found(value)) ? option + join(folder, value) : text;
  }
  const rewritten = {
    ...entry,
    command: command.includes("/") ? whole(command) : command,
    ...(args && { args: args.map(whole) }),
    ...(env && { env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, whole(value)])) }),
  };
  // `server` may be a folder here or a package's name. Starting in this folder is right for both.
  const unchanged = args?.filter((arg) => whole(arg) === arg);
  return wordsIn({ args: unchanged }).some((word) => RELATIVE.test(word) || found(word))
    ? { ...rewritten, cwd: folder }
    : rewritten;
}
