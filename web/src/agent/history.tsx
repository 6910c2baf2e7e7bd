import { History as HistoryIcon } from "lucide-react";
import { useState } from "react";
import type { ResultOf } from "../api/types.ts";
import { hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem } from "../ui/controls.tsx";
import { cost, dotted, lasted, runName, when } from "../ui/format.ts";
import { Mark } from "../ui/status.tsx";

type Run = ResultOf<"get_history">[number];

const PAGE = 50;

const ORIGINS = {
  owner: "By you",
  guest: "By a guest",
  timer: "On schedule",
  webhook: "By webhook",
  forward: "Forwarded",
  agent: "Delegated",
};

const resumedIn = (run: Run | undefined) => run?.conversation.split("#")[1];

function RunLink({ run }: { run: Run }) {
  const { id, agent, status, error, output, origin, usage, created_at } = run;
  return (
    <a className="run" href={hrefOf(agent, "feed", { execution: id })}>
      <Mark state={status} />
      <b>{runName(id)}</b>
      <span className="clip">{String(error ?? output?.text ?? output?.stdout ?? "").slice(0, 300)}</span>
      <span className="faint">{dotted(ORIGINS[origin], when(created_at), lasted(run), cost(usage))}</span>
    </a>
  );
}

/** One page of executions, and the pages after it once they are asked for. */
export function History({ id, after }: { id: string; after?: Run }) {
  const [wantsMore, setWantsMore] = useState<Run>();
  const { data, error } = useCall(
    "get_history",
    { agent_id: id, before: after?.id, limit: PAGE },
    ({ agent_id, type }) => !after && !wantsMore && agent_id === id && /^(execution|agent)/.test(type),
  );
  if (!data) return <Problem text={error?.message} />;
  if (!data.length && !after) return <Empty icon={HistoryIcon} title="It has not run yet" />;

  return (
    <>
      {data.map((run, index) => (
        <div key={run.id}>
          {resumedIn(run) && resumedIn(run) !== resumedIn(data[index - 1] ?? after) && (
            <h2 className="section-title">
              Conversation {resumedIn(run)}
              <a href={hrefOf(id, "feed", { conversation: run.conversation })}>Read it</a>
            </h2>
          )}
          <RunLink run={run} />
        </div>
      ))}
      {wantsMore && <History id={id} after={wantsMore} />}
      {!wantsMore && data.length === PAGE && (
        <button type="button" className="button more" onClick={() => setWantsMore(data.at(-1))}>
          Show earlier runs
        </button>
      )}
    </>
  );
}
