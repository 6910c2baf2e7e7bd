import { Check, Circle, CircleDashed, Clock, Hand, Hourglass, Square, X } from "lucide-react";
import { questionIn } from "../../../src/core/questions.ts";
import type { Approval, Execution, Row } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";

/** What an agent wants of the owner. */
export type Need = "approval" | "question";
export type State = Row["status"] | Execution["status"] | Need;

const MARKS = {
  running: ["Running", undefined],
  waiting: ["Waiting", Hourglass],
  queued: ["Queued", Clock],
  approval: ["Needs approval", Hand],
  question: ["Has a question", Hand],
  completed: ["Completed", Check],
  error: ["Error", X],
  failed: ["Failed", X],
  stopped: ["Stopped", Square],
  killed: ["Stopped", Square],
  active: ["Idle", Circle],
  registered: ["Off", CircleDashed],
} as const;

export const labelOf = (state: State) => MARKS[state][0];

export const needOf = (request: Approval): Need => (questionIn(request) ? "question" : "approval");

/** What the first of the waiting requests that match asks for. */
export function useNeed(matches: (request: Approval) => boolean): Need | undefined {
  const request = useFleet(({ approvals }) => approvals.find(matches));
  return request && needOf(request);
}

/** A kill also switches off the one-shots that had finished, which changes nothing about how they ended. */
export function stateOf({ status, one_shot, last_status }: Row, need: Need | undefined): State {
  if (need) return need;
  if (status !== "stopped" || !one_shot) return status;
  return last_status === "completed" ? "completed" : last_status === "failed" ? "error" : status;
}

export function useStateOf(row: Row | null | undefined): State | undefined {
  const need = useNeed(({ agent }) => agent === row?.id);
  return row ? stateOf(row, need) : undefined;
}

/** Each state has a shape of its own, so that none rests on colour alone. */
export function Mark({ state }: { state: State }) {
  const [label, Icon] = MARKS[state];
  return (
    <span className="mark" data-state={state} role="img" aria-label={label} title={label}>
      {Icon ? <Icon /> : <i />}
    </span>
  );
}

export function Status({ state }: { state: State }) {
  return (
    <span className="status" data-state={state}>
      <span aria-hidden="true">
        <Mark state={state} />
      </span>
      {labelOf(state)}
    </span>
  );
}
