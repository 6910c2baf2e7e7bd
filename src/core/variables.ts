import type { Environment } from "./config.ts";

/** `${NAME}`, or `${NAME:-default}`, whose default may name further variables. */
const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;

/**
 * Replaces each `${NAME}` with its value. One that is unset or empty takes its default. Without one it stays as
 * written, so that only its use fails.
 */
export function expandVariables(text: string, env: Environment): string {
  return text.replace(VARIABLE, (written, name: string, fallback?: string) => {
    const value = Object.hasOwn(env, name) && env[name];
    return value || (fallback === undefined ? written : expandVariables(fallback, env));
  });
}

/** The names that the text writes as `${NAME}`, with a default or without. */
export function variablesIn(text: string): string[] {
  return [...text.matchAll(VARIABLE)].flatMap(([, name = "", fallback = ""]) => [name, ...variablesIn(fallback)]);
}

/** The first variable that `expandVariables` had to leave in the text. */
export function unsetVariable(text: string): string | undefined {
  return variablesIn(text)[0];
}
