import { type KeyboardEvent, type MouseEvent, useEffect, useState } from "react";
import { questionIn } from "../../../src/core/questions.ts";
import { spelledOut } from "../../../src/core/unseen.ts";
import { call } from "../api/session.ts";
import type { Approval } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";
import { useAction } from "../state/use-action.ts";
import { Problem, Said, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";
import { Input } from "../ui/values.tsx";

/** A click that comes sooner than this after a card has appeared or moved was meant for something else. */
const TO_READ_MS = 600;

/** Whether the card has been in its place for long enough. Cards move when another request goes. */
function useIsSettled(): boolean {
  const departures = useFleet(({ departures }) => departures);
  const [settledAt, settle] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(settle, TO_READ_MS, departures);
    return () => clearTimeout(timer);
  }, [departures]);
  return settledAt === departures;
}

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { id: approval_id, agent, tool, input, hosts, why, created_at } = approval;
  const [reason, setReason] = useState("");
  const { run, problem } = useAction();
  const isSettled = useIsSettled();
  const approve = (for_run: boolean) => () => call("approve", { approval_id, for_run });
  const deny = () => call("deny", { approval_id, reason: reason.trim() || undefined });

  /** Neither the second click of a double-click nor a key that is held down is an answer. */
  const answering = (answer: () => Promise<unknown>) => ({
    "aria-disabled": !isSettled,
    onClick: ({ detail }: MouseEvent) => isSettled && detail < 2 && run(answer),
    onKeyDown: (event: KeyboardEvent) => event.repeat && event.key !== "Tab" && event.preventDefault(),
  });

  const question = questionIn(approval);
  if (question) {
    const answer = (text: string) => () => call("answer_question", { approval_id, text });
    return (
      <article className="approval">
        <header>
          <Mark state="approval" />
          <span>
            <Who id={agent} /> has a question
          </span>
          <time dateTime={created_at}>{when(created_at)}</time>
        </header>
        <p className="question">
          <Spelled text={question.question} />
        </p>
        <Problem text={problem} />
        <footer>
          {[...new Set(question.options)].map((option) => (
            <button key={option} type="button" className="button" {...answering(answer(option))}>
              <Spelled text={option} />
            </button>
          ))}
          <input
            aria-label="Your answer"
            placeholder="Your answer"
            value={reason}
            onChange={({ target }) => setReason(target.value)}
            onKeyDown={({ key, nativeEvent }) => key === "Enter" && !nativeEvent.isComposing && run(answer(reason))}
          />
          <button type="button" className="button primary" {...answering(answer(reason))}>
            Answer
          </button>
        </footer>
      </article>
    );
  }

  return (
    <article className="approval">
      <header>
        <Mark state="approval" />
        <span>
          <Who id={agent} /> asks to {hosts ? "reach" : "use"}{" "}
          <code>
            <Spelled text={hosts?.join(", ") ?? tool} />
          </code>
        </span>
        <time dateTime={created_at}>{when(created_at)}</time>
      </header>
      <p className="faint">
        <Said text={spelledOut(why)} />
      </p>
      <Input tool={tool} input={input} />
      <Problem text={problem} />
      <footer>
        <input
          aria-label="Reason, if you deny"
          placeholder="Reason, if you deny"
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
        <button type="button" className="button" {...answering(deny)}>
          Deny
        </button>
        <button
          type="button"
          className="button"
          aria-describedby={`scope-${approval_id}`}
          {...answering(approve(true))}
        >
          Allow for this run
        </button>
        {hosts && (
          <button
            type="button"
            className="button"
            aria-describedby={`scope-${approval_id}`}
            {...answering(() => call("approve", { approval_id, always: true }))}
          >
            Always in this workspace
          </button>
        )}
        <button type="button" className="button primary" {...answering(approve(false))}>
          Approve
        </button>
      </footer>
      <small id={`scope-${approval_id}`}>
        “Allow for this run” lets every agent in the run’s tree {hosts ? "reach these hosts" : "use this tool"} without
        asking, until the run ends.
        {hosts && (
          <Said text=" “Always” does so for all later work in its workspace, until you take it back with `atn hosts`." />
        )}
      </small>
    </article>
  );
}
