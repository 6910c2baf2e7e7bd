/** The words of a `code` step. Its script is a pure function of its turns, so running them again brings it back. */

/** What a script asks for. Calls are numbered from 0, in the order in which it makes them. */
export type ScriptCall =
  | { type: "agent"; fields: Record<string, unknown> }
  | { type: "sleep"; duration: unknown }
  | { type: "log"; text: string };

export interface CallResult {
  call: number;
  value?: unknown;
  error?: string;
  /** The child that gave it. */
  agent_id?: string | undefined;
}

/** One stretch of a script's work, which lasts until all that it can do is wait. */
export interface ScriptTurn {
  /** What its clock shows throughout. */
  at: number;
  /** As JSON. The first turn has the script's input, and each later one a list of results. */
  given: string;
}

/** How far a script has come. Its size is fixed, however many children there have been. */
export interface ScriptProgress {
  /** Of its random numbers. */
  seed: number;
  /** How many turns are stored. */
  turns: number;
  /** How many turns have had all their calls made. */
  served: number;
  /** How many calls have been made. */
  calls: number;
  /** The next call has started this child, and its `after_tool` hooks have yet to end. */
  checking?: string | undefined;
  /** Its children. One that was refused has failed. */
  running: number;
  completed: number;
  failed: number;
  /** The processor time that its turns have taken. */
  cpu_ms: number;
  /** When its timer is set for. */
  wake_at?: number | undefined;
  /** The owner's answer to whether it may pass `agents_per_run`. */
  beyond_limit?: { refusal?: string | undefined };
}

/** The file's name in a stack, by which its lines are told from those of the globals. */
export const SCRIPT_FILE = "script.js";

/** Each line keeps its number. */
export const asFunction = (source: string) => `(async function () {${source}\n})`;

/** The number of a line, and its text, as an error's first words. */
export function atLine(source: string, line: number): string {
  const lines = source.trimEnd().split(/\r\n|[\n\r\u2028\u2029]/);
  // What is left open is only found at the end.
  const number = Math.min(line, lines.length);
  const text = lines[number - 1]?.trim() ?? "";
  if (!text) return `line ${number}`;
  return `line ${number} (\`${text.length > 80 ? `${text.slice(0, 79).toWellFormed()}…` : text}\`)`;
}
