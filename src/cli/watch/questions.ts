/** The approvals that wait, put to the user one at a time. */
import { AtnError } from "../../core/errors.ts";
import { chosen, howToAnswer, questionIn } from "../../core/questions.ts";
import type { Client } from "../../runtime/client.ts";
import { type Approval, answerIn, approvalLines } from "../approval.ts";
import type { Output } from "../terminal/output.ts";
import { bold, dim, joined, type Text, yellow } from "../terminal/text.ts";

/** A line that is ended sooner than this was typed before its question could be read. */
const TO_READ_MS = 400;

export interface Questions {
  readonly size: number;
  /** How many rows above the live part must stay in sight, as they hold the request. */
  readonly rows: number;
  add(approval: Approval): void;
  /** Somebody has answered it, here or elsewhere. */
  settle(id: number, status: string): void;
  prompt(): Text[];
  /** Whether the line was an answer. */
  answer(line: string): boolean;
  decline(): void;
}

export function createQuestions(
  client: Client,
  out: Output,
  canAsk: boolean,
  onError: (error: unknown) => void,
): Questions {
  let waiting: Approval[] = [];
  let asked: { id: number; at: number; rows: number } | undefined;

  /** If it was answered elsewhere first, its event is on the way. */
  const unlessAnswered = (error: unknown) =>
    (error instanceof AtnError && error.code !== "unavailable") || onError(error);

  function askNext(): void {
    const [next] = waiting;
    if (!next || next.id === asked?.id) return;
    const lines = approvalLines(next, process.stderr.columns || 80);
    out.say("", joined(lines, "\n"), "");
    asked = { id: next.id, at: performance.now(), rows: lines.length };
  }

  return {
    get size() {
      return waiting.length;
    },
    get rows() {
      return waiting.length && asked ? asked.rows + 1 : 0;
    },
    add(approval) {
      const { id } = approval;
      if (waiting.some((other) => other.id === id)) return;
      waiting.push(approval);
      if (canAsk) return askNext();
      out.say(joined(approvalLines(approval, Number.POSITIVE_INFINITY), "\n"), `  ${howToAnswer(approval)}.`);
    },
    settle(id, status) {
      const isQuestion = waiting.some((approval) => approval.id === id && questionIn(approval));
      waiting = waiting.filter((approval) => approval.id !== id);
      if (!canAsk || id !== asked?.id) return;
      out.say(
        dim(isQuestion ? `Question ${id}: ${status.replace("approved", "answered")}.` : `Approval ${id}: ${status}.`),
        "",
      );
      askNext();
    },
    prompt() {
      const [approval] = waiting;
      if (!canAsk || !approval || !asked) return [];
      const question = questionIn(approval);
      if (question) return [yellow(`Type your answer${question.options?.length ? ", or an option's number" : ""}.`)];
      const isTall = asked.rows > (process.stderr.rows || 24) / 2;
      const notes = [
        isTall && `all ${asked.rows} lines above`,
        waiting.length > 1 && `${waiting.length - 1} more to come`,
      ];
      const note = notes.filter(Boolean).join("; ");
      const standing = approval.hosts ? " every agent in this run   " : " this tool for every agent in this run   ";
      return [
        [yellow(`Allow approval ${approval.id}?`), note && dim(` (${note})`)],
        [
          bold("y"),
          " once   ",
          bold("a"),
          standing,
          approval.hosts ? [bold("w"), " always in this workspace   "] : "",
          bold("n"),
          " [reason] no",
        ],
      ];
    },
    answer(line) {
      const send = waiting[0] && senderOf(client, waiting[0], line);
      if (!send || !asked) return false;
      if (performance.now() - asked.at < TO_READ_MS) return true;
      send().catch(unlessAnswered);
      return true;
    },
    decline() {
      if (waiting[0]) client.call("deny", { approval_id: waiting[0].id }).catch(unlessAnswered);
    },
  };
}

/** The call that a typed line stands for, if it answers the request. */
function senderOf(client: Client, approval: Approval, line: string): (() => Promise<unknown>) | undefined {
  const approval_id = approval.id;
  const question = questionIn(approval);
  if (question) {
    const text = chosen(question, line);
    return text ? () => client.call("answer_question", { approval_id, text }) : undefined;
  }
  const answer = answerIn(line);
  if (!answer) return undefined;
  if (!answer.approve) return () => client.call("deny", { approval_id, reason: answer.reason });
  const { for_run, always } = answer;
  return always && !approval.hosts ? undefined : () => client.call("approve", { approval_id, for_run, always });
}
