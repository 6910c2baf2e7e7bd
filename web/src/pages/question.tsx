import "./question.css";
import type { KeyboardEvent } from "react";
import type { Question } from "../../../src/core/questions.ts";
import { call } from "../api/session.ts";
import type { Approval } from "../api/types.ts";
import { useKept } from "../state/kept.ts";
import { Problem, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";
import { useAnswering } from "./answering.ts";

export function QuestionCard({ approval, asked: { question, options = [] } }: { approval: Approval; asked: Question }) {
  const { id: approval_id, agent, created_at } = approval;
  const [typed, setTyped] = useKept(`answer-${approval_id} ${agent}`, "");
  const { answering, run, problem } = useAnswering();
  const forget = () => setTyped("");
  const answer = (text: string) => () => call("answer_question", { approval_id, text }).then(forget);
  // What has been typed goes along with an option, or with a refusal.
  const choose = (option: string) => answer(`${option}\n\n${typed}`);
  const decline = () => call("deny", { approval_id, reason: typed.trim() || undefined }).then(forget);

  function onKeyDown(event: KeyboardEvent): void {
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    const isTouch = matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || isTouch) return;
    event.preventDefault();
    if (typed.trim()) run(answer(typed));
  }

  return (
    <article className="approval question">
      <header>
        <span aria-hidden="true" className="mark">
          <Mark state="question" />
        </span>
        <span>
          <Who id={agent} /> has a question
        </span>
        <time dateTime={created_at}>{when(created_at)}</time>
      </header>
      <p className="question-text">
        <Spelled text={question} />
      </p>
      {options.length > 0 && (
        <div className="question-options">
          {[...new Set(options)].map((option) => (
            <button key={option} type="button" className="button" {...answering(choose(option))}>
              <span>
                <Spelled text={option} />
              </span>
            </button>
          ))}
        </div>
      )}
      <Problem text={problem} />
      <footer>
        <textarea
          aria-label="Your answer"
          placeholder={options.length ? "Or in your own words" : "Your answer"}
          rows={1}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={onKeyDown}
        />
        <button type="button" className="button" title="The agent decides for itself" {...answering(decline)}>
          Decline
        </button>
        <button type="button" className="button primary" disabled={!typed.trim()} {...answering(answer(typed))}>
          Answer
        </button>
      </footer>
    </article>
  );
}
