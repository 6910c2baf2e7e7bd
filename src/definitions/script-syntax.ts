/** Finds a syntax error in a `code` step as its definition is read, so that nothing starts that could not end. */
import type { Spec } from "../core/definition.ts";
import { asFunction, atLine, SCRIPT_FILE } from "../core/workflow.ts";
import { errorAt, type Fault } from "./problem.ts";

export const SCRIPT_NAME = /^[^\p{Cc}:{}*?"<>|]{1,250}\.js$/iu;

export function syntaxErrorIn(source: string): string | undefined {
  const { Script } = process.getBuiltinModule("node:vm");
  try {
    // This only compiles it. It never runs in Node.
    new Script(asFunction(source), { filename: SCRIPT_FILE });
    return undefined;
  } catch (thrown) {
    const { name, message, stack = "" } = thrown as Error;
    const line = stack.startsWith(`${SCRIPT_FILE}:`) && Number.parseInt(stack.slice(SCRIPT_FILE.length + 1), 10);
    return `${line ? `${atLine(source, line)}: ` : ""}${name}: ${message}`;
  }
}

/** A source that names a file is checked when that file is read. */
export function syntaxFaults({ steps = [] }: Spec): Fault[] {
  return steps.flatMap(({ type, config }, index) => {
    const error = type === "code" && !SCRIPT_NAME.test(config.source) && syntaxErrorIn(config.source);
    return error ? [errorAt(["steps", index, "config", "source"], error)] : [];
  });
}
