import { useState } from "react";
import { questionIn } from "../../../src/core/questions.ts";
import { spelledOut } from "../../../src/core/unseen.ts";
import { call } from "../api/session.ts";
import type { Approval } from "../api/types.ts";
import { Problem, Said, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";
import { Input } from "../ui/values.tsx";
import { useAnswering } from "./answering.ts";
import { QuestionCard } from "./question.tsx";

export function ApprovalCard({ approval }: { approval: Approval }) {
  const question = questionIn(approval);
  return question ? <QuestionCard approval={approval} asked={question} /> : <RequestCard approval={approval} />;
}

function RequestCard({ approval }: { approval: Approval }) {
  const { id: approval_id, agent, tool, input, hosts, why, created_at } = approval;
  const [reason, setReason] = useState("");
  const { answering, problem } = useAnswering();
  const approve = (for_run: boolean) => () => call("approve", { approval_id, for_run });
  const deny = () => call("deny", { approval_id, reason: reason.trim() || undefined });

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
          <>
            {" "}
            “Always” does so for all later work in its workspace, until you <a href="#/hosts">take it back</a>.
          </>
        )}
      </small>
    </article>
  );
}
