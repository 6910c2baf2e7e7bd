import { History as HistoryIcon } from "lucide-react";
import { useState } from "react";
import type { AtnEvent, Conversation, ResultOf } from "../api/types.ts";
import { hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem } from "../ui/controls.tsx";
import { conversationFacts, conversationName, cost, dotted, lasted, runName, when } from "../ui/format.ts";
import { Mark } from "../ui/status.tsx";

type Run = ResultOf<"get_history">[number];

const PAGE = 50;
const MOST_CONVERSATIONS = 1000;

const ORIGINS = {
  owner: "By you",
  guest: "By a guest",
  timer: "On schedule",
  webhook: "By webhook",
  forward: "Forwarded",
  agent: "Delegated",
};

function RunLink({ run }: { run: Run }) {
  const { id, agent, status, error, output, origin, model, usage, created_at } = run;
  return (
    <a className="run" href={hrefOf(agent, "feed", { execution: id })}>
      <Mark state={status} />
      <b>{runName(id)}</b>
      <span className="clip">{String(error ?? output?.text ?? output?.stdout ?? "").slice(0, 300)}</span>
      <span className="faint">{dotted(ORIGINS[origin], when(created_at), lasted(run), model, cost(usage))}</span>
    </a>
  );
}

/** `conversation` is missing if it is too old to have been listed. */
function Heading({ run, conversation }: { run: Run; conversation: Conversation | undefined }) {
  // A pipeline's run is in no conversation, and has its own id there.
  if (!conversation && run.conversation === run.id) return null;
  return (
    <h2 className="section-title conversation-title">
      <span className="clip">
        {conversation ? conversationName(conversation) : run.conversation}
        {conversation && <small className="faint clip">{conversationFacts(conversation)}</small>}
      </span>
      <a href={hrefOf(run.agent, "feed", { conversation: run.conversation })}>Read it</a>
    </h2>
  );
}

/** One page of executions by conversation, and the pages after it once they are asked for. */
export function History({ id, after, page = 1 }: { id: string; after?: Run; page?: number }) {
  const [wantsMore, setWantsMore] = useState<Run>();
  const matters = ({ agent_id, type }: AtnEvent) =>
    !after && !wantsMore && agent_id === id && /^(execution|agent|conversation)/.test(type);
  const { data, error } = useCall("get_history", { agent_id: id, before: after?.id, limit: PAGE }, matters);
  // Twice as many as there are runs, since some conversations have none.
  const limit = Math.min(2 * PAGE * page, MOST_CONVERSATIONS);
  const listed = useCall("list_conversations", { agent_id: id, limit }, matters);
  if (!data || !listed.data) return <Problem text={(error ?? listed.error)?.message} />;
  if (!data.length && !after) return <Empty icon={HistoryIcon} title="It has not run yet" />;

  return (
    <>
      {[...Map.groupBy(data, (run) => run.conversation)].map(([key, runs]) => (
        <div key={key}>
          {runs[0] && <Heading run={runs[0]} conversation={listed.data?.find(({ id }) => id === key)} />}
          {runs.map((run) => (
            <RunLink key={run.id} run={run} />
          ))}
        </div>
      ))}
      {wantsMore && <History id={id} after={wantsMore} page={page + 1} />}
      {!wantsMore && data.length === PAGE && (
        <button type="button" className="button more" onClick={() => setWantsMore(data.at(-1))}>
          Show earlier runs
        </button>
      )}
    </>
  );
}
