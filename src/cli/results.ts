import { outputText } from "../core/text.ts";
import type { RunResult } from "../runtime/client.ts";
import { dim, proseWrapper, red, type Text, yellow } from "./terminal/text.ts";

/** Only a model's words are wrapped. What a script printed is left as it is. */
export function outputLines(output: unknown, width: number): Text[] {
  const text = outputText(output).replace(/\r?\n$/, "");
  if (!text) return [];
  return "text" in Object(output) ? proseWrapper()(text, width) : [text];
}

export function failureOf({ agent, status, error }: Pick<RunResult, "agent" | "status" | "error">): Text {
  if (status === "completed") return undefined;
  return status === "failed" ? [red(`${agent} failed: `), error] : [yellow(`${agent} was stopped: `), error];
}

/** So that nobody takes an earlier conversation for a new one. */
export function goesOnWith({
  conversation,
  continues,
}: {
  conversation: string | null;
  continues: string | null;
}): Text {
  return dim(`Going on with the conversation ${conversation}${continues ? `, "${continues}"` : ""}.`);
}
