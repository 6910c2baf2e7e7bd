import { formatProblem, isError, type Problem } from "../definitions/problem.ts";
import type { FileError } from "../store/file-errors.ts";
import type { Cli } from "./cli.ts";
import { count } from "./terminal/format.ts";
import { red, type Text, yellow } from "./terminal/text.ts";

export function problemLine(problem: Problem): Text {
  return [isError(problem) ? red("✗ ") : yellow("! "), formatProblem(problem)];
}

export function errorText({ path, line, message }: FileError): string {
  return formatProblem({ path, line: line ?? undefined, severity: "error", message });
}

/** Prints the problems as a command's result, and returns its exit status. */
export function printProblems({ out }: Cli, problems: Problem[], allIsWell: string): number {
  const valid = !problems.some(isError);
  out.print({ valid, problems }, [...problems.map(problemLine), valid && allIsWell]);
  return valid ? 0 : 2;
}

/** So that an agent whose file is broken is not just missing from a list. */
export function mentionBroken({ out }: Cli, problems: Problem[]): void {
  const { size } = new Set(problems.filter(isError).map(({ path }) => path));
  if (size) out.say(yellow(`${count(size, "agent file")} did not load. \`atn validate\` says why.`));
}

/** A note for a command that has made work, where no host is there to do it. */
export const NO_HOST = "Nothing is running agents now. `atn resume` or `atn serve` will.";
