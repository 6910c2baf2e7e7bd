import "./progress.css";
import { useState } from "react";
import type { Execution } from "../api/types.ts";
import { useCall } from "../state/use-call.ts";
import { dotted } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";

const FEW_LINES = 5;
const MOST_LINES = 1000;

/** How far the script of a `code` step has come: its children, and the last lines that it logged. */
export function WorkflowProgress({ execution, step }: { execution: Execution; step: number }) {
  const [limit, setLimit] = useState(FEW_LINES);
  const { data } = useCall(
    "get_workflow_progress",
    { execution_id: execution.id, step, limit },
    ({ type, execution_id }) => execution_id === execution.id && /^(script|step)\./.test(type),
  );
  if (!data) return null;

  const { running, completed, failed, log, has_earlier } = data;
  // An interrupt ends the children with no further report.
  const isAtWork = execution.step === step && !execution.ended_at;
  const counts = Object.entries({ done: completed, failed, [isAtWork ? "running" : "stopped"]: running }).filter(
    ([, count]) => count > 0,
  );
  const summary = dotted(...counts.map(([state, count]) => `${count.toLocaleString("en")} ${state}`));
  if (!summary && !log.length) return null;

  return (
    <div className="workflow">
      {summary && (
        <p>
          <span className="workflow-bar" aria-hidden="true">
            {counts.map(([state, count]) => (
              <i key={state} data-state={state} style={{ flexGrow: count }} />
            ))}
          </span>
          Agents: {summary}
        </p>
      )}
      {has_earlier && limit < MOST_LINES && (
        <button type="button" className="link" onClick={() => setLimit(Math.min(20 * limit, MOST_LINES))}>
          Show earlier lines
        </button>
      )}
      {log.length > 0 && (
        <pre>
          <Spelled text={log.map(({ text }) => text).join("\n")} />
        </pre>
      )}
    </div>
  );
}
