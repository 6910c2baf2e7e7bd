import { History as HistoryIcon } from "lucide-react";
import { useEffect, useMemo } from "react";
import { useStore } from "zustand";
import type { Agent, Conversation, Row } from "../api/types.ts";
import { hrefOf } from "../state/route.ts";
import { type Run, runsOf } from "../state/runs.ts";
import { Empty, Problem } from "../ui/controls.tsx";
import { conversationFacts, conversationName, cost, dotted, lasted, runName, runNumber, when } from "../ui/format.ts";
import { labelOf, Mark } from "../ui/status.tsx";

const ORIGINS = {
  owner: "By you",
  guest: "By a guest",
  timer: "On schedule",
  webhook: "By webhook",
  forward: "Forwarded",
  agent: "Delegated",
};

/** Never blank. A pipeline completes with no output when `stop_if` ends it. */
function outcomeOf({ status, error, output }: Run, canStop: boolean): string {
  if (error) return error;
  if (status !== "completed") return labelOf(status);
  if (!output) return canStop ? "Nothing new, so stop_if ended it" : "No output";
  return String(output.text ?? output.stdout ?? JSON.stringify(output)).trim() || "Empty output";
}

function RunLink({ run, canStop }: { run: Run; canStop: boolean }) {
  const { id, agent, status, origin, model, usage, created_at } = run;
  return (
    <a className="run" href={hrefOf(agent, "feed", { execution: id })}>
      <Mark state={status} />
      <b>{runName(id)}</b>
      <span className="clip">{outcomeOf(run, canStop).slice(0, 300)}</span>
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

/** Runs by conversation. Each page is grouped by itself, so that earlier runs appear where they were asked for. */
export function History({ row: { id, seq }, agent }: { row: Row; agent: Agent | undefined }) {
  const { store, follow, readOlder } = useMemo(() => runsOf(id, seq), [id, seq]);
  const { runs, pageEnds, hasOlder, conversations, error } = useStore(store);
  useEffect(follow, [follow]);
  if (!runs) return <Problem text={error?.message} />;
  if (!runs.length) return <Empty icon={HistoryIcon} title="It has not run yet" />;

  const canStop = Boolean(agent?.definition?.steps?.some(({ stop_if }) => stop_if));
  const pageOf = (run: Run) => pageEnds.findIndex((end) => runNumber(run.id) >= end);
  return (
    <>
      {[...Map.groupBy(runs, (run) => `${pageOf(run)} ${run.conversation}`)].map(([key, group]) => (
        <div key={key}>
          {group[0] && (
            <Heading run={group[0]} conversation={conversations.find(({ id }) => id === group[0]?.conversation)} />
          )}
          {group.map((run) => (
            <RunLink key={run.id} run={run} canStop={canStop} />
          ))}
        </div>
      ))}
      <Problem text={error?.message} />
      {hasOlder && (
        <button type="button" className="button more" onClick={readOlder}>
          Show earlier runs
        </button>
      )}
    </>
  );
}
