/** Turns a run's executions into the rows of its timeline. */
import type { ResultOf } from "../api/types.ts";
import { duration } from "../ui/format.ts";

type Execution = ResultOf<"get_timeline">["executions"][number];
type Span = Execution["spans"][number];

export interface Stretch {
  /** `held` is a wait that is none of the agents' choosing. */
  kind: "running" | "waiting" | "held";
  words: string;
  from: number;
  to: number;
}

export type Lane = Execution & { level: number; stretches: Stretch[] };

const WAITS: Record<NonNullable<Span["reason"]>, Pick<Stretch, "kind" | "words">> = {
  agents: { kind: "waiting", words: "for other agents" },
  approval: { kind: "waiting", words: "for you" },
  job: { kind: "waiting", words: "for a command" },
  message: { kind: "waiting", words: "for a message" },
  restart: { kind: "held", words: "to restart" },
  slot: { kind: "held", words: "for a slot" },
  budget: { kind: "held", words: "for room in a budget" },
  provider: { kind: "held", words: "for its provider" },
  model: { kind: "held", words: "to call its model" },
  host: { kind: "held", words: "while ATN was down" },
};

function meaningOf({ state, reason = "agents" }: Span): Pick<Stretch, "kind" | "words"> {
  if (state === "running") return { kind: "running", words: "" };
  return state === "queued" ? { kind: "held", words: "in the queue" } : WAITS[reason];
}

function stretchesOf({ spans, ended_at }: Execution, now: number): Stretch[] {
  return spans.map((span, index) => {
    const until = spans[index + 1]?.from ?? ended_at;
    const from = Date.parse(span.from);
    return { ...meaningOf(span), from, to: Math.max(from, until ? Date.parse(until) : now) };
  });
}

/** Each execution with those that it started beneath it. */
export function lanesOf(executions: Execution[], now: number): Lane[] {
  const started = Map.groupBy(executions, ({ started_by }) => started_by);
  const from = (execution: Execution, level: number): Lane[] => [
    { ...execution, level, stretches: stretchesOf(execution, now) },
    ...(started.get(execution.id) ?? []).flatMap((each) => from(each, level + 1)),
  ];
  return executions[0] ? from(executions[0], 0) : [];
}

const lengthOf = (stretches: Stretch[]) => stretches.reduce((sum, { from, to }) => sum + to - from, 0);

/** A wait shorter than this is not worth a reader's while. */
const LEAST_WAIT_MS = 100;

/** As in "Ran 3 s, waited 9 s for a slot". */
export function summaryOf({ stretches }: Lane): string {
  const { true: ran = [], false: others = [] } = Object.groupBy(stretches, ({ kind }) => String(kind === "running"));
  const waits = [...Map.groupBy(others, ({ words }) => words)]
    .filter(([, each]) => lengthOf(each) >= LEAST_WAIT_MS)
    .map(([words, each]) => `${duration(lengthOf(each))} ${words}`);
  return `Ran ${duration(lengthOf(ran))}${waits.length ? `, waited ${waits.join(", ")}` : ""}`;
}
