/** Tells an execution that one of its commands in the background has ended. */
import { type BackgroundCommand, type Execution, SOURCES } from "../core/records.ts";
import type { Tx } from "../store/store.ts";
import { from, post } from "./post.ts";

export async function tellOfEnd(
  tx: Tx,
  execution: Execution,
  { id, kind, command }: BackgroundCommand,
  ending: string,
): Promise<void> {
  const content = `The ${kind} ${id}, \`${command}\`, ${ending}`;
  const message = { kind: "job", type: "work", priority: "normal", content, quiet: true } as const;
  const { provenance } = from(execution);
  await post(tx, { agent_id: execution.agent_id, source: SOURCES.job, ...message, provenance }, { reader: execution });
}

/** The model was promised a message for each job, and would wait for it when the conversation goes on. */
export async function tellOfStoppedJobs(tx: Tx, ended: Execution): Promise<void> {
  for (const command of ended.progress.background ?? []) {
    if (command.kind === "job")
      await tellOfEnd(tx, ended, command, "was stopped, along with the work that started it.");
  }
}
