/** Prompts, and the scripts of `code` steps, that are kept in files beside a definition. */
import { join } from "node:path";
import type { PromptFiles, Spec } from "../core/definition.ts";
import { messageOf } from "../core/errors.ts";
import { readText, statOf } from "./disk.ts";
import { errorAt, type Fault, type Trail } from "./problem.ts";
import { SCRIPT_NAME, syntaxErrorIn } from "./script-syntax.ts";

const PROMPT_NAME = /^[^\p{Cc}:{}*?"<>|]{1,250}\.(md|txt|prompt)$/iu;

/** The prompts and scripts of a spec that could be names of files. */
function promptNames({ system_prompt, steps = [] }: Spec): { at: Trail; name: string }[] {
  const inSteps = steps.flatMap(({ type, config }, index) => {
    if (type === "code") return [{ at: ["steps", index, "config", "source"], name: config.source }];
    if (type !== "cognitive") return [];
    return (["prompt", "system"] as const).map((key) => ({ at: ["steps", index, "config", key], name: config[key] }));
  });
  return [{ at: ["system_prompt"], name: system_prompt }, ...inSteps].flatMap(({ at, name }) =>
    name && (isScript(at) ? SCRIPT_NAME : PROMPT_NAME).test(name) ? [{ at, name }] : [],
  );
}

export const isScript = (at: Trail) => at.at(-1) === "source";

/** The prompts that can only be names of files, and whose text is not among `files`. */
export function unreadPromptFiles(spec: Spec, files: PromptFiles): { at: Trail; name: string }[] {
  return promptNames(spec).filter(({ name }) => !/\s/.test(name) && !Object.hasOwn(files, name));
}

export function readPromptFiles(
  spec: Spec,
  folder: string,
  mayRead: (name: string) => boolean,
): { files: PromptFiles; faults: Fault[] } {
  const files: PromptFiles = {};
  const faults: Fault[] = [];
  for (const { at, name } of promptNames(spec)) {
    const path = join(folder, name);
    // "Summarise README.md" is a prompt, unless a file has that very name.
    if (!mayRead(name) || (/\s/.test(name) && !statOf(path))) continue;
    if (/^[/\\~]|(^|[/\\])\.\.[/\\]/.test(name)) {
      faults.push(errorAt(at, `${name} is outside the definition's folder. Move it there, or link to it from there`));
      continue;
    }
    try {
      files[name] = readText(path).replaceAll("\r\n", "\n");
      const fault = isScript(at) && syntaxErrorIn(files[name]);
      if (fault) faults.push(errorAt(at, `${name}, ${fault}`));
    } catch (error) {
      faults.push(errorAt(at, `${name}, beside the definition: ${messageOf(error)}`));
    }
  }
  return { files, faults };
}
