/** The files that ATN is installed with. */
import { readFileSync } from "node:fs";

/** This module is two folders down in the source, in the build and in the command's bundle alike. */
export const PACKAGE = new URL("../../", import.meta.url);

export const { version }: { version: string } = JSON.parse(readFileSync(new URL("package.json", PACKAGE), "utf8"));

const prompts = new Map<string, string>();

/** The text of a file in `prompts/`. */
export function prompt(name: string): string {
  const text = prompts.get(name) ?? readFileSync(new URL(`prompts/${name}.md`, PACKAGE), "utf8").trim();
  prompts.set(name, text);
  return text;
}
