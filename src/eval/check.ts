/** Judging a run by its task's check, which may run code that the agent wrote, and so is confined as the agent was. */
import { writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { withoutMiddle } from "../core/text.ts";
import type { Sandbox } from "../sandbox/workspace.ts";
import type { RunRecord } from "./record.ts";

/** No agent can have this id, so none shares the check's scratch folder. */
const CHECKER = "(check)";
const MAX_OUTPUT_BYTES = 64 * 1024;

export interface Check {
  command: string;
  work: string;
  suitePath: string;
  answer: string;
  record: RunRecord;
  /** The `PATH` that ATN was given. */
  path: string | undefined;
  timeoutMs: number;
  signal: AbortSignal;
}

/** Returns why it failed, if it did. */
export async function runCheck(sandbox: Sandbox, check: Check): Promise<string | undefined> {
  const workspace = sandbox.open({ agentId: CHECKER, root: check.work, within: [], readOnly: false, network: [] });
  try {
    const recordFile = join(await workspace.scratch(), "run.json");
    await writeFile(recordFile, JSON.stringify(check.record, null, 2));
    const { exitCode, timedOut, stdout } = await workspace.run({
      command: check.command,
      stdin: check.answer,
      env: {
        ATN_RUN: recordFile,
        ATN_SUITE_DIR: dirname(check.suitePath),
        PATH: [dirname(process.execPath), check.path].filter(Boolean).join(delimiter),
      },
      timeoutMs: check.timeoutMs,
      signal: check.signal,
      maxBytes: MAX_OUTPUT_BYTES,
      mergeOutput: true,
    });
    if (exitCode === 0 && !timedOut) return undefined;
    const verdict = timedOut ? "The check timed out." : `The check exited with status ${exitCode}.`;
    return `${verdict}\n${withoutMiddle(stdout.trim(), 2000)}`.trim();
  } finally {
    await sandbox.forget(CHECKER);
  }
}
