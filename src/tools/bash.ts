import { z } from "zod";
import { MB } from "./text.ts";
import { defineTool, type Tool } from "./tool.ts";

const DEFAULT_SECONDS = 120;
const MOST_SECONDS = 3600;
const KILLED = 137;

/** The engine takes the calls that are about a command in the background. */
export const BashInput = z
  .object({
    command: z.string().optional(),
    timeout: z.number().positive().optional().describe(`Seconds; default ${DEFAULT_SECONDS}, at most ${MOST_SECONDS}`),
    background: z
      .enum(["job", "server"])
      .optional()
      .describe("Return at once. A job's end comes as a message; a server runs until you finish"),
    read: z.int().optional().describe("Instead of a command: show this background id's output"),
    stop: z.int().optional().describe("Or stop it"),
  })
  .refine(({ command, read, stop }) => command || (read ?? stop) !== undefined, {
    path: ["command"],
    error: "expected a command",
  });

export const bash: Tool = defineTool({
  name: "bash",
  description:
    "Run a command in a new bash shell in the workspace; returns stdout and stderr. There is no stdin, and cd, " +
    "variables and processes started with & end with the call. Prefer the file tools to cat, sed, grep and find.",
  input: BashInput,
  async run({ command = "", timeout = DEFAULT_SECONDS }, { workspace, signal }) {
    // Models often give milliseconds, which is no reason to refuse the command.
    const seconds = Math.min(timeout, MOST_SECONDS);
    const { stdout, exitCode, timedOut, blockedHosts } = await workspace.run({
      command,
      timeoutMs: Math.ceil(seconds * 1000),
      signal,
      maxBytes: MB,
      mergeOutput: true,
      cleanOutput: true,
    });
    const ending = timedOut
      ? `[Timed out after ${seconds} s, and was ended. Raise timeout, or do less in one call.]`
      : exitCode !== 0 &&
        `[Exit code ${exitCode}${exitCode === KILLED ? ": killed, perhaps because memory ran out" : ""}]`;
    const text = [stdout.trimEnd(), ending].filter(Boolean).join("\n") || "[No output]";
    return { text, isError: Boolean(ending), blockedHosts };
  },
});
