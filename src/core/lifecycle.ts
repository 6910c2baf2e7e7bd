/** The rules of an agent's life: what wakes it, what its status is, and when its parent is told. */

import { type Definition, heartbeatOf, type Priority } from "./definition.ts";
import { toMs } from "./duration.ts";
import type {
  Activity,
  Agent,
  AgentStatus,
  ClosedStatus,
  Execution,
  ExecutionStatus,
  IdleStatus,
  Message,
  Provenance,
} from "./records.ts";
import { glimpse } from "./text.ts";

export function isOpen(status: ExecutionStatus): boolean {
  return status === "queued" || status === "running" || status === "waiting";
}

/** Whether nothing may start it. */
export function isOff({ idle }: Pick<Agent, "idle">): boolean {
  return idle === "stopped" || idle === "registered";
}

/** An execution's id is its agent's, then `@` and a count. */
export function agentIdOf(executionId: string): string {
  return executionId.replace(/@\d+$/, "");
}

/** Its name, or for a one-shot with none, the start of its task. */
export function titleOf({ id, spec, one_shot }: Pick<Agent, "id" | "spec" | "one_shot">): string {
  return spec.name ?? (one_shot && spec.prompt ? glimpse(spec.prompt, 60) : id);
}

/** The execution's activity, if it is of this kind. */
export function activityOf<Kind extends Activity["is"]>(
  { progress: { activity } }: Pick<Execution, "progress">,
  kind: Kind,
) {
  return activity?.is === kind ? (activity as Extract<Activity, { is: Kind }>) : undefined;
}

/** A one-shot whose work is over, and which a follow-up would start again. */
export function isFinished({ one_shot, status }: Pick<Agent, "one_shot" | "status">): boolean {
  return one_shot && (status === "completed" || status === "error");
}

function isPressing(priority: Priority): boolean {
  return priority === "high" || priority === "urgent";
}

/** Whether a message that no open execution will read starts a new one. */
export function starts(
  message: Pick<Message, "type" | "priority" | "quiet">,
  agent: Pick<Agent, "idle" | "one_shot">,
): boolean {
  if (isOff(agent) || message.quiet) return false;
  if (agent.one_shot) return message.type !== "info";
  return message.type === "trigger" || isPressing(message.priority);
}

export function statusOf(idle: IdleStatus, open: ExecutionStatus[]): AgentStatus {
  if (open.includes("running")) return "running";
  if (open.includes("waiting")) return "waiting";
  return open.includes("queued") ? "running" : idle;
}

/** What an agent is left as, when an execution of its ends. */
export function idleAfter(
  agent: Pick<Agent, "idle" | "one_shot">,
  { heartbeat }: Definition,
  ending: ClosedStatus,
): IdleStatus {
  if (isOff(agent)) return agent.idle;
  switch (ending) {
    case "failed":
      return "error";
    case "killed":
      return agent.one_shot ? "stopped" : "active";
    case "completed":
      if (heartbeat && heartbeatOf(heartbeat).on_complete === "self_deactivate") return "stopped";
      return agent.one_shot ? "completed" : "active";
  }
}

/** Marks, among the hashes that a pipeline has seen, values on which it must not run again unasked. */
export function awaitingOwner(hashes: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(hashes).map(([index, hash]) => [index, `unknown:${hash}`]));
}

/** After a failure at `now`: the failures that still count and how long to back off, or nothing if it is final. */
export function restartAfter(
  policy: Definition["restart"],
  earlier: number[],
  now: number,
  random: number,
): { failures: number[]; delay: number } | undefined {
  if (!policy) return undefined;
  const { max = 3, within = "10m" } = policy;
  const recent = earlier.filter((at) => Math.abs(now - at) < toMs(within));
  if (recent.length >= max) return undefined;
  return { failures: [...recent, now], delay: backOff(recent.length, 1000, 60_000, random) };
}

/** Doubles with each attempt from 0, and is spread over its upper half so that siblings do not retry in step. */
export function backOff(attempt: number, first: number, most: number, random: number): number {
  return Math.round(Math.min(first * 2 ** attempt, most) * (0.5 + random / 2));
}

/** An execution's provenance, once it has read some messages. */
export function absorb(own: Provenance, read: Pick<Message, "type" | "provenance">[]): Provenance {
  const causes = read.filter(({ type }) => type !== "info").map(({ provenance }) => provenance);
  const isReset = causes.some(({ origin }) => origin === "owner" || origin === "guest" || origin === "timer");
  const hops = isReset ? 0 : causes.reduce((most, { hops }) => Math.max(most, hops), own.hops);
  const marks = [own.untrusted, ...read.map(({ provenance }) => provenance.untrusted)];
  const untrusted = marks.includes(true) || marks.find(Boolean);
  return { ...own, hops, ...(untrusted && { untrusted }) };
}
