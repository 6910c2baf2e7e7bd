/** The end of a feed, which is not in the transcript yet: streaming text, requests for approval, and the present state. */
import { useShallow } from "zustand/react/shallow";
import { useConnection } from "../live/connection.ts";
import type { Draft } from "../live/drafts.ts";
import { ApprovalCard } from "../pages/approval.tsx";
import { useFleet } from "../state/fleet.ts";
import { isOpen, type Scope, type ThreadState } from "../state/thread.ts";
import { capital } from "../ui/format.ts";
import { Mark } from "../ui/status.tsx";
import { BackgroundCommands } from "./background.tsx";
import { type Item, isWithin } from "./items.ts";

const DOING = { running: "Working…", waiting: "Waiting…", queued: "Queued…" };

export function useDrafts(scope: Scope, { entries, executions, finished }: ThreadState): Draft[] {
  const streaming = useConnection(
    useShallow(({ drafts }) => [...drafts.values()].filter(({ agent_id }) => agent_id === scope.agent_id)),
  );
  // A stored reply can arrive ahead of the last of its stream.
  return [...finished, ...streaming].filter(({ execution_id, since }) => {
    const stored = entries.findLast((entry) => entry.kind === "reply" && entry.execution_id === execution_id);
    const execution = executions.get(execution_id);
    return isWithin(scope, execution) && !execution?.cut_off && !(stored && stored.at > since);
  });
}

/** A draft takes the rows that its stored reply will, so that a reader in the middle of it keeps their place. */
export function withDrafts(items: Item[], drafts: Draft[]): Item[] {
  const parts = drafts.flatMap((draft) =>
    (["thinking", "text"] as const).map((kind) => ({
      key: `${draft.execution_id} ${draft.since} ${kind}`,
      kind,
      text: draft[kind],
    })),
  );
  const end = items.findLastIndex((item) => item.kind !== "unread" && !(item.kind === "message" && item.isUnread)) + 1;
  return items.toSpliced(end, 0, ...parts.filter(({ text }) => text.trim()));
}

export function Tail({
  scope,
  state: { executions },
  paused,
}: {
  scope: Scope;
  state: ThreadState;
  paused?: string | undefined;
}) {
  const approvals = useFleet(({ approvals }) => approvals).filter(
    ({ agent, execution_id }) => agent === scope.agent_id && isWithin(scope, executions.get(execution_id)),
  );
  const open = [...executions.values()].filter((each) => isOpen(each) && isWithin(scope, each));
  const status = (["running", "waiting", "queued"] as const).find((one) => open.some(({ status }) => status === one));

  return (
    <>
      <BackgroundCommands executions={open} />
      {approvals.map((approval) => (
        <div key={approval.id} className="item">
          <ApprovalCard approval={approval} />
        </div>
      ))}
      {status && !approvals.length && (
        <p className="item aside-line">
          <Mark state={paused ? "waiting" : status} />
          {paused ? `${capital(paused)}…` : DOING[status]}
        </p>
      )}
    </>
  );
}
