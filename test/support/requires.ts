import { spawnSync } from "node:child_process";
import { describe, it } from "vitest";

/** Whether a program is on PATH. */
export function installed(program: string): boolean {
  return spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;
}

/**
 * A `describe` for suites that need something from the machine. Where it is missing they say that they were skipped,
 * and under CI they fail, unless excused: `requires("chromium")("the web page", () => { … })`.
 */
export function requires(
  what: string,
  present = installed(what),
  isExcused = false,
): (name: string, suite: () => void) => void {
  return (name, suite) => {
    if (present) return void describe(name, suite);
    if (process.env.CI && !isExcused) {
      return it(`${name} has the ${what} that it needs`, () => {
        throw new Error(`${what} is missing, and CI may skip nothing. Install it.`);
      });
    }
    process.stderr.write(`Skipped "${name}": ${what} is missing.\n`);
    describe.skip(name, suite);
  };
}
