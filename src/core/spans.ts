/** When an execution ran and when it waited, worked out from the events that are stored anyway. */
import type { Delay, EventOf } from "./events.ts";
import type { Execution } from "./records.ts";

export const TIMED = [
  "agent.status",
  "execution.waiting",
  "execution.woken",
  "execution.recovered",
  "execution.killed",
  "step.started",
  "step.completed",
  "model.completed",
  "model.retried",
  "model.failed",
  "tool.started",
  "tool.completed",
  "message.posted",
] as const;

type Timed = (typeof TIMED)[number];
export type TimedEvent = { [Type in Timed]: Pick<EventOf<Type>, "type" | "data"> & { at: number } }[Timed];

/** `model` is a wait for a model call whose cause was not recorded. `host` is a time when ATN was not running. */
export type WaitReason = Delay["reason"] | "model" | "host" | "agents" | "approval" | "job" | "message" | "restart";

export interface Span {
  state: "queued" | "running" | "waiting";
  reason?: WaitReason | undefined;
  /** It lasts until the next one, or the end of the execution. */
  from: number;
}

/** A shorter gap with no recorded cause is ATN's own work. */
const LEAST_GAP_MS = 1000;

function reasonOf(stored: string): WaitReason {
  return (["approval", "job", "message", "restart"] as const).find((each) => each === stored) ?? "agents";
}

/** `events` are the execution's own and its agent's changes of status. `callingSince` is for a call now in flight. */
export function spansOf(execution: Execution, events: TimedEvent[], now: number, callingSince?: number): Span[] {
  const { created_at, started_at, ended_at, definition, progress } = execution;
  const spans: Span[] = [{ state: "queued", from: created_at }];
  if (started_at === null) return spans;

  /** The last time that it is known to have been at work. */
  let seenAt = started_at;
  /** Whether all that it has to do next is to call the model. */
  let isReady = !definition.steps;
  const tools = new Set<string>();

  function begin(state: Span["state"], at: number, reason?: WaitReason): void {
    const last = spans.at(-1) as Span;
    if (last.state !== state || last.reason !== reason) spans.push({ state, reason, from: Math.max(at, last.from) });
  }

  function waited(reason: WaitReason, from: number, until?: number): void {
    begin("waiting", from, reason);
    if (until !== undefined) begin("running", until);
  }

  /** `calledAt` is missing if it never got to its call. */
  function waitedForModel(calledAt: number | undefined, delay?: Delay): void {
    const until = calledAt ?? ended_at ?? now;
    if (delay) waited(delay.reason, isReady ? seenAt : until - delay.ms, calledAt);
    else if (isReady && until - seenAt >= LEAST_GAP_MS) waited("model", seenAt, calledAt);
  }

  function resume(at: number): void {
    begin("running", at);
    tools.clear();
    isReady = !definition.steps;
  }

  begin("running", started_at);
  // Format 1 recorded only the status of the agent, which had one conversation.
  const isByAgent = !events.some(({ type }) => type === "execution.waiting");
  for (const { type, at, data } of events) {
    switch (type) {
      case "message.posted":
        continue;
      case "agent.status":
        if (!isByAgent || at < started_at) continue;
        if (data.status === "waiting") begin("waiting", at, reasonOf(data.reason ?? ""));
        else if (data.status === "running" && spans.at(-1)?.state === "waiting") resume(at);
        else continue;
        break;
      case "execution.waiting":
        begin("waiting", at, reasonOf(data.reason));
        break;
      case "execution.woken":
        if (data.delay_ms >= LEAST_GAP_MS) begin("queued", at - data.delay_ms);
        resume(at);
        break;
      case "execution.recovered":
        // Nobody knows when a host died, and what was under way since the last event is lost.
        if (at > seenAt) waited("host", seenAt);
        resume(at);
        break;
      case "execution.killed":
        if (data.call_ms !== undefined && spans.at(-1)?.state === "running")
          waitedForModel(data.call_ms === null ? undefined : at - data.call_ms);
        break;
      case "model.completed":
      case "model.retried":
      case "model.failed":
        waitedForModel(at - data.duration_ms, data.delay);
        isReady = type === "model.retried";
        break;
      case "tool.started":
        // A tool that is safe to repeat starts again after a crash, with no other sign of one.
        if (tools.has(data.call_id)) {
          waited("host", seenAt);
          resume(at);
        }
        tools.add(data.call_id);
        isReady = false;
        break;
      case "tool.completed":
        tools.delete(data.call_id);
        isReady = tools.size === 0;
        break;
      case "step.started":
      case "step.completed":
        isReady = type === "step.started" && data.type === "cognitive";
        break;
    }
    seenAt = at;
  }

  // Events expire, and an execution without any must not seem to have done nothing.
  const hasEvents = events.length > 0 || ended_at === null;
  const isCutShort = execution.status === "running" || execution.status === "failed";
  if (isCutShort && hasEvents && spans.at(-1)?.state === "running" && !progress.activity) waitedForModel(callingSince);
  return spans;
}
