import type { Step } from "../core/definition.ts";

/** Names the step in its error: "It timed out." becomes `Step "fetch" (script) timed out.` */
export function stepFailure({ name, type }: Step, index: number, problem: string): string {
  const step = `Step ${name ? `"${name}"` : index} (${type})`;
  return problem.startsWith("It ") ? step + problem.slice("It".length) : `${step}: ${problem}`;
}
