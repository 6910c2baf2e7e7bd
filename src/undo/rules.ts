/** Git's rules for what is ignored. They are compiled only when a name has to be judged, which is seldom. */
import { hash } from "node:crypto";
import { dirname, join } from "node:path";
import ignore from "ignore";
import { type Repository, smallFile } from "../sandbox/repository.ts";
import { type IgnoreRules, isIgnored } from "../tools/gitignore.ts";

export interface Rules {
  /** Changes when the rules do. */
  key: string;
  /** The nearest first. */
  compiled(): IgnoreRules;
}

export const NO_RULES: Rules = { key: "", compiled: () => [] };

export function withRulesOf(file: string, folder: string, around: Rules): Rules {
  const text = smallFile(file);
  if (!text) return around;
  let compiled: IgnoreRules | undefined;
  return {
    key: hash("sha256", `${around.key}\0${folder}\0${text}`, "base64url").slice(0, 12),
    compiled() {
      const options = { ignorecase: false, allowRelativePaths: true };
      compiled ??= [{ folder, patterns: ignore(options).add(text) }, ...around.compiled()];
      return compiled;
    },
  };
}

/** The rules that reach a folder of a repository from above, and from `info/exclude`. */
export function rulesAbove(folder: string, repository: Repository): Rules {
  const { top, commonDir } = repository;
  if (folder === top) return withRulesOf(join(commonDir, "info", "exclude"), top, NO_RULES);
  const parent = dirname(folder);
  return withRulesOf(join(parent, ".gitignore"), parent, rulesAbove(parent, repository));
}

/** Judges the paths in a folder that is not ignored itself. */
export function judgeIn(folder: string, rules: Rules): (path: string, isFolder: boolean) => boolean {
  let applying: IgnoreRules | undefined;
  return (path, isFolder) => {
    // The folder is the workspace, or a nearer `!` has let it in, so whatever ignores it gives way.
    applying ??= rules.compiled().filter((rule) => rule.folder === folder || !isIgnored([rule], folder, true));
    return isIgnored(applying, path, isFolder);
  };
}
