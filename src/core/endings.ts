/** Who is told that an execution has ended. */
import type { Execution, Link } from "./records.ts";

export interface EndingFacts {
  execution: Pick<Execution, "status" | "origin" | "definition">;
  parent: string;
  /** The open executions that started it, or gave it work, and wait for it. */
  waiting: Link[];
  /** The agent or owner that ended it, and that agent's execution. */
  endedBy?: { id: string; execution?: string | undefined } | undefined;
  /** It ended only because something above it did, or together with its parent. */
  isSwept: boolean;
  /** It had nothing to say: `stop_if` ended it, or it was cancelled before it began. */
  isSilent: boolean;
  /** It ended as its agent's last execution did. */
  sameAsLast: boolean;
  /** How many of its agent's executions in a row have now failed. */
  failures: number;
}

export interface Listener {
  agent_id: string;
  /** The execution that reads the notice. Without one, it goes to the agent's inbox. */
  reader?: Link;
}

/** Whoever waits for an execution always learns its outcome. A parent that does not wait is told only what is news. */
export function whoIsTold(facts: EndingFacts): Listener[] {
  const { parent, waiting, endedBy, isSwept, isSilent } = facts;
  const readers = waiting.filter(({ id }) => id !== endedBy?.execution);
  const listeners = readers.map((reader) => ({ agent_id: reader.agent_id, reader }));
  const parentKnows = endedBy?.id === parent || waiting.some(({ agent_id }) => agent_id === parent);
  return parentKnows || isSwept || isSilent || !isNews(facts) ? listeners : [...listeners, { agent_id: parent }];
}

function isNews({ execution: { status, origin, definition }, sameAsLast, failures }: EndingFacts): boolean {
  if (origin === "timer" && sameAsLast && !(status === "failed" && isWorthRepeating(failures))) return false;
  // The owner need not hear that a message to the owner was passed on.
  if (status === "completed") return definition.notify_parent === true && origin !== "forward";
  return definition.notify_parent !== false;
}

/** Trouble that goes on is mentioned the 1st, 4th, 16th, 64th time, and so on. */
export function isWorthRepeating(times: number): boolean {
  return times === 1 || (times >= 4 && times % 4 === 0 && isWorthRepeating(times / 4));
}

/** Whether a success ends a run of failures that nobody was watching. */
export function isRecovery({ status, origin, definition }: EndingFacts["execution"], failuresBefore: number): boolean {
  return (
    status === "completed" &&
    failuresBefore > 0 &&
    origin !== "owner" &&
    origin !== "guest" &&
    origin !== "forward" &&
    definition.notify_parent !== false
  );
}
